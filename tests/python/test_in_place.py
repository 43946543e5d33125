"""Writes to tensors: what they change, what they refuse, and the gradients through them."""

import numpy as np
import pytest
from support import check, finite_differences, leaf, raises

import naught

WRITES = {
    "operator": lambda x: x.add_(1),
    "assignment": lambda x: x.__setitem__(0, 1),
    "index array": lambda x: x.__setitem__([0], 1),
    "mask": lambda x: x.__setitem__(x > 0, 1),
    "view": lambda x: x[1:].exp_(),
    "reshaped view": lambda x: x.reshape([-1, 1]).scale_(2),
    "out": lambda x: naught.add(x, x, out=x),
}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)


def test_an_in_place_operator_returns_its_argument_and_keeps_its_memory():
    x = naught.to_tensor([1.0, 4.0])
    view, address = x[::-1], x.data_ptr()
    assert x.sqrt_() is x
    assert x.data_ptr() == address
    check(view, [2, 1])


def test_augmented_assignment_rebinds_as_in_paddle():
    x = alias = naught.ones([2])
    x += 1
    check(x, [2, 2])
    check(alias, [1, 1])


def test_a_wider_result_of_the_same_kind_is_rounded_to_the_destination():
    x = naught.ones([2], "float16")
    check(x.add_(naught.full([2], 0.5, "float64")), [1.5, 1.5], "float16")


@pytest.mark.parametrize("size", [6, 300_000])
@pytest.mark.parametrize(
    ("target", "source"),
    [(np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:]), (np.s_[:], np.s_[::-1]), (np.s_[:], 1)],
    ids=["ahead", "behind", "reversed", "broadcast"],
)
def test_overlapping_operands_are_read_before_the_write(size, target, source):
    array = np.arange(size)
    x = naught.to_tensor(array)
    x[target].add_(x[source])
    array[target] += array[source].copy()
    check(x, array)
    x[target] = x[source]
    array[target] = array[source].copy()
    check(x, array)


def test_a_tensor_may_be_its_own_source_index_or_mask():
    square = naught.to_tensor([[1, 2], [3, 4]])
    square[...] = square.t()
    check(square, [[1, 3], [2, 4]])
    order = naught.to_tensor([1, 2, 0])
    order[order] = order
    check(order, [0, 1, 2])
    mask = naught.to_tensor([True, False, False])
    mask[mask[::-1]] = True
    check(mask, [True, False, True])


@each_write
def test_a_leaf_that_collects_gradients_is_written_only_under_no_grad(write):
    x, expected = leaf([2, 3]), naught.to_tensor([2, 3], "float64")
    with raises(ValueError, match="leaf"):
        write(x)
    check(x, [2, 3])
    with naught.no_grad():
        write(x)
    write(expected)
    check(x, expected.numpy())
    assert x.is_leaf and not x.stop_gradient


@each_write
@pytest.mark.parametrize("through", [lambda x: x, naught.Tensor.detach], ids=["itself", "detach"])
def test_backward_refuses_a_saved_tensor_that_was_changed(write, through):
    hidden = leaf([2, 3]) * 1
    out = hidden.sin()
    write(through(hidden))
    with raises(RuntimeError, match=r"sin.*in.place"):
        out.backward()


def test_the_version_check_covers_constants_and_empty_tensors():
    x, constant = leaf([2, 3]), naught.ones([2], "float64")
    nothing = x[:0] * 1
    for out, saved in [(x * constant, constant), (nothing**2, nothing)]:
        saved.add_(1)
        with raises(RuntimeError, match=r"in.place"):
            out.backward()


@pytest.mark.parametrize("subscript", [[0], [True, False]], ids=["index", "mask"])
def test_a_changed_subscript_never_gives_a_wrong_gradient(subscript):
    x, subscript = leaf([2, 3]), naught.to_tensor(subscript)
    out = x[subscript]
    subscript[...] = 1
    try:
        out.backward()
    except RuntimeError as error:
        assert "in place" in str(error)
    else:
        check(x.grad, [1, 0])


def test_a_tensor_that_no_gradient_needs_may_change():
    x = leaf([2, 3])
    hidden = x * 1
    out = (hidden * 3 + hidden).sum()
    hidden.exp_()
    out.backward()
    check(x.grad, [4, 4])


def test_a_refused_write_does_not_count_as_a_change():
    x = leaf([2, 3])
    hidden = x * 1
    out = hidden.square()
    with raises(ValueError):
        hidden.add_(naught.ones([5]))
    out.backward()
    check(x.grad, [4, 6])


