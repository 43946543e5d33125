import numpy as np

from ..harness.domains import SIZE
from ..harness.dtypes import INTEGER
from ..harness.row import Unlike, each, factory, only
from .manipulation import moves


def diag_embed(input, offset=0, dim1=-2, dim2=-1):
    length = input.shape[-1]
    out = np.zeros(input.shape[:-1] + (length + abs(offset),) * 2, input.dtype)
    steps = np.arange(length)
    out[..., steps + max(-offset, 0), steps + max(offset, 0)] = input
    return np.moveaxis(out, (-2, -1), (dim1, dim2))


def diag(x, offset=0, padding_value=0):
    if x.ndim == 2:
        return np.diag(x, offset)
    on_it = np.diagflat(np.ones(x.shape, bool), offset)
    return np.where(on_it, np.diagflat(x, offset), np.array(padding_value).astype(x.dtype))


def diagonal_scatter(x, y, offset=0, axis1=0, axis2=1):
    out = x.copy()
    line = out.diagonal(offset, axis1, axis2)
    if line.shape != y.shape:
        raise ValueError
    line.flags.writeable = True
    line[...] = y
    return out


def fill_diagonal_tensor(x, y, offset=0, dim1=0, dim2=1):
    return diagonal_scatter(x, y, offset, dim1, dim2)


def fill_diagonal_(x, value, offset=0, wrap=False):
    *rows, column = np.indices(x.shape)
    row = rows[0] % (x.shape[-1] + 1) if wrap else rows[0]
    on_it = np.all([each == rows[0] for each in rows], 0) & (column == row + offset)
    return np.where(on_it & (row < x.shape[-1] if wrap else True), value, x)


def triangle(reference):
    return lambda x, diagonal=0: reference(x, diagonal)


def triangle_indices(name, reference):
    def positions(row, col=None, offset=0):
        return np.array(reference(row, offset, col))

    variants = each(offset=(1, -1, 2, -2, 9, -9))
    return factory(name, "a, b | a", positions, INTEGER, SIZE, variants, longest=101)


OFFSETS = (1, -2, 9)

ROWS = [
    moves("diagonal", "a b", np.diagonal, each(offset=OFFSETS)),
    moves("diagonal", "a b c", np.diagonal, [{}, {"offset": 1, "axis1": -1, "axis2": 0}]),
    moves("diag_embed", "a | a b", diag_embed,
          [*each(offset=(1, -2)), {"offset": 1, "dim1": -1, "dim2": 0}], longest=101),
    moves("diag", "a b | a", diag, [*each(offset=(1, -2)), {"padding_value": 1}], longest=301),
    moves("diagflat", "a 2 | a | ()", lambda x, offset=0: np.diagflat(x, offset),
          each(offset=(1, -2)), longest=151),
    moves("diagonal_scatter", "a 2*a, a", diagonal_scatter, each(offset=[1]), raises=ValueError,
          longest=301),
    moves("diagonal_scatter", "3 a 4, a 2", diagonal_scatter,
          [{"offset": -2, "axis1": -1, "axis2": 0}]),
    moves("fill_diagonal_tensor", "a a, a", fill_diagonal_tensor, longest=301),
    moves("fill_diagonal_tensor", "3 a 4, a 2", fill_diagonal_tensor,
          [{"offset": 2, "dim1": 0, "dim2": 2}]),
    moves("fill_diagonal_", "3*a b", fill_diagonal_,
          [{"value": 1, "offset": k, "wrap": wrap} for k in (0, 1, -1) for wrap in (False, True)],
          paddle=[Unlike("Paddle stops where the main diagonal does",
                         when=lambda case: case.keywords["offset"] < 0)]),
    moves("fill_diagonal_", "a a a", fill_diagonal_, only(value=[1]), longest=41),
    moves("tril", "a b | a b c", triangle(np.tril), each(diagonal=OFFSETS)),
    moves("triu", "a b | a b c", triangle(np.triu), each(diagonal=OFFSETS)),
    triangle_indices("tril_indices", np.tril_indices),
    triangle_indices("triu_indices", np.triu_indices),
]  # fmt: skip
