import numpy as np

from ..harness import specials
from ..harness.domains import ANY, MASK, NOTHING, Domain, among, between, indices, with_zeros
from ..harness.dtypes import ALL, INTEGER, always
from ..harness.row import Row, Unlike, each, only


def masked_select(x, mask):
    x, mask = np.broadcast_arrays(x, mask)
    return x[mask]


def take(x, index, axis=0):
    return x[(slice(None),) * (axis % x.ndim) + (index,)]


def take_along_axis(arr, indices, axis, broadcast=True):
    if indices.size and not arr.shape[axis]:
        raise IndexError  # NumPy looks at the indices only when the result has elements.
    if not broadcast:
        cuts = [slice(size) for size in indices.shape]
        cuts[axis] = slice(None)
        arr = arr[tuple(cuts)]
    return np.take_along_axis(arr, indices, axis)


def gather_nd(x, index):
    x = x[None]
    at = (np.zeros(index.shape[:-1], int), *np.moveaxis(index, -1, 0))
    check_positions(x.shape, at)
    return x[at]


def check_positions(shape, at):
    """NumPy looks at the indices only when the result has elements."""
    if any(np.any(index >= size) for size, index in zip(shape, at, strict=False)):
        raise IndexError


def take_flat(x, index, mode="raise"):
    return np.take(x, index, mode=mode)


def multiplex(inputs, index):
    return np.stack(inputs)[index[:, 0], np.arange(len(index))]


def gather_tree(ids, parents):
    out, beams = np.empty_like(ids), np.indices(ids.shape[1:])[1]
    for step in reversed(range(len(ids))):
        out[step] = np.take_along_axis(ids[step], beams, 1)
        beams = np.take_along_axis(parents[step], beams, 1)
    return out


def coordinates(*letters):
    """Positions in these axes, along the last axis."""

    def draw(rng, shape, dtype, sizes):
        return rng.integers(0, [max(sizes[letter], 1) for letter in letters][: shape[-1]], shape)

    return Domain(draw, "int64", structured=True)


def one_hot(x, num_classes=-1):
    count = x.max(initial=-1) + 1 if num_classes == -1 else num_classes
    if np.any((x < 0) | (x >= count)):
        raise IndexError
    return x[..., None] == np.arange(count)


def selects(name, pattern, reference, domains, variants=({},), **options):
    return Row(name, pattern, reference, ALL, domains, variants, ulps=0,
               specials=specials.nonfinite, **options)  # fmt: skip


def takes(name, pattern, reference, index, variants=({},), **options):
    return selects(name, pattern, reference, (ANY, index), variants, raises=IndexError, **options)


ROWS = [
    selects("where", "a b, a b, a b | a 1, b, () | (), (), ()", np.where, (MASK, ANY, ANY),
            elementwise=True, promotes=True, numbers=(1, 2)),
    selects("masked_fill", "a b, a b, () | a b, b, () | (), (), ()",
            lambda x, mask, value: np.where(mask, value, x), (ANY, MASK, ANY), elementwise=True,
            numbers=[2], paddle=[Unlike("Paddle gives the value no gradient", gradient_only=True)]),
    selects("masked_select", "a b, a b | a b, b | b, a 1 | (), ()", masked_select, (ANY, MASK)),
    selects("masked_select", "a, a", masked_select, (ANY, NOTHING)),
    selects("nonzero", "a b c | a | ()", np.argwhere, with_zeros(ANY), result=always("int64")),
    takes("index_select", "a b, c", take, indices("a")),
    takes("index_select", "a b 2, c", take, indices("b", "int32"), only(axis=(1, -2))),
    takes("index_select", "a, b", take, indices("a", from_end=True),
          paddle=[Unlike("Paddle can hang on a negative index")]),
    takes("gather", "a b, c | a b, ()", take, indices("a")),
    takes("gather", "a b, c", take, indices("b", "int32"), only(axis=(1, -1))),
    takes("gather", "a, b", take, indices("a", from_end=True)),
    takes("take_along_axis", "a b, a c | a b, 1 c", take_along_axis, indices("b"),
          only(axis=(1, -1))),
    takes("take_along_axis", "a b, c b", take_along_axis, indices("a", "int32", from_end=True),
          only(axis=[0])),
    takes("take_along_axis", "a 3, b 2", take_along_axis, indices("a"),
          [{"axis": 0, "broadcast": False}]),
    takes("gather_nd", "a b 2, c 2 | a b, 2 c 1 | a b, 2", gather_nd, coordinates("a", "b")),
    takes("gather_nd", "a b, c 0", gather_nd, Domain(ANY.draw, "int32"),
          paddle=[Unlike("Paddle gives x no gradient", gradient_only=True)]),
    takes("take", "a 2, b c | a, ()", take_flat, indices("a", from_end=True)),
    takes("take", "a 2, b", take_flat, Domain(between(-20, 20).draw, "int32"),
          only(mode=("wrap", "clip"))),
    takes("index_sample", "a b, a c", lambda x, index: take_along_axis(x, index, 1), indices("b")),
    selects("multiplex", "[a b, a b, a b], a 1", multiplex,
            (ANY, ANY, ANY, Domain(between(0, 2).draw, "int32"))),
    takes("gather_tree", "a b c, a b c", gather_tree, indices("c"), longest=301),
    Row("one_hot", "a b | ()", one_hot, INTEGER, between(0, 4), each(num_classes=[5, 9]),
        result=always("float32"), specials=specials.none),
    Row("one_hot", "a", one_hot, INTEGER, among(-1, 3), only(num_classes=[0, 3]),
        result=always("float32"), raises=IndexError, specials=specials.none),
]  # fmt: skip