def test_a_chain_of_in_place_operators_has_second_derivatives():
    x = leaf([0.5, 2])
    hidden = x * 1
    hidden.multiply_(hidden).sin_()
    (first,) = naught.grad(hidden, x, create_graph=True)
    (second,) = naught.grad(first, x)
    at = x.numpy()
    check(first, 2 * at * np.cos(at**2))
    check(second, 2 * np.cos(at**2) - 4 * at**2 * np.sin(at**2))


def test_a_write_through_a_view_reaches_the_base_and_its_older_views():
    x, factor = leaf([[1, 2], [3, 4]]), leaf([10, 20])
    base = x * 1
    column = base[:, 1]
    base[0].multiply_(factor)
    column.sum().backward()
    check(x.grad, [[0, 20], [0, 1]])
    check(factor.grad, [0, 2])


def test_a_constant_gains_a_history_from_what_is_written_into_it():
    value, buffer = leaf([1, 2]), naught.zeros([4], "float64")
    tail = buffer[2:]
    buffer[1:3] = value
    assert not buffer.stop_gradient and not tail.stop_gradient
    tail.sum().backward()
    check(value.grad, [0, 1])


class Program:
    """Random views and writes on a pool of arrays, to be run by either NumPy or naught."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.steps = []
        pool = self.start(np, np.ones([3, 4]))
        for _ in range(14):
            self.steps.append(self.random_step(pool))
            self.execute(np, pool, *self.steps[-1])
        self.weights = [self.rng.uniform(-1, 1, array.shape) for array in pool]

    @staticmethod
    def start(library, x):
        """A leaf that is only read, an intermediate result, and a constant."""
        return [x, x * 2, library.ones([4, 3], "float64")]

    def random_step(self, pool):
        rng = self.rng
        target = int(rng.integers(1, len(pool)))
        array = pool[target]
        action = rng.choice(["index", "index", "transpose", "flatten", "copy"] + ["write"] * 5)
        if action == "index":
            return action, target, (*map(self.random_entry, array.shape), ...)
        if action == "transpose":
            return action, target, rng.permutation(array.ndim).tolist()
        if action == "flatten" and array.flags.c_contiguous:
            return action, target, None
        if action != "write":
            return "copy", target, None
        sources = [i for i, other in enumerate(pool) if self.fits(other.shape, array.shape)]
        action = rng.choice(["assign", "add", "multiply", "sin", "mask"])
        mask = np.asarray(rng.random(array.shape) < 0.5)
        return action, target, mask if action == "mask" else int(rng.choice(sources))

    def random_entry(self, size):
        if size and self.rng.random() < 0.3:
            return int(self.rng.integers(size))
        return self.rng.choice(np.s_[:, 1:, :-1, ::2, ::-1])

    @staticmethod
    def fits(source, target):
        pairs = zip(source[::-1], target[::-1], strict=False)
        return len(source) <= len(target) and all(have in (1, want) for have, want in pairs)

    @staticmethod
    def execute(library, pool, action, target, argument):
        x, ours = pool[target], library is naught
        match action:
            case "index":
                pool.append(x[argument])
            case "transpose":
                pool.append(x.transpose(argument))
            case "flatten":
                pool.append(x.reshape([x.size]))
            case "copy":
                pool.append(x.clone() if ours else x.copy())
            case "assign":
                x[...] = pool[argument]
            case "mask":
                x[argument] = pool[0][1, 2]
            case "add":
                x.add_(pool[argument]) if ours else np.add(x, pool[argument], out=x)
            case "sin":
                x.sin_() if ours else np.sin(x, out=x)
            case "multiply":
                # The product saves its factor, so that must be a tensor which no step changes.
                factor = library.cos(pool[argument] * 1)
                x.multiply_(factor) if ours else np.multiply(x, factor, out=x)

    def run(self, library, x):
        pool = self.start(library, x)
        for step in self.steps:
            self.execute(library, pool, *step)
        return pool

    def loss(self, pool):
        return sum((array * weight).sum() for array, weight in zip(pool, self.weights, strict=True))


@pytest.mark.parametrize("seed", range(200))
def test_random_programs_of_views_and_writes(seed):
    program = Program(seed)
    print(*program.steps, sep="\n")
    array = program.rng.uniform(-1, 1, [3, 4])
    x = leaf(array)
    pool = program.run(naught, x)
    for actual, expected in zip(pool, program.run(np, array), strict=True):
        check(actual, expected, atol=1e-12)
    program.loss(pool).backward()
    gradient = finite_differences(lambda at: program.loss(program.run(np, at)), array)
    check(x.grad, gradient, atol=1e-6)
