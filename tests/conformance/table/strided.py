import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..harness import specials
from ..harness.domains import ANY, SHAPE, constant
from ..harness.dtypes import COMPLEX, always, real_part
from ..harness.row import Row, Unlike, only
from .manipulation import moves, to_shape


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


def as_strided(x, shape, stride, offset=0):
    positions = offset // 16 + np.tensordot(stride, np.indices(shape), 1).astype(int)
    return x.ravel()[positions]


def set_(x, source=None, shape=None, stride=None, offset=0):
    if shape is None:
        return np.zeros(0) if source is None else source
    return as_strided(source, shape, stride or [shape[1], 1], offset)


def resize_(x, shape, fill_zero=False):
    count = np.prod(shape, dtype=int)
    return np.append(x, np.zeros(count, x.dtype))[:count].reshape(shape)


def as_complex(x):
    return np.ascontiguousarray(x).view(complex)[..., 0]


def reinterprets(dtype, target):
    def view(x, shape_or_dtype):
        return np.ascontiguousarray(x, dtype).view(target)

    return Row("view", "a 2*b", view, [dtype], ANY, only(shape_or_dtype=[target]), ulps=0,
               result=always(target), specials=specials.none,
               differentiable=real_part(dtype) == real_part(target))  # fmt: skip


def laid_out(shape, stride, offset=0):
    return {"shape": shape, "stride": stride, "offset": offset}


ROWS = [
    moves("unfold", "a 3*b", unfold,
          windows((-1, 3, 1), (1, 5, 2), (1, 2, 3), (0, 2, 1), (0, 0, 1)),
          raises=ValueError, paddle=[OVERLAP]),
    moves("as_strided", "a+4 3", as_strided, [laid_out([2, 3], [1, 4]), laid_out([0, 2], [7, 1])],
          any_layout=False),
    moves("as_strided", "a+4 3", as_strided, [laid_out([3, 3, 2], [2, 3, 0])], any_layout=False,
          paddle=[Unlike(OVERLAP.reason, gradient_only=True)]),
    # The offset counts bytes, of which the reference assumes 16 to an element.
    Row("as_strided", "a+4 3", as_strided, ["complex128"], ANY, [laid_out([2, 2], [3, 1], 32)],
        ulps=0, any_layout=False),
    to_shape("view", "a b c, a*b c | (), 1", lambda x, shape_or_dtype: x.reshape(shape_or_dtype),
             any_layout=False),
    reinterprets("int32", "int64"),
    reinterprets("float32", "int32"),
    reinterprets("int64", "uint8"),
    reinterprets("float64", "complex128"),
    moves("view_as", "a b c, a*b c", lambda x, other: x.reshape(other.shape),
          domains=(ANY, constant(ANY)), any_layout=False),
    Row("as_complex", "a b 2 | 2", as_complex, ["float32", "float64"], ulps=0,
        result={"float32": "complex64", "float64": "complex128"}.get),
    Row("as_real", "a b | ()", lambda x: np.stack([x.real, x.imag], -1), COMPLEX, ulps=0,
        result=real_part),
    moves("set_", "a, b c | a", set_, differentiable=False, reshapes=True),
    Row("set_", "a, b+4 3", set_, ["complex128"], ANY,
        [laid_out([2, 2], [3, 1], 32), {"shape": [2, 4]}],
        ulps=0, differentiable=False, reshapes=True, any_layout=False),
    moves("resize_", "a b, c 2 | a, b 2", resize_, only(fill_zero=[True]), (ANY, SHAPE),
          reshapes=True),
]  # fmt: skip
