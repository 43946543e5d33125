"""How a tracer records the functions and the members of Tensor that are not operators.

Each hook takes the tracer, the function that was called, and its arguments. A traceable function
with no hook is one that a graph cannot hold.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from naught import _C
from naught._C import Tensor
from naught._tracing.symbol import is_symbol

if TYPE_CHECKING:
    from naught._tracing.tracer import Tracer

Function: TypeAlias = Callable[..., Any]
_Hook = TypeVar("_Hook", bound=Function)

HOOKS: dict[str, Function] = {}
# `tolist` gives a Symbol for each element of a tensor up to this size, such as a list of sizes.
_LONGEST_LIST = 256


def _hook(*names: str) -> Callable[[_Hook], _Hook]:
    def add(function: _Hook) -> _Hook:
        HOOKS.update(dict.fromkeys(names, function))
        return function

    return add


def _resumed(tracer: Tracer, function: Function, *args: Any, **kwargs: Any) -> Any:
    outer = _C.set_tracer(tracer)
    try:
        return function(*args, **kwargs)
    finally:
        _C.set_tracer(outer)


# Shapes and elements.

HOOKS["Tensor.shape"] = lambda tracer, _, x: tracer.shape_of(x)
HOOKS["Tensor.ndim"] = lambda tracer, _, x: tracer.rank_of(x)


@_hook("Tensor.size")
def _size(tracer: Tracer, _: Function, x: Tensor) -> Any:
    shape = tracer.shape_of(x)
    size = _resumed(tracer, math.prod, shape)
    if is_symbol(size):
        size.shows_as_dynamic = any(is_symbol(each) and each.shows_as_dynamic for each in shape)
    return size


@_hook("Tensor.__len__")
def _length(tracer: Tracer, length: Function, x: Tensor) -> Any:
    return tracer.length_of(x) if x.ndim > 0 else length(x)


@_hook("Tensor._item")
def _item(tracer: Tracer, item: Function, x: Tensor) -> Any:
    return item(x) if tracer.is_outside(x) else tracer.call("item", x)


def _conversion(convert: Function) -> Function:
    def hook(tracer: Tracer, _: Function, x: Tensor) -> Any:
        return _resumed(tracer, convert, _item(tracer, Tensor._item, x))

    return hook


for _convert in (bool, int, float, complex, operator.index):
    HOOKS[f"Tensor.__{_convert.__name__}__"] = _conversion(_convert)


@_hook("Tensor.tolist")
def _to_list(tracer: Tracer, to_list: Function, x: Tensor) -> Any:
    if tracer.is_outside(x):
        return to_list(x)
    if x.size > _LONGEST_LIST:
        tracer.refuse(f"a call of tolist on over {_LONGEST_LIST} elements")
        return to_list(x)
    if tracer.rank_of(x) == 0:
        return tracer.call("item", x)
    return [_to_list(tracer, to_list, row) for row in tracer.unbind(x)]


@_hook("Tensor.__repr__")
def _text(tracer: Tracer, text: Function, x: Tensor) -> Any:
    if not tracer.is_outside(x):
        tracer.refuse("the printing of a tensor")
    return text(x)


# Copies and writes.


@_hook("Tensor.detach", "Tensor.data")
def _detach(tracer: Tracer, _: Function, x: Tensor) -> Any:
    return tracer.call("detach", x)


@_hook("Tensor.__init__")
def _construct(tracer: Tracer, construct: Function, x: Tensor, data: Any) -> None:
    construct(x, data)
    if isinstance(data, Tensor) and not tracer.is_outside(data):
        tracer.track(tracer.value_of(tracer.call("detach", data)), x)


@_hook("Tensor._to")
def _move(tracer: Tracer, _: Function, x: Tensor, place: Any) -> Any:
    place = _C.Place(place)
    if place == x.place:
        return x
    return tracer.call(
        "to_place", x, None if place == tracer.device else f"{place.kind}:{place.index}"
    )


@_hook("to_tensor")
def _to_tensor(
    tracer: Tracer,
    to_tensor: Function,
    data: Any,
    dtype: Any = None,
    place: Any = None,
    stop_gradient: bool = True,
) -> Any:
    if tracer.holds_values(data):
        dtype = None if dtype is None else _C.as_dtype(dtype)
        source = tracer.call("detach", tracer.stack(data, dtype))
        result = tracer.call("cast", source, dtype or source.dtype)
    else:
        constant = to_tensor(data, dtype, place)
        result = tracer.call("clone", tracer.track(tracer.recorder.capture(constant), constant))
    if place is not None:
        result = _move(tracer, to_tensor, result, place)
    if not stop_gradient:
        tracer.call("set_stop_gradient", result, False)
    return result


@_hook("Tensor._overwrite")
def _overwrite(tracer: Tracer, _: Function, x: Tensor, value: Any) -> None:
    if isinstance(value, Tensor) or getattr(value, "ndim", 0) > 0:
        source = value if isinstance(value, Tensor) else _resumed(tracer, _C.to_tensor, value)
        tracer.record("overwrite", {0: x, 1: source}, x, in_place=True)
    else:
        tracer.call("overwrite_with_number", x, value)


@_hook("Tensor.data=")
def _set_data(tracer: Tracer, set_data: Function, x: Tensor, data: Any) -> None:
    if tracer.is_outside(x, data) or not isinstance(data, Tensor):
        set_data(x, data)
    else:
        tracer.call("set_data", x, data)
        tracer.note_reshaped(x)


@_hook("set_value")
def _set_value(tracer: Tracer, set_value: Function, x: Tensor, value: Any) -> None:
    if tracer.is_outside(x, value):
        set_value(x, value)
    else:
        _resumed(tracer, set_value, x, value)


# Autograd.


@_hook("Tensor.stop_gradient")
def _stop_gradient(tracer: Tracer, read: Function, x: Tensor) -> Any:
    if tracer.is_outside(x):
        return read(x)
    value = tracer.value_of(x)
    return read(tracer.recorder.rehearsed(value) if tracer.recorder.is_rehearsing else x)


@_hook("Tensor.stop_gradient=")
def _set_stop_gradient(tracer: Tracer, write: Function, x: Tensor, stop: Any) -> None:
    if tracer.is_outside(x):
        write(x, stop)
    else:
        tracer.call("set_stop_gradient", x, bool(stop))


@_hook("Tensor.grad")
def _get_grad(tracer: Tracer, read: Function, x: Tensor) -> Any:
    if tracer.is_outside(x):
        return read(x)
    found = tracer.call("get_grad", x)
    # What the graph's own backward pass gives needs no check, and a check after an update would
    # have each run keep a copy of what was updated.
    if not found or not tracer.has_run_backward or tracer.has_control_flow:
        tracer.check(len(found))
    return found[0] if found else None


@_hook("Tensor.grad=")
def _set_grad(tracer: Tracer, _: Function, x: Tensor, grad: Any) -> None:
    tracer.call("set_grad", x, grad)


@_hook("Tensor.clear_grad")
def _clear_grad(tracer: Tracer, _: Function, x: Tensor, set_to_zero: bool = True) -> None:
    tracer.call("clear_grad", x, set_to_zero)


@_hook("Tensor.retain_grads")
def _retain_grads(tracer: Tracer, _: Function, x: Tensor) -> None:
    tracer.call("retain_grads", x)


def _seeds(tracer: Tracer, outputs: Sequence[Tensor], seeds: Sequence[Any] | None) -> list[Any]:
    """With ones for each None."""
    return [
        tracer.call("ones_like", outputs[k]) if seed is None and k < len(outputs) else seed
        for k, seed in enumerate(seeds or ())
    ]


@_hook("backward")
def _backward(
    tracer: Tracer, _: Function, tensors: list[Tensor], grad_tensors: Any, retain_graph: bool
) -> None:
    tracer.has_run_backward = True
    tracer.call("run_backward", tensors, _seeds(tracer, tensors, grad_tensors), retain_graph)


@_hook("Tensor.backward")
def _backward_from(
    tracer: Tracer, own: Function, x: Tensor, grad_tensor: Any = None, retain_graph: bool = False
) -> None:
    _backward(tracer, own, [x], None if grad_tensor is None else [grad_tensor], retain_graph)


@_hook("grad")
def _grad(
    tracer: Tracer, _: Function, outputs: list[Tensor], inputs: list[Tensor], *options: Any
) -> Any:
    seeds, retain_graph, create_graph, allow_unused, barriers = options
    flags = create_graph if retain_graph is None else retain_graph, create_graph, allow_unused
    seeds = _seeds(tracer, outputs, seeds)
    # Which inputs are used can depend on the branches that a run takes.
    fills = tracer.recorder.is_rehearsing
    found = tracer.call("gradients", outputs, inputs, seeds, *flags, barriers or [], fills)
    if allow_unused and tracer.has_control_flow and not fills:
        tracer.check(sum(each is not None for each in found))
    return found


HOOKS["attribute"] = lambda tracer, _, owner, name: tracer.attribute(owner, name)
HOOKS["effect"] = lambda tracer, *args, **kwargs: tracer.effect(*args, **kwargs)
HOOKS["make_parameter"] = lambda tracer, *arguments: tracer.make_parameter(*arguments)
