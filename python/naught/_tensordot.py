"""Paddle gives tensordot the axes of both tensors in one nested list."""

from collections.abc import Sequence
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught._extend import method_of


@method_of(Tensor)
def tensordot(
    x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None, *, y_axes: Any = None
) -> Tensor:
    """Sums products over pairs of axes. A size of 1 broadcasts.

    A number pairs so many last axes of x with the first of y. A list names the same axes of both,
    and two lists those of x and of y, where the longer completes the shorter. The second list may
    be given as `y_axes` instead.
    """
    if getattr(axes, "ndim", 0) > 1:
        axes = axes.tolist()
    if isinstance(axes, Sequence) and any(map(_is_list, axes)):
        if len(axes) > 2 or y_axes is not None:
            raise ValueError("tensordot: axes must hold one list for x, and at most one for y")
        axes, y_axes = axes[0], axes[1] if len(axes) == 2 else None
    return _ops.tensordot(x, y, axes, name=name, y_axes=y_axes)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0
