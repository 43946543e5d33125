"""Operators whose forward and backward are written in Python."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from naught import _C, _ops
from naught._C import Tensor
from naught._dtypes import is_complex, is_floating_point
from naught.autograd.grad_mode import no_grad

_Leaf = TypeVar("_Leaf")


class PyLayerContext:
    """Carries tensors, and any attribute set on it, from a PyLayer's forward to its backward."""

    _saved: tuple[Any, ...] = ()
    _non_differentiable: tuple[Tensor, ...] = ()
    _not_inplace: tuple[Tensor, ...] = ()
    _materialize_grads = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keeps tensors for backward, which fails if one has been changed in place since."""
        self._saved = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """What save_for_backward was given. Inputs and outputs come with their history."""
        return self._saved

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Names outputs that take no gradient."""
        self._non_differentiable = tensors

    def mark_not_inplace(self, *tensors: Tensor) -> None:
        """Names inputs that forward returns unchanged; others count as changed in place."""
        self._not_inplace = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Whether backward gets zeros (the default) or None for an output that nothing used."""
        self._materialize_grads = value


class PyLayer:
    """An operator with a gradient of its own. Define two static methods, and call `apply`.

    `backward` takes a gradient for each tensor that `forward` returns, and returns one, or None,
    for each tensor that it takes. A list of tensors counts as one, and its gradient is a list.
    Backward is differentiable in turn, through the inputs and outputs that were saved.
    """

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        """Computes the outputs. No history is recorded meanwhile."""
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        """Computes the inputs' gradients from the outputs'."""
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Runs forward, and records backward as the gradient of its result."""
        ctx = PyLayerContext()
        with no_grad():
            result = cls.forward(ctx, *args, **kwargs)
        return _record(cls, ctx, [*args, *kwargs.values()], result)


def _map_leaves(kind: type[_Leaf], function: Callable[[_Leaf], Any], value: Any) -> Any:
    """`value`, with `function` applied to each `kind` in its nested lists and tuples."""
    if isinstance(value, kind):
        return function(value)
    if not isinstance(value, list | tuple):
        return value
    items = [_map_leaves(kind, function, item) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    return getattr(type(value), "_make", type(value))(items)


def _is_among(tensor: Tensor, tensors: Iterable[Tensor]) -> bool:
    return any(tensor is other for other in tensors)


class _Slot:
    """Stands for a tensor without keeping it alive, as a node that kept its outputs would leak."""

    def __init__(self, tensor: Tensor, position: int) -> None:
        self.position = position
        self.shape, self.dtype, self.place = tensor.shape, tensor.dtype, tensor.place


def _take_tensors(value: Any) -> tuple[Any, list[Tensor]]:
    """`value` with a slot for each tensor in it, and the tensors."""
    taken: list[Tensor] = []

    def take(tensor: Tensor) -> _Slot:
        taken.append(tensor)
        return _Slot(tensor, len(taken) - 1)

    return _map_leaves(Tensor, take, value), taken


def _put_tensors(slots: Any, tensors: Sequence[Tensor]) -> Any:
    return _map_leaves(_Slot, lambda slot: tensors[slot.position], slots)


def _holds_slot(value: Any) -> bool:
    return isinstance(value, _Slot) or (
        isinstance(value, list | tuple) and any(map(_holds_slot, value))
    )


def _as_items(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


class _Backward:
    """Translates between a PyLayer's backward and the flat lists of tensors that C++ deals in."""

    def __init__(
        self,
        layer: type[PyLayer],
        ctx: PyLayerContext,
        slots: tuple[Any, Any, Any],
        differentiable: list[int],
    ) -> None:
        self._layer, self._ctx, self._differentiable = layer, ctx, differentiable
        arguments, result, self._saved = slots
        self._arguments = list(filter(_holds_slot, arguments))
        self._results = list(filter(_holds_slot, _as_items(result)))

    def __call__(self, grads: list[Tensor | None], saved: list[Tensor]) -> list[Tensor | None]:
        ctx = self._ctx
        flowed = dict(zip(self._differentiable, grads, strict=True))

        def gradient(slot: _Slot) -> Tensor | None:
            grad = flowed.get(slot.position)
            if grad is None and ctx._materialize_grads:
                return _ops.zeros(slot.shape, slot.dtype, device=slot.place)
            return grad

        outer, ctx._saved = ctx._saved, _put_tensors(self._saved, saved)
        try:
            returned = self._layer.backward(ctx, *_map_leaves(_Slot, gradient, self._results))
        finally:
            ctx._saved = outer
        # The gradient of a lone list of tensors may come bare, or as the only item of a tuple.
        items = _as_items(returned)
        if len(self._arguments) == 1 and not isinstance(self._arguments[0], _Slot):
            is_wrapped = len(items) == 1 and not isinstance(items[0], Tensor)
            items = items if is_wrapped else [items]
        return list(self._flatten(self._arguments, items))

    def _flatten(self, slots: Any, grads: Any) -> Iterator[Tensor | None]:
        name = f"{self._layer.__name__}.backward"
        if isinstance(slots, _Slot):
            if not isinstance(grads, Tensor | None):
                raise TypeError(f"{name}: a gradient is a {type(grads).__name__}, not a Tensor")
            yield grads
        elif _holds_slot(slots):
            grads = [None] * len(slots) if grads is None else _as_items(grads)
            if len(grads) != len(slots):
                raise ValueError(f"{name}: returned {len(grads)} gradients for {len(slots)} inputs")
            for slot, grad in zip(slots, grads, strict=True):
                yield from self._flatten(slot, grad)


def _record(layer: type[PyLayer], ctx: PyLayerContext, arguments: list[Any], result: Any) -> Any:
    """`result`, with the layer's backward as the gradient of its tensors."""
    argument_slots, inputs = _take_tensors(arguments)
    result_slots, outputs = _take_tensors(result)
    saved_slots, saved = _take_tensors(ctx._saved)
    if not _C.is_grad_enabled() or all(tensor.stop_gradient for tensor in inputs):
        return result

    differentiable = [
        position
        for position, output in enumerate(outputs)
        if (is_floating_point(output) or is_complex(output))
        and not _is_among(output, ctx._non_differentiable)
    ]
    # An input that was changed in place must take the new history itself. It does so by being
    # overwritten from a copy, which also stands for it among the saved tensors.
    with no_grad():
        copies = {
            id(output): output.clone()
            for output in (outputs[position] for position in differentiable)
            if not output.is_leaf
            and _is_among(output, inputs)
            and not _is_among(output, ctx._not_inplace)
        }
    ctx._saved = ctx._non_differentiable = ctx._not_inplace = ()

    recorded = _C.custom_gradient(
        layer.__name__,
        inputs,
        [copies.get(id(outputs[position]), outputs[position]) for position in differentiable],
        [copies.get(id(tensor), tensor) for tensor in saved],
        _Backward(layer, ctx, (argument_slots, result_slots, saved_slots), differentiable),
    )
    results = [output.detach() for output in outputs]
    for position, tensor in zip(differentiable, recorded, strict=True):
        output = outputs[position]
        results[position] = output.copy_(tensor) if id(output) in copies else tensor
    return _put_tensors(result_slots, results)
