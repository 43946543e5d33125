"""Datasets and samplers."""

import numpy as np
import pytest
from support import check

import naught
from naught import io


class Count(io.IterableDataset):
    def __init__(self, *bounds):
        self.bounds = bounds

    def __iter__(self):
        return iter(range(*self.bounds))


WEIGHTS = np.array([0.1, 0.0, 3.0, 2.0, 0.5])
SAMPLERS = {
    "sequence": lambda io: io.SequenceSampler(range(5)),
    "random": lambda io: io.RandomSampler(range(9)),
    "some": lambda io: io.RandomSampler(range(9), num_samples=4),
    "replaced": lambda io: io.RandomSampler(range(3), True, 8),
    "generator": lambda io: io.RandomSampler(range(3), generator=(i for i in [2, 2, 0, 1])),
    "weighted": lambda io: io.WeightedRandomSampler(WEIGHTS, 9),
    "weighted once": lambda io: io.WeightedRandomSampler(WEIGHTS, 4, False),
    "batches": lambda io: io.BatchSampler(range(7), batch_size=3),
    "whole batches": lambda io: io.BatchSampler(range(7), None, True, 3, True),
    "batches of a list": lambda io: io.BatchSampler(sampler=[4, 1, 1, 0], batch_size=2),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers_draw_what_paddles_do(name):
    def two_epochs(module):
        np.random.seed(3)
        sampler = SAMPLERS[name](module)
        return len(sampler), list(sampler), list(sampler)

    assert two_epochs(io) == two_epochs(pytest.importorskip("paddle").io)


def test_weights_may_be_a_list_a_tensor_or_rows():
    for weights in [0, 2, 0], naught.to_tensor([0.0, 1.0, 0.0]):
        sampler = io.WeightedRandomSampler(weights, 3)
        assert (len(sampler), list(sampler)) == (3, [1, 1, 1])
    sampler = io.WeightedRandomSampler([[0, 1, 0], [0, 0, 5]], 2)
    assert (len(sampler), list(sampler)) == (4, [1, 1, 2, 2])


def test_samplers_of_nothing_give_nothing():
    for sampler in (
        io.SequenceSampler([]),
        io.RandomSampler([]),
        io.RandomSampler([], replacement=True),
        io.WeightedRandomSampler([], 0),
        io.SubsetRandomSampler([]),
        io.BatchSampler([], shuffle=True, batch_size=2),
    ):
        assert (len(sampler), list(sampler)) == (0, [])


def test_subsets_follow_the_seed():
    def draw():
        naught.seed(5)
        parts = io.random_split(range(20), [15, 0, 5])
        return [list(part) for part in parts], list(io.SubsetRandomSampler(range(10, 30)))

    parts, order = draw()
    assert (parts, order) == draw()
    assert [len(part) for part in parts] == [15, 0, 5]
    assert sorted(parts[0] + parts[2]) == list(range(20)) != parts[0] + parts[2]
    assert sorted(order) == list(range(10, 30)) != order
    assert [len(part) for part in io.random_split(range(10), [0.35, 0.35, 0.3])] == [4, 3, 3]
    assert [len(part) for part in io.random_split(range(7), [0.1] * 10)] == [1] * 7 + [0] * 3


def test_datasets_combine():
    rows = io.TensorDataset([naught.arange(6).reshape([3, 2]), naught.zeros([3, 0])])
    assert len(rows) == 3
    check(rows[1][0], [2, 3])
    check(rows[1][1], [])
    assert io.ComposeDataset([[(1, 2), (3, 4)], "ab"])[1] == (3, 4, "b")
    joined = io.ConcatDataset([[], [1, 2], [], [3]])
    assert (list(joined), joined[-1], joined[-3]) == ([1, 2, 3], 3, 1)
    assert list(io.ChainDataset([Count(2), Count(0), Count(5, 7)])) == [0, 1, 5, 6]
    assert list(io.Subset("abc", [2, 0])) == ["c", "a"]
    assert list(io.ConcatDataset([])) == list(io.ChainDataset([])) == []


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: io.TensorDataset([naught.ones([2]), naught.ones([3])]), ValueError, r"\[2, 3\]"),
        (lambda: io.ComposeDataset([]), ValueError, "one or more datasets"),
        (lambda: io.ConcatDataset([Count(1)]), TypeError, "not be an IterableDataset"),
        (lambda: io.ChainDataset([[1]]), TypeError, "one is a list"),
        (lambda: io.ConcatDataset([[1]])[-2], IndexError, "index -2"),
        (lambda: len(Count(1)), RuntimeError, "no length"),
        (lambda: io.Dataset()[0], NotImplementedError, "__getitem__"),
        (lambda: io.random_split(range(5), [2, 2]), ValueError, "add up to 5"),
        (lambda: io.random_split(range(5), [6, -1]), ValueError, "negative"),
        (lambda: io.random_split(range(5), [5], generator=1), ValueError, "generator"),
        (lambda: io.RandomSampler(range(2), num_samples=3), ValueError, "3 samples"),
        (lambda: io.RandomSampler([], True, 3), ValueError, "3 samples"),
        (lambda: io.WeightedRandomSampler([1, np.nan], 1), ValueError, "finite"),
        (lambda: io.WeightedRandomSampler([1, 0], 2, False), ValueError, "2 weights"),
        (lambda: io.BatchSampler(range(2), batch_size=0), ValueError, "batch_size"),
        (lambda: io.BatchSampler(range(2), batch_size=1.5), TypeError, "batch_size"),
        (lambda: io.BatchSampler(), ValueError, "either dataset or sampler"),
        (lambda: io.BatchSampler(sampler=[1], shuffle=True), ValueError, "shuffle"),
        (lambda: io.BatchSampler(Count(1)), TypeError, "IterableDataset"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
