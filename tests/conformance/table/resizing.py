import numpy as np

from ..harness import specials
from ..harness.domains import between
from ..harness.dtypes import ALL, FLOATING, INTEGER
from ..harness.row import Row, Unlike
from .convolution import each_axis, in_either_format
from .pooling import adaptive_avg_pool


def cubic(distance, a):
    d = abs(distance).astype(np.longdouble)
    near, far = (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d**3 - 5 * d**2 + 8 * d - 4)
    return np.where(d < 1, near, np.where(d < 2, far, 0)).astype(float)


def filtered(lines, centres, mode, stretch, antialias):
    """The last axis, sampled at `centres`."""
    reach = int(2 * stretch) + 1
    places = np.floor(centres).astype(int)[:, None] + np.arange(-reach, reach + 1)
    distances = (places - centres[:, None]) / stretch
    if mode == "bicubic":
        weights = cubic(distances, -0.5 if antialias else -0.75)
    else:
        weights = np.maximum(1 - abs(distances), 0)
    inside = places.clip(0, lines.shape[-1] - 1)
    if antialias:
        weights = weights * (places == inside)
        weights /= weights.sum(1, keepdims=True)
    return (lines[..., inside] * weights).sum(-1)


@in_either_format
def interpolate(x, size=None, scale_factor=None, mode="nearest", align_corners=False, align_mode=0,
                recompute_scale_factor=None, antialias=False):  # fmt: skip
    old = x.shape[2:]
    factors = each_axis(scale_factor, len(old))
    new = size or [int(n * factor) for n, factor in zip(old, factors, strict=True)]
    if any(n == 0 < m for n, m in zip(old, new, strict=True)):
        raise ValueError("nothing to interpolate")
    if mode == "area":
        return adaptive_avg_pool(x, new)
    for axis, (n, m, factor) in enumerate(zip(old, new, factors, strict=True), 2):
        if align_corners:
            step = (n - 1) / (m - 1) if m > 1 else 0
        elif size or recompute_scale_factor or list(old) == new:
            step = n / max(m, 1)
        else:
            step = 1 / factor
        if mode == "nearest":
            places = (np.arange(m, dtype="float32") * np.float32(step)).astype(int)
            x = x.take(np.minimum(places, n - 1), axis)
            continue
        offset = 0 if align_corners or (align_mode and mode != "bicubic") else 0.5
        centres = (np.arange(m) + offset) * step - offset
        stretch = max(step, 1) if antialias else 1
        x = np.moveaxis(
            filtered(np.moveaxis(x, axis, -1), centres, mode, stretch, antialias), -1, axis
        )
    return x


def interpolate_integers(x, **keywords):
    return np.rint(interpolate(x, **keywords)).astype(int)


