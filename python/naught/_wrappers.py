"""Functions that take or return something other than an operator's tensors."""

import operator
from collections.abc import Callable, Sequence
from itertools import zip_longest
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


@method_of(Tensor)
def nonzero(
    x: Tensor, as_tuple: bool = False, *, out: Tensor | None = None
) -> Tensor | tuple[Tensor, ...]:
    """The positions of the nonzero elements: one to a row, or as a tensor for each axis."""
    positions = _ops.nonzero(x, out=out)
    return tuple(positions.unbind(1)) if as_tuple else positions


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


@method_of(Tensor)
def where_(condition: Tensor, x: Tensor, y: Any, name: str | None = None) -> Tensor:
    """Writes y into x wherever `condition` does not hold, and returns x."""
    _require_tensor(x, "x", "where_")
    return x.copy_(_ops.where(condition, x, y, name=name))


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
    # NumPy would fix the sizes that a graph leaves dynamic.
    is_sizes = isinstance(x, list | tuple) and {each.__class__ for each in x} == {int}
    if not is_sizes and not _holds_tensor(x):
        import numpy as np

        x = np.atleast_1d(x) if np.isscalar(x) else np.asarray(x)
    result = _ops.assign(_stacked(x), output)
    return result if output is None else output


def _each(function: Callable[..., Any], inputs: Sequence[Any], name: str | None) -> Any:
    """An operator on tensors or on data for them: one result, or else a list."""
    if len(inputs) == 1 and isinstance(inputs[0], list | tuple) and _holds_tensor(inputs[0]):
        inputs = inputs[0]
    results = function(list(map(_stacked, inputs)), name=name)
    return results if isinstance(results, Tensor) else list(results)


def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    """Each tensor, array or number, with a 0-D one viewed as [1]."""
    return _each(_ops.atleast_1d, inputs, name)


def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    """Each tensor, array or number, with leading axes of size 1 if it has fewer than two."""
    return _each(_ops.atleast_2d, inputs, name)


def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    """As atleast_2d, and then a matrix gets a last axis of size 1."""
    return _each(_ops.atleast_3d, inputs, name)


def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """The shape that two broadcast to. A size of -1 is unknown."""
    pairs = zip_longest(reversed(x_shape), reversed(y_shape), fillvalue=1)
    shape: list[int] = []
    for pair in pairs:
        known = set(map(operator.index, pair)) - {1, -1}
        if len(known) > 1 or min(pair) < -1:
            raise ValueError(
                f"broadcast_shape: shapes {list(x_shape)} and {list(y_shape)} do not broadcast"
            )
        shape.insert(0, known.pop() if known else int(min(pair)))
    return shape
