"""Functions that call an operator under another name, or with another shape of call."""

from typing import Any

from naught import _ops
from naught._C import Tensor, to_tensor
from naught._extend import method_of


def _require_tensor(value: object, argument: str, caller: str) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{caller}: {argument} must be a Tensor, not {type(value).__name__}")


def is_tensor(x: object) -> bool:
    """Whether x is a Tensor."""
    return isinstance(x, Tensor)


def tolist(x: Tensor) -> Any:
    """The elements of x as nested lists of Python numbers."""
    _require_tensor(x, "x", "tolist")
    return x.tolist()


def shape(input: Tensor) -> Tensor:
    """The shape, as an int64 tensor."""
    _require_tensor(input, "input", "shape")
    return to_tensor(input.shape, "int64", input.place)


@method_of(Tensor)
def rank(input: Tensor) -> Tensor:
    """The number of axes, as a 0-D int32 tensor."""
    _require_tensor(input, "input", "rank")
    return to_tensor(input.ndim, "int32", input.place)


@method_of(Tensor)
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """The same as matmul."""
    return _ops.matmul(input, mat2, name=name)


@method_of(Tensor)
def nonzero(
    x: Tensor, as_tuple: bool = False, *, out: Tensor | None = None
) -> Tensor | tuple[Tensor, ...]:
    """The positions of the nonzero elements: one to a row, or as a tensor for each axis."""
    positions = _ops.nonzero(x, out=out)
    return tuple(positions.t()) if as_tuple else positions


@method_of(Tensor)
def where(
    condition: Tensor,
    x: Any = None,
    y: Any = None,
    name: str | None = None,
    *,
    input: Any = None,
    other: Any = None,
    out: Tensor | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """x where `condition` holds and y elsewhere; with neither, nonzero(condition, as_tuple=True).

    `input` and `other` are aliases of x and y.
    """
    if input is not None or other is not None:
        x, y = _either(x, input, "x and input"), _either(y, other, "y and other")
    if x is None and y is None:
        return nonzero(condition, as_tuple=True, out=out)
    if x is None or y is None:
        raise ValueError("where: give both x and y, or neither")
    return _ops.where(condition, x, y, name=name, out=out)


def _either(value: Any, alias: Any, names: str) -> Any:
    if value is not None and alias is not None:
        raise TypeError(f"where: {names} are the same argument; give only one")
    return alias if value is None else value


def _holds_tensor(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_tensor, value))
    return isinstance(value, Tensor)


def _stacked(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    return _ops.stack(list(map(_stacked, value))) if _holds_tensor(value) else to_tensor(value)


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of a tensor, an array, a list or a number, which gradients flow through.

    `output` receives the copy. If it has no history, it takes the shape and dtype of x too.
    """
    if _holds_tensor(x):
        x = _stacked(x)
    else:
        import numpy as np

        x = to_tensor(np.atleast_1d(x) if np.isscalar(x) else np.asarray(x))
    if output is None:
        return _ops.clone(x)
    _require_tensor(output, "output", "assign")
    if (output.shape, output.dtype) != (x.shape, x.dtype):
        if not output.stop_gradient:
            raise ValueError(
                f"assign: output takes gradients, so its shape {output.shape} and dtype "
                f"{output.dtype.name} cannot change to {x.shape} and {x.dtype.name}"
            )
        output.data = _ops.empty_like(x, device=output.place)
    return output.copy_(x)
