import numpy as np

from ..harness import specials
from ..harness.domains import ANY, SHAPE, Domain, argument, between, constant
from ..harness.dtypes import ALL
from ..harness.row import Row, each, only


def flatten(x, start_axis=0, stop_axis=-1):
    shape = x.shape or (1,)
    start, stop = start_axis % len(shape), stop_axis % len(shape) + 1
    return x.reshape(*shape[:start], np.prod(shape[start:stop]), *shape[stop:])


def squeeze(x, axis=None):
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis)
    return x.squeeze(tuple(a for a in axes if x.shape[a] == 1))


def unsqueeze(x, axis):
    for position in np.atleast_1d(axis):
        x = np.expand_dims(x, position)
    return x


def expand(x, shape):
    own = (1,) * (len(shape) - x.ndim) + x.shape
    return np.broadcast_to(x, [a if b == -1 else b for a, b in zip(own, shape, strict=True)])


def split(x, num_or_sections, axis=0):
    if isinstance(num_or_sections, int):
        return np.split(x, num_or_sections, axis)
    rest = x.shape[axis] - sum(num_or_sections) - 1
    sizes = [rest if size == -1 else size for size in num_or_sections]
    return np.split(x, np.cumsum(sizes)[:-1], axis)


def unflatten(x, axis, shape):
    axis %= x.ndim
    sizes = np.empty(x.shape[axis], bool).reshape(shape).shape
    return x.reshape(x.shape[:axis] + sizes + x.shape[axis + 1 :])


def repeat_interleave(x, repeats, axis=None, output_size=None):
    out = np.repeat(x, repeats, axis)
    if output_size not in (None, out.shape[axis or 0]):
        raise ValueError
    return out


def unstack(x, axis=0, num=None):
    return list(np.moveaxis(x, axis, 0))


def moves(name, pattern, reference, variants=({},), domains=ANY, **options):
    """An operator that only moves elements."""
    return Row(name, pattern, reference, ALL, domains, variants, ulps=0,
               specials=specials.nonfinite, **options)  # fmt: skip


def to_shape(name, pattern, reference, **options):
    return moves(name, pattern, reference, domains=(ANY, SHAPE), **options)


def views(*fields, **options):
    """One whose in-place form turns its operand into the view."""
    return moves(*fields, reshapes=True, **options)


COUNTS = Domain(between(0, 3).draw, "int64")

ROWS = [
    to_shape("reshape", "a b c, a*b c | a b, b 1 a | (), 1 1 | 1, ()", np.reshape, reshapes=True),
    views("reshape", "a 2 3", lambda x, shape: x.reshape(len(x), 6),
          only(shape=([0, -1], [-1, 6], [0, 6]))),
    views("flatten", "a b c", flatten, each(start_axis=(1, -1), stop_axis=(0, 1))),
    views("flatten", "()", flatten),
    views("squeeze", "a 1 b 1", squeeze, each(axis=(0, -1, [1, 2]))),
    views("squeeze", "()", squeeze),
    views("unsqueeze", "a b | ()", unsqueeze, only(axis=(0, -1, [0, 1], [-1, 0]))),
    views("transpose", "a b c", lambda x, perm: x.transpose(perm),
          only(perm=([0, 1, 2], [2, 0, 1], [1, 0, -1]))),
    views("transpose", "a b c, (), () | a b, (), ()", np.swapaxes,
          domains=(ANY, argument(0), argument(-1))),
    moves("permute", "a b c", lambda input, dims: input.transpose(dims), only(dims=[[2, 0, 1]])),
    views("t", "a b | a | ()", np.transpose),
    moves("moveaxis", "a b c", np.moveaxis,
          [{"source": 0, "destination": -1}, {"source": [2, 0], "destination": [0, 1]}]),
    moves("matrix_transpose", "a b | a b c", lambda x: x.swapaxes(-1, -2)),
    moves("roll", "a b c", lambda x, shifts, axis=None: np.roll(x, shifts, axis),
          [{"shifts": 5}, {"shifts": -1, "axis": 1}, {"shifts": [7, 1, 1], "axis": [0, -1, 1]}]),
    moves("unflatten", "a 6 b", unflatten,
          [{"axis": 1, "shape": [2, -1]}, {"axis": -2, "shape": [6]},
           {"axis": -1, "shape": [1, -1]}]),
    moves("rot90", "a b c", lambda x, k=1, axes=(0, 1): np.rot90(x, k, axes),
          each(k=(0, 2, -1), axes=[[-1, 0]])),
    moves("expand_as", "a 1, c a b | (), a", lambda x, y: np.broadcast_to(x, y.shape),
          domains=(ANY, constant(ANY))),
    moves("broadcast_tensors", "[a 1, b, ()] | [a]", lambda x: list(np.broadcast_arrays(*x))),
    moves("repeat_interleave", "a b", repeat_interleave,
          [*only(repeats=(2, 0)), {"repeats": 3, "axis": 0}]),
    moves("repeat_interleave", "a 4", repeat_interleave,
          [{"repeats": 2, "axis": -1, "output_size": 8}]),
    moves("repeat_interleave", "a b, b | a b, 1", repeat_interleave,
          [{"axis": 1}, {"axis": -1, "output_size": 5}], (ANY, COUNTS), raises=ValueError),
    moves("repeat_interleave", "a b, a*b", repeat_interleave, domains=(ANY, COUNTS)),
    moves("unstack", "a b", unstack, each(axis=[-1]), longest=301),
    moves("unstack", "2 a", unstack, only(num=[2])),
    moves("flip", "a b c", np.flip, only(axis=(0, -1, [0, 2]))),
    to_shape("expand", "a 1, c a b | (), a | (), ()", expand),
    moves("expand", "a 1", expand, only(shape=([2, -1, 3], [-1, 0]))),
    to_shape("broadcast_to", "a 1, c a b | (), a", expand),
    to_shape("tile", "a b, 2 c | a b, c | a, b 2 | (), a", np.tile),
    moves("concat", "[a c, b c, 2 c] | [a]", np.concatenate, promotes=True),
    moves("concat", "[c a, c b]", np.concatenate, only(axis=(1, -1))),
    moves("stack", "[a b, a b, a b]", np.stack, each(axis=(1, -1)), promotes=True),
    moves("stack", "[(), ()]", np.stack),
    moves("split", "2*a b", split, only(num_or_sections=(1, 2, [0, -1]))),
    moves("split", "a 6", split, [{"num_or_sections": n, "axis": -1} for n in (3, [1, -1, 2])]),
    moves("chunk", "3*a 2*b", lambda x, chunks, axis=0: np.split(x, chunks, axis),
          [{"chunks": 3}, {"chunks": 2, "axis": 1}]),
    moves("unbind", "a b", unstack, each(axis=[-1]),
          longest=301),
]  # fmt: skip
