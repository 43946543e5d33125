"""Subscripts and assignments against NumPy, with their gradients."""

import numpy as np
import pytest
from support import DTYPES, check, leaf, raises

import naught

KINDS = {
    "basic": ["integer", "slice", "slice", "new axis", "ellipsis"],
    "masks": ["mask", "mask", "integer", "slice", "new axis", "ellipsis"],
    "arrays": ["array", "array", "array", "integer", "slice", "new axis", "ellipsis"],
    "mixed": ["array", "mask", "integer", "slice", "new axis", "ellipsis"],
}
CASES_PER_SEED = 100


def random_shape(rng, max_rank):
    return tuple(rng.choice([0, 1, 2, 2, 3, 3, 4, 5], rng.integers(max_rank + 1)).tolist())


def random_entry(rng, kind, sizes):
    """One entry of a subscript for axes of the given sizes, and how many of them it uses."""
    size = sizes[0]
    if kind == "new axis":
        return None, 0
    if kind == "ellipsis":
        return ..., rng.integers(len(sizes) + 1)
    if kind == "mask":
        rank = rng.integers(len(sizes)) + 1
        return rng.random(sizes[:rank]) < rng.choice([0, 0.5, 0.5, 1]), rank
    if kind == "array":
        shape = random_shape(rng, 2) if size else (0,)
        return rng.integers(-size, max(size, 1), shape, rng.choice(["int32", "int64"])), 1
    if kind == "integer" and size:
        return int(rng.integers(-size, size)), 1
    start, stop = (rng.choice([None, int(rng.integers(-6, 7))]) for _ in range(2))
    return slice(start, stop, rng.choice([None, 1, 2, 3, -1, -2])), 1


def random_cases(kinds, seed):
    """Yields a generator, an array that counts its own positions, and a subscript valid for it."""
    rng = np.random.default_rng(seed)
    produced = 0
    while produced < CASES_PER_SEED:
        shape = random_shape(rng, 4)
        subscript, axis = (), 0
        while axis < len(shape) and len(subscript) < 5 and rng.random() < 0.9:
            entry, used = random_entry(rng, rng.choice(KINDS[kinds]), shape[axis:])
            subscript, axis = (*subscript, entry), axis + used
        positions = np.arange(np.prod(shape, dtype=int)).reshape(shape)
        try:
            positions[subscript]
        except IndexError:
            continue
        produced += 1
        print(shape, subscript)  # The last line that pytest shows is the failing case.
        yield rng, positions, subscript


def as_tensors(subscript):
    return tuple(naught.to_tensor(i) if isinstance(i, np.ndarray) else i for i in subscript)


def total_by_position(positions, weights, shape):
    """An array of `shape` that holds at each position the sum of the weights that name it."""
    totals = np.bincount(np.ravel(positions), np.ravel(weights), np.prod(shape, dtype=int))
    return totals.reshape(shape)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kinds", KINDS)
def test_random_subscripts(kinds, seed):
    for rng, positions, subscript in random_cases(kinds, seed):
        x = leaf(positions)
        out = x[as_tensors(subscript)]
        check(out, positions[subscript], "float64")
        weights = rng.integers(1, 9, out.shape)
        out.backward(naught.to_tensor(weights, "float64"))
        check(x.grad, total_by_position(positions[subscript], weights, positions.shape))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kinds", KINDS)
def test_random_assignments(kinds, seed):
    for rng, positions, subscript in random_cases(kinds, seed):
        targets = np.asarray(positions[subscript])
        # Which of two values for one position wins is unspecified, so repeats get a single value.
        repeats = np.unique(targets).size < targets.size
        value_shape = () if repeats else targets.shape[rng.integers(targets.ndim + 1) :]
        value_shape = tuple(1 if rng.random() < 0.2 else size for size in value_shape)
        sources = positions.size + np.arange(np.prod(value_shape, dtype=int)).reshape(value_shape)
        expected = positions.copy()
        np.put(expected, targets, np.broadcast_to(sources, targets.shape))

        x, value = leaf(positions), leaf(sources)
        out = x * 1
        out[as_tensors(subscript)] = value
        check(out, expected, "float64")
        weights = rng.integers(1, 9, out.shape)
        out.backward(naught.to_tensor(weights, "float64"))
        totals = total_by_position(expected, weights, positions.size + sources.size)
        check(x.grad, totals[positions])
        check(value.grad, totals[sources])


