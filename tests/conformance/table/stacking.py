import numpy as np
import scipy.linalg

from ..harness.row import only
from .manipulation import moves


def tensor_split(x, num_or_indices, axis=0):
    return np.array_split(x, num_or_indices, axis)


def splits(name, pattern, axis):
    def reference(x, num_or_indices):
        return np.array_split(x, num_or_indices, min(axis, x.ndim - 1))

    return moves(name, pattern, reference, only(num_or_indices=(2, [1, -1])))


def block_diag(inputs):
    return scipy.linalg.block_diag(*map(np.atleast_2d, inputs))


RANKS = "(), a, a b, a b c | a"

ROWS = [
    moves("atleast_1d", RANKS, np.atleast_1d),
    moves("atleast_2d", RANKS, np.atleast_2d),
    moves("atleast_3d", RANKS, np.atleast_3d),
    moves("hstack", "[a, (), b] | [a b, a c]", np.hstack),
    moves("vstack", "[a, b a] | [(), ()] | [a c 2, b c 2]", np.vstack),
    moves("dstack", "[a b, a b c] | [a, a] | [()]", np.dstack),
    moves("column_stack", "[a, a b] | [(), ()] | [a b 2, a c 2]", np.column_stack),
    moves("block_diag", "[a b, c, (), b a] | [a b]", block_diag, longest=101),
    moves("tensor_split", "a b", tensor_split,
          [*only(num_or_indices=(2, 5, [1, 9], [2, 1, 3])), {"num_or_indices": [-1], "axis": -1}]),
    splits("hsplit", "a b | a", 1),
    splits("vsplit", "a b", 0),
    splits("dsplit", "a 2 b", 2),
]  # fmt: skip
