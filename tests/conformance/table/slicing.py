import numpy as np

from ..harness.row import Unlike, each
from .manipulation import moves


def subscript(x, axes, starts, ends, strides):
    cuts = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts, ends, strides or [1] * len(axes), strict=True):
        cuts[axis] = slice(*bounds)
    return tuple(cuts)


def strided_slice(x, axes, starts, ends, strides=None):
    return x[subscript(x, axes, starts, ends, strides)]


def slice_scatter(x, value, axes, starts, ends, strides):
    out = x.copy()
    out[subscript(x, axes, starts, ends, strides)] = value
    return out


def select_scatter(x, values, axis, index):
    out = x.copy()
    np.moveaxis(out, axis, 0)[index] = values
    return out


def crop(x, shape=None, offsets=(0, 0)):
    for axis, (size, start) in enumerate(zip(shape or x.shape, offsets, strict=True)):
        stop = x.shape[axis] if size == -1 else start + size
        if not start <= stop <= x.shape[axis]:
            raise ValueError
        x = x.take(range(start, stop), axis)
    return x


def ranges(*bounds):
    """Each is an axis, a start, an end and perhaps a stride."""
    columns = map(list, zip(*bounds, strict=True))
    return dict(zip(("axes", "starts", "ends", "strides"), columns, strict=False))


ROWS = [
    moves("slice", "a b c", strided_slice,
          [ranges((0, 1, 9)), ranges((-1, -9, 1), (1, 1, -1)), ranges((1, 3, 2))]),
    moves("strided_slice", "a b c", strided_slice,
          [ranges((1, 1, 99, 2)), ranges((2, 0, 1, 1), (1, -1, -5, -2))]),
    moves("crop", "a b", crop, [*each(shape=[[2, 3]]), {"shape": [-1, 2], "offsets": [1, 2]}],
          raises=ValueError),
    moves("slice_scatter", "a 5, a 2 | a 5, 1", slice_scatter,
          [ranges((1, 1, 9, 2)), ranges((-1, 4, 0, -3))],
          paddle=[Unlike("Paddle writes out of bounds with a negative stride",
                         when=lambda case: case.keywords["strides"][0] < 0)]),
    moves("select_scatter", "a b c, a c", select_scatter,
          [{"axis": 1, "index": 2}, {"axis": -2, "index": -1}], raises=IndexError),
]  # fmt: skip
