import numpy as np

from ..harness import specials
from ..harness.domains import ANY, between, indices
from ..harness.dtypes import FLOATING, INTEGER, REAL, always
from ..harness.row import Row, each, only
from .selection import check_positions, selects


def embedding(x, weight, padding_idx=None, max_norm=None, norm_type=2.0, **gradient_options):
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise ValueError
    check_positions(weight.shape, [x])
    rows = weight[x]
    if max_norm:
        norms = np.linalg.norm(np.insert(rows, 0, 0, -1), norm_type, -1, keepdims=True)
        rows = np.where(norms > max_norm, rows * max_norm / (norms + 1e-7), rows)
    if padding_idx is None:
        return rows
    return np.where((x == padding_idx % len(weight))[..., None], 0, rows)


def shard_index(input, index_num, nshards, shard_id, ignore_value=-1):
    shard, position = np.divmod(input, -(-index_num // nshards))
    return np.where(shard == shard_id, position, ignore_value)


def sequence_mask(x, maxlen=None):
    return np.arange(int(x.max(initial=0)) if maxlen is None else maxlen) < x[..., None]


ERRORS = (IndexError, ValueError)

ROWS = [
    selects("embedding", "a 2, b c | (), b c", embedding, (indices("b"), ANY),
            each(padding_idx=(0, -1)), raises=ERRORS),
    # These gradients are not the derivative, or not dense; tests/python checks them.
    Row("embedding", "a, b c", embedding, FLOATING, (indices("b", "int32"), ANY),
        [{"sparse": True}, {"scale_grad_by_freq": True}, {"max_norm": 2.5},
         *({"max_norm": 2.5, "norm_type": p} for p in (1.0, np.inf))],
        raises=ERRORS, updates=[1], differentiable=False, specials=specials.none),
    Row("shard_index", "a 1 | a b 1", shard_index, INTEGER, between(0, 19),
        [{"index_num": 20, "nshards": 3, "shard_id": 1},
         {"index_num": 20, "nshards": 2, "shard_id": 0, "ignore_value": 99}],
        specials=specials.none),
    Row("sequence_mask", "a b | ()", sequence_mask, REAL, between(0, 5),
        [*each(maxlen=(0, 3)), *only(dtype=("bool", "float32"))], result=always("int64"),
        differentiable=False, specials=specials.none),
]  # fmt: skip
