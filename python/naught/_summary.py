"""A table of a model's layers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught.autograd.grad_mode import no_grad
from naught.nn.container import LayerList, Sequential
from naught.nn.layer import Layer
from naught.static import InputSpec

_HEADINGS = ("Layer (type)", "Input Shape", "Output Shape", "Param #")


def _examples(size: Any, dtypes: Any) -> Any:
    """A tensor for a shape, or a list for several. A size of None or -1 becomes 1."""
    if isinstance(size, InputSpec):
        return _examples(size.shape, dtypes or size.dtype)
    items = list(size) if isinstance(size, Sequence) else [size]
    if not any(isinstance(item, Sequence | InputSpec) for item in items):
        dtype = dtypes[0] if isinstance(dtypes, list | tuple) else dtypes
        return _ops.zeros([1 if item in (None, -1) else item for item in items], dtype)
    if not isinstance(dtypes, list | tuple):
        dtypes = [dtypes] * len(items)
    if len(dtypes) != len(items):
        raise ValueError(f"summary: {len(items)} inputs cannot have the dtypes {dtypes}")
    return list(map(_examples, items, dtypes))


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors(item)


def _shapes(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_shapes, value))
    return value.shape if isinstance(value, Tensor) else None


def _megabytes(value: Any) -> float:
    return sum(each.size * int(each.element_size()) for each in _tensors(value)) / 2**20


def _calls(net: Layer, inputs: Sequence[Any]) -> dict[Layer, tuple[Any, float]]:
    """Each layer's row of the table, and the megabytes of its results."""
    calls: dict[Layer, tuple[Any, float]] = {}

    def note(layer: Layer, given: Any, results: Any) -> None:
        label = f"{type(layer).__name__}-{int(layer.full_name().rpartition('_')[2]) + 1}"
        count = sum(each.size for each in layer.parameters(include_sublayers=False))
        row = label, str(_shapes(given)), str(_shapes(results)), f"{count:,}"
        calls[layer] = row, _megabytes(results)

    modes = {layer: layer.training for layer in net.sublayers(include_self=True)}
    shown = [each for each in modes if each is not net or each.parameters(False) or len(modes) == 1]
    hooks = [
        layer.register_forward_post_hook(note)
        for layer in shown
        if type(layer) not in (Sequential, LayerList)
    ]
    try:
        with no_grad():
            net.eval()(*inputs)
    finally:
        for hook in hooks:
            hook.remove()
        for layer, mode in modes.items():
            layer.training = mode
    return calls


def summary(
    net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None
) -> dict[str, int]:
    """Prints the shapes and the parameters of each layer, and returns the counts of parameters.

    It calls `net` on `input`, or on zeros of `input_size`: a shape, an InputSpec or a list of them.
    """
    if input is None and input_size is None:
        raise ValueError("summary: give input_size or input")
    inputs = [input] if input is not None else _examples(input_size, dtypes)
    calls = _calls(net, [inputs] if isinstance(inputs, Tensor) else inputs)

    rows = [_HEADINGS, *(row for row, _ in calls.values())]
    widths = [max(map(len, column)) + 4 for column in zip(*rows, strict=True)]
    heading, *lines = ("".join(map(str.center, row, widths)) for row in rows)
    total = sum(each.size for each in net.parameters())
    trainable = sum(each.size for each in net.parameters() if each.trainable)
    sizes = {
        "Input size": _megabytes(inputs),
        "Forward/backward pass size": 2 * sum(size for _, size in calls.values()),
        "Params size": _megabytes(net.parameters()),
    }
    sizes["Estimated Total Size"] = sum(sizes.values())
    thin, thick = "-" * sum(widths), "=" * sum(widths)
    print(thin, heading, thick, *lines, thick, sep="\n")
    print(f"Total params: {total:,}\nTrainable params: {trainable:,}")
    print(f"Non-trainable params: {total - trainable:,}", thin, sep="\n")
    print(*(f"{name} (MB): {size:.2f}" for name, size in sizes.items()), thin, sep="\n")
    return {"total_params": total, "trainable_params": trainable}