@in_either_format
def pixel_shuffle(x, upscale_factor):
    (n, c, h, w), r = x.shape, upscale_factor
    result = np.zeros((n, c // r**2, h * r, w * r), x.dtype)
    for i, j in np.ndindex(r, r):
        result[..., i::r, j::r] = x[:, i * r + j :: r * r]
    return result


@in_either_format
def pixel_unshuffle(x, downscale_factor):
    (n, c, h, w), r = x.shape, downscale_factor
    result = np.zeros((n, c * r**2, h // r, w // r), x.dtype)
    for i, j in np.ndindex(r, r):
        result[:, i * r + j :: r * r] = x[..., i::r, j::r]
    return result


@in_either_format
def channel_shuffle(x, groups):
    return x[:, np.arange(x.shape[1]).reshape(groups, x.shape[1] // groups).T.ravel()]


@in_either_format
def temporal_shift(x, seg_num, shift_ratio=0.25):
    clips = x.reshape(len(x) // seg_num, seg_num, *x.shape[1:])
    first, second = int(x.shape[1] * shift_ratio), int(2 * x.shape[1] * shift_ratio)
    result = np.zeros_like(clips)
    result[:, 1:, :first] = clips[:, :-1, :first]
    result[:, :-1, first:second] = clips[:, 1:, first:second]
    result[:, :, second:] = clips[:, :, second:]
    return result.reshape(x.shape)


NARROW_WEIGHTS = Unlike("Paddle's weights are float32", ["float64"])
AREA = Unlike(
    "Paddle ignores data_format",
    when=lambda case: case.keywords["mode"] == "area" and "data_format" in case.keywords,
)


def resizing(pattern, *variants, name="interpolate"):
    return Row(name, pattern, interpolate, FLOATING, variants=variants, magnitude=8,
               signed_zeros=False, specials=specials.none, raises=ValueError, longest=1025,
               paddle=[NARROW_WEIGHTS, AREA])  # fmt: skip


def moving(name, pattern, reference, *variants, **options):
    return Row(name, pattern, reference, ALL, variants=variants, ulps=0, **options)


LAST = {"data_format": "NHWC"}

ROWS = [
    Row("interpolate", "2 a b c", interpolate, (*INTEGER, *FLOATING), ulps=0, raises=ValueError,
        longest=1025, variants=[{"scale_factor": 2}, {"size": [3, 7]}, {"scale_factor": 1},
                                {"scale_factor": [1.7, 0.6]} | LAST]),
    Row("interpolate", "a 2 3 b c", interpolate, ("bool", "complex64", "complex128", "float32"),
        variants=[{"size": [4, 2, 5]}], ulps=0, raises=ValueError, longest=1025),
    # Quarters are exact, so halves round the same way.
    Row("interpolate", "a 2 b c", interpolate_integers, INTEGER, between(0, 100), ulps=0,
        variants=[{"scale_factor": 2, "mode": "bilinear"}], specials=specials.none, longest=1025,
        paddle=[Unlike("Paddle truncates")]),
    resizing("a b c", {"size": [7], "mode": "linear"}, {"size": [3], "mode": "area"},
             {"scale_factor": 1.6, "mode": "linear", "align_mode": 1, "data_format": "NWC"}),
    resizing("2 a b c", {"scale_factor": 2, "mode": "bilinear"},
             {"size": [3, 7], "mode": "bilinear", "align_corners": True},
             {"scale_factor": [0.7, 2.6], "mode": "bilinear", "recompute_scale_factor": True},
             {"size": [2, 5], "mode": "bilinear", "antialias": True},
             {"scale_factor": [1.4, 2.6], "mode": "bicubic", "align_mode": 1},
             {"size": [5, 3], "mode": "bicubic", "align_corners": True} | LAST,
             {"size": [3, 2], "mode": "bicubic", "antialias": True},
             {"size": [2, 3], "mode": "area"} | LAST),
    resizing("a 2 3 b c", {"size": [4, 3, 5], "mode": "trilinear"},
             {"scale_factor": 1.5, "mode": "trilinear", "data_format": "NDHWC"}),
    resizing("2 a b c", {"size": [3, 7], "mode": "bilinear", "align_corners": True} | LAST,
             {"scale_factor": 2, "mode": "bilinear", "align_mode": 1}, name="upsample"),
    Row("upsample", "a 2 b c", interpolate, ALL, ulps=0, variants=[{"scale_factor": 3}],
        longest=71),

    moving("pixel_shuffle", "a 4*b 3 c", pixel_shuffle, {"upscale_factor": 2}),
    moving("pixel_shuffle", "a b 2 9*c", pixel_shuffle, {"upscale_factor": 3} | LAST),
    moving("pixel_unshuffle", "a 2*b 4 2*c", pixel_unshuffle, {"downscale_factor": 2},
           {"downscale_factor": 2} | LAST),
    moving("channel_shuffle", "a 3*b 2 3*c", channel_shuffle, {"groups": 3}, {"groups": 3} | LAST),
    moving("temporal_shift", "3*a 2*b 2 3*c", temporal_shift, {"seg_num": 3},
           {"seg_num": 1, "shift_ratio": 0.375} | LAST),
]  # fmt: skip
