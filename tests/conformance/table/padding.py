import numpy as np

from ..harness.row import each, only
from .manipulation import moves

NUMPY_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(x, pad, mode="constant", value=0, data_format=None, pad_from_left_axis=True):
    pairs = list(zip(pad[::2], pad[1::2], strict=True))
    if not (mode == "constant" and len(pairs) == x.ndim and pad_from_left_axis):
        last = [(0, 0)] if data_format and data_format.endswith("C") else []
        pairs = [(0, 0)] * (x.ndim - len(pairs) - len(last)) + pairs[::-1] + last
    for size, pair in zip(x.shape, pairs, strict=True):
        if min(pair) < -size or size + sum(pair) < 0:
            raise ValueError
        if mode == "reflect" and max(pair) >= max(size, 1):
            raise ValueError
    widths = np.maximum(pairs, 0)
    if mode == "constant":
        out = np.pad(x, widths, constant_values=value)
    else:
        out = np.pad(x, widths, NUMPY_MODES[mode])
    cuts = zip(np.maximum(np.negative(pairs), 0), out.shape, strict=True)
    return out[tuple(slice(front, size - back) for (front, back), size in cuts)]


def zeropad2d(x, padding, data_format="NCHW"):
    return pad(x, padding, data_format=data_format)


def pads(pattern, *calls, modes=("constant", *NUMPY_MODES)):
    variants = [call | {"mode": mode} for call in calls for mode in modes]
    return moves("pad", pattern, pad, variants, raises=ValueError)


ROWS = [
    pads("a b", *only(pad=([1, 0, 2, 3], [2, 1])), {"pad": [0, 1, 2, 0], "value": 1},
         {"pad": [1, 0, 2, 3], "pad_from_left_axis": False}, modes=["constant"]),
    pads("2 a b", *only(pad=([2, 3], [-1, 2])), {"pad": [1, 2], "data_format": "NLC"}),
    pads("2 a b", {"pad": [9, 5]}, modes=["replicate", "circular"]),
    pads("1 c a b", {"pad": [1, 2, 2, 0]}, {"pad": [1, 1, 0, 1], "data_format": "NHWC"}),
    pads("a 1 2 3 b", {"pad": [1, 2, 2, 1, 1, 1]}),
    moves("zeropad2d", "a 2 b c", zeropad2d,
          [{"padding": [1, 0, 2, 3]} | layout for layout in each(data_format=["NHWC"])]),
]  # fmt: skip