@pytest.mark.parametrize(
    "subscript",
    [
        [1, 0, 1],
        [],
        [[0], [1]],
        [True, False],
        np.array([1, 0], "uint8"),
        np.int32(1),
        True,
        False,
        (),
        (0, True),
        ([0, 1], slice(None), [3, 0]),
        (0, slice(None), [3, 0]),
        (slice(None), [0], ..., [1]),
        slice(-(2**70), 2**70),
        slice(None, None, 2**62),
        slice(None, None, -(2**63)),
    ],
    ids=repr,
)
def test_python_and_numpy_objects_as_subscripts(subscript):
    array = np.arange(24).reshape(2, 3, 4)
    x = naught.to_tensor(array)
    check(x[subscript], array[subscript])
    x[subscript] = array[subscript] = -1
    check(x, array)


def test_tensors_as_slice_bounds():
    check(naught.arange(9)[naught.to_tensor(1) : naught.to_tensor(7) : np.int8(2)], [1, 3, 5])


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_through_a_strided_view(dtype):
    array = np.arange(12).reshape(3, 4) % (2 if dtype == "bool" else 12)
    x = naught.to_tensor(array, dtype)
    for subscript in [np.s_[::-1, 1], np.s_[[3, 0], 1:], np.eye(4, 3, dtype=bool)]:
        check(x.t()[subscript], array.T[subscript], dtype)
        x.t()[subscript] = array.T[subscript] = 1
        check(x, array, dtype)


def test_only_basic_subscripts_give_views():
    x = naught.zeros([3])
    x[1:][None][0, 0] = 1
    x[[0, 2]][0] = 2
    x[x == 0][0] = 3
    check(x, [0, 1, 0])


@pytest.mark.parametrize("subscript", [np.s_[:2], [0, 1], [True, True, False]], ids=repr)
@pytest.mark.parametrize(
    "value", [[7, 8], np.array([7.9, 8.1]), np.array([[[7, 8]]], "int8")], ids=repr
)
def test_an_assigned_value_is_converted_and_may_have_leading_ones(subscript, value):
    x = naught.zeros([3], "int32")
    x[subscript] = value
    check(x, [7, 8, 0], "int32")


def test_many_selected_elements_keep_their_order():
    rng = np.random.default_rng(0)
    array = rng.random([1001, 703], "float32")
    x, rows = naught.to_tensor(array), rng.integers(0, 1001, 3000)
    check(x[x > 0.5], array[array > 0.5])
    check(x.t()[x.t() > 0.999], array.T[array.T > 0.999])
    check(x[rows], array[rows])


@pytest.mark.parametrize(
    ("subscript", "fragment"),
    [
        (2, "2"),
        (-3, "-3"),
        ((0, 17), "17"),
        ([0, 17], "17"),
        ((slice(None), [-17]), "-17"),
        ((slice(0), [17]), "17"),
        ((0, 0, 0), "3"),
        ((..., ...), "(?i)ellipsis"),
        ([True, False, True], r"\[3\]"),
        (([0, 1], [0, 1, 2]), r"\[2\].*\[3\]"),
    ],
    ids=repr,
)
def test_a_subscript_that_does_not_fit_is_an_index_error(subscript, fragment):
    x = naught.zeros([2, 3])
    with pytest.raises(IndexError):
        np.zeros([2, 3])[subscript]
    with raises(IndexError, match=fragment):
        x[subscript]
    with raises(IndexError, match=fragment):
        x[subscript] = 1
    check(x, np.zeros([2, 3]))


@pytest.mark.parametrize("subscript", [0, -1, [0]], ids=repr)
def test_an_empty_axis_has_no_positions(subscript):
    with raises(IndexError):
        naught.zeros([0, 3])[subscript]


@pytest.mark.parametrize(
    "subscript", [0.0, "a", [0.5], np.zeros(0), slice(0.5), slice(0, 1, 0), 2**70], ids=repr
)
def test_a_subscript_that_names_no_positions_is_refused(subscript):
    with raises((TypeError, IndexError, ValueError)):
        naught.zeros([2, 3])[subscript]


@pytest.mark.parametrize("subscript", [np.s_[:], np.s_[:0], [0], [], [False, False]], ids=repr)
def test_a_value_of_the_wrong_shape_is_refused_even_where_nothing_is_written(subscript):
    x = naught.zeros([2, 3])
    with raises(ValueError, match=r"\[5\]"):
        x[subscript] = naught.ones([5])
    check(x, np.zeros([2, 3]))
