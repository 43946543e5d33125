import numpy as np
from scipy import stats

from ..harness.domains import ANY, among
from ..harness.dtypes import FLOATING
from ..harness.row import Row, each


def dropout(x, p=0.5, training=True, mode="upscale_in_train", **_):
    if training:
        return np.zeros_like(x) if p == 1 else x
    return x * (1 - p) if mode == "downscale_in_infer" else x


def of_threes(x, p=0.5, mode="upscale_in_train"):
    kept = 3 / (1 - p) if mode == "upscale_in_train" else 3
    return stats.rv_discrete(values=([0, round(kept)], [p, 1 - p]))()


def certain(name, pattern, *variants, **options):
    """The calls whose result is not random. The others are in tests/python/test_dropout.py."""
    variants = [{"training": False}, {"p": 0.0}, {"p": 1.0}, *variants]
    return Row(name, pattern, dropout, FLOATING, ANY, variants, signed_zeros=False, **options)


ROWS = [
    certain("dropout", "a b c", {"p": 0.25, "training": False, "mode": "downscale_in_infer"},
            {"p": 1.0, "axis": [0, 2]}, {"p": 0.0, "inplace": True}),
    Row("dropout", "a b | ()", dropout, FLOATING, among(3),
        each(p=[0.25], mode=["downscale_in_infer"]), distribution=of_threes),
    certain("dropout2d", "a b c 2", {"p": 1.0, "data_format": "NHWC"}),
    certain("dropout3d", "a b c 2 1", {"p": 1.0, "data_format": "NDHWC"}),
    certain("alpha_dropout", "a b | ()"),
    certain("feature_alpha_dropout", "a b c | a b"),
]  # fmt: skip
