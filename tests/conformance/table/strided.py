import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..harness.row import Unlike
from .manipulation import moves


def unfold(x, axis, size, step):
    windows = sliding_window_view(x, size, axis)
    return windows.take(np.arange(0, windows.shape[axis % x.ndim], step), axis % x.ndim)


def windows(*calls):
    return [{"axis": axis, "size": size, "step": step} for axis, size, step in calls]


OVERLAP = Unlike(
    "Paddle keeps the gradient of only one of the windows that share an element",
    when=lambda case: case.keywords["size"] > case.keywords["step"],
    gradient_only=True,
)

ROWS = [
    moves("unfold", "a 3*b", unfold, windows((-1, 3, 1), (1, 5, 2), (1, 2, 3), (0, 2, 1), (0, 0, 1)),
          raises=ValueError, paddle=[OVERLAP]),
]  # fmt: skip
