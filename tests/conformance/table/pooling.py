import math

import numpy as np
from numpy import inf

from ..harness import specials
from ..harness.domains import ANY, DISTINCT, TIED, Domain
from ..harness.dtypes import ALL, FLOATING, always, same
from ..harness.row import Row, Unlike
from .convolution import (
    axes_of,
    each_axis,
    in_either_format,
    is_channels_last,
    of_magnitudes,
    smallest_inputs,
    taps_of,
)


def windows(x, kernel_size, stride, padding, ceil_mode):
    axes = axes_of(x.shape[2:], kernel_size, stride or kernel_size, padding, 1)
    return axes, [axis.count(ceil_mode) for axis in axes]


def sums(x, axes, counts):
    return sum(taps_of(x, axes, counts).values())


@in_either_format
def avg_pool(x, kernel_size, stride=None, padding=0, ceil_mode=False, exclusive=True,
             divisor_override=None):  # fmt: skip
    axes, counts = windows(x, kernel_size, stride, padding, ceil_mode)
    if exclusive:
        sizes = sums(np.ones(x.shape[2:]), axes, counts)
    else:
        padded = np.ones([axis.before + axis.size + axis.after for axis in axes])
        bare = axes_of(padded.shape, kernel_size, stride or kernel_size, 0, 1)
        sizes = np.maximum(sums(padded, bare, counts), 1)
    return sums(x, axes, counts) / (divisor_override or sizes)


def positions_in(x):
    return np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:])


@in_either_format
def max_pool(x, kernel_size, stride=None, padding=0, return_mask=False, ceil_mode=False):
    axes, counts = windows(x, kernel_size, stride, padding, ceil_mode)
    best = np.full((*x.shape[:2], *counts), -inf)
    mask = np.full(best.shape, -1)
    places = taps_of(positions_in(x), axes, counts, -1)
    for tap, value in taps_of(x, axes, counts, -inf).items():
        better = (places[tap] >= 0) & ((mask < 0) | ~(value <= best) & ~np.isnan(best))
        best, mask = np.where(better, value, best), np.where(better, places[tap], mask)
    return (best, mask) if return_mask else best


@in_either_format
def lp_pool(x, norm_type, kernel_size, stride=None, padding=0, ceil_mode=False):
    if math.isinf(norm_type):
        sign = np.sign(norm_type)
        return sign * max_pool(sign * x, kernel_size, stride, padding, ceil_mode=ceil_mode)
    total = sums(x**norm_type, *windows(x, kernel_size, stride, padding, ceil_mode))
    return total ** (1 / norm_type)


def output_sizes(x, output_size):
    wanted = each_axis(output_size, x.ndim - 2)
    return [own if size is None else size for own, size in zip(x.shape[2:], wanted, strict=True)]


def adaptive_slices(size, count):
    return [slice(i * size // count, math.ceil((i + 1) * size / count)) for i in range(count)]


@in_either_format
def adaptive_avg_pool(x, output_size):
    for axis, count in enumerate(output_sizes(x, output_size), 2):
        lines = np.moveaxis(x, axis, 0)
        means = np.zeros((count, *lines.shape[1:]))
        for i, where in enumerate(adaptive_slices(len(lines), count)):
            means[i] = np.ascontiguousarray(np.moveaxis(lines[where], 0, -1)).mean(-1)
        x = np.moveaxis(means, 0, axis)
    return x


def maxima(x, slices, return_mask):
    best = np.zeros((*x.shape[:2], *map(len, slices)))
    mask = np.zeros(best.shape, int)
    for at in np.ndindex(best.shape[2:]):
        where = (..., *(each[i] for each, i in zip(slices, at, strict=True)))
        places = positions_in(x)[where].ravel()
        elements = x[where].reshape(*x.shape[:2], places.size)
        best[..., *at], mask[..., *at] = elements.max(-1), places[elements.argmax(-1)]
    return (best, mask) if return_mask else best


def adaptive_max_pool(x, output_size, return_mask=False):
    return maxima(
        x, [*map(adaptive_slices, x.shape[2:], output_sizes(x, output_size))], return_mask
    )


def fractional_slices(size, count, kernel, u):
    if count - 1 + max(kernel, 1) > size:
        raise ValueError("no room")
    u = np.float32(u)
    step = np.float32(size - kernel) / np.float32(count - bool(kernel))
    if not kernel:
        u *= min((size // count + 2) / step - 1, (size + 1 - size // count) / step - (count - 1))
    starts = [int((i + u) * step) - int(u * step) for i in range(count + 1)]
    return [slice(starts[i], starts[i] + kernel if kernel else starts[i + 1]) for i in range(count)]


def fractional_max_pool(x, output_size, kernel_size=0, random_u=None, return_mask=False):
    settings = output_sizes(x, output_size), each_axis(kernel_size, x.ndim - 2)
    slices = [
        fractional_slices(*axis, random_u) for axis in zip(x.shape[2:], *settings, strict=True)
    ]
    return maxima(x, slices, return_mask)


def max_unpool(x, indices, kernel_size, stride=None, padding=0, data_format=None, output_size=None):
    if indices.shape != x.shape:
        raise ValueError("the shapes differ")
    if is_channels_last(data_format):
        first = [np.moveaxis(each, -1, 1) for each in (x, indices)]
        return np.moveaxis(max_unpool(*first, kernel_size, stride, padding), 1, -1)
    axes = axes_of(x.shape[2:], kernel_size, stride or kernel_size, padding, 1)
    sizes = output_size[-len(axes) :] if output_size else smallest_inputs(axes)
    planes = np.zeros((*x.shape[:2], math.prod(sizes)), x.dtype)
    flat = (*x.shape[:2], math.prod(x.shape[2:]))
    np.put_along_axis(planes, indices.reshape(flat), x.reshape(flat), 2)
    return planes.reshape(*x.shape[:2], *sizes)


def spread_positions(first_axis):
    """Distinct within each plane, and within the size of the pooled one."""

    def draw(rng, shape, dtype, sizes):
        spatial = shape[first_axis:][: len(shape) - 2]
        plane = rng.permutation(math.prod(spatial)).reshape(spatial)
        return np.broadcast_to(plane[..., None] if first_axis == 1 else plane, shape).copy()

    return Domain(draw, "int32", structured=True)


def passing(keyword):
    return lambda case: keyword in case.keywords


def is_uneven(case):
    padding = case.keywords.get("padding", 0)
    return isinstance(padding, str) or np.size(padding) > len(case.operands[0].shape) - 2


UNEVEN_MASK = Unlike(
    "with a mask, Paddle takes only one padding for each axis",
    when=lambda case: case.keywords.get("return_mask") and is_uneven(case),
)
UNEVEN_COUNT = Unlike(
    "Paddle counts the padding after an axis as if it were that before it",
    when=lambda case: case.keywords.get("exclusive") is False and is_uneven(case),
)
OVERRIDE = Unlike(
    "Paddle scales the mean of a cut window, and does not divide its sum",
    when=lambda case: {"divisor_override", "padding"} <= case.keywords.keys(),
)
NARROW_SHARE = Unlike("Paddle divides in float32", ["float64"], gradient_only=True)
NARROW_ROOT = Unlike("Paddle takes the root in float32", ["float64"])
SMALLEST = Unlike("Paddle gives 1", when=lambda case: case.keywords["norm_type"] == -inf)


def average(name, pattern, *variants):
    reference = adaptive_avg_pool if name.startswith("adaptive") else avg_pool
    return Row(name, pattern, reference, FLOATING, variants=variants, raises=ValueError,
               magnitude=of_magnitudes(reference), signed_zeros=False, specials=specials.moderate,
               longest=4097, paddle=[UNEVEN_COUNT, OVERRIDE, NARROW_SHARE])  # fmt: skip


def maximum(name, pattern, *variants, domain=DISTINCT, **options):
    kind = name.partition("_")[0]
    reference = {"max": max_pool, "adaptive": adaptive_max_pool, "fractional": fractional_max_pool}
    return Row(name, pattern, reference[kind], FLOATING, domain, variants, raises=ValueError,
               result=(same, always("int32")), ulps=0, signed_zeros=False, longest=4097,
               paddle=[UNEVEN_MASK], **options)  # fmt: skip


def power(name, pattern, *variants):
    return Row(name, pattern, lp_pool, FLOATING, POSITIVE_DISTINCT, variants, raises=ValueError,
               ulps=8, signed_zeros=False, specials=lambda v: v in (0, inf) or math.isnan(v),
               longest=4097, paddle=[NARROW_ROOT, SMALLEST])  # fmt: skip


def unpooling(name, pattern, *variants):
    first_axis = 1 if is_channels_last(variants[0].get("data_format")) else 2
    refused = [Unlike("Paddle takes only channels first", when=lambda case: first_axis == 1)]
    return Row(name, f"{pattern}, {pattern}", max_unpool, ALL, [ANY, spread_positions(first_axis)],
               variants, ulps=0, raises=ValueError, longest=4097, paddle=refused)  # fmt: skip


POSITIVE_DISTINCT = Domain(lambda *arguments: DISTINCT.draw(*arguments) / 2 + 2.5)
MASKED = {"return_mask": True}

ROWS = [
    average("avg_pool1d", "a b c+3", {"kernel_size": 2}, {"kernel_size": 3, "padding": "SAME"},
            {"kernel_size": 3, "stride": 2, "padding": 1, "exclusive": False, "ceil_mode": True}),
    average("avg_pool2d", "2 a b c",
            {"kernel_size": 2}, {"kernel_size": [3, 2], "stride": [2, 1], "padding": [1, 0, 0, 1]},
            {"kernel_size": 3, "stride": 1, "padding": [1, 2, 0, 1], "exclusive": False},
            {"kernel_size": 3, "ceil_mode": True}, {"kernel_size": 2, "divisor_override": 3},
            {"kernel_size": 3, "padding": 1, "divisor_override": 2}),
    average("avg_pool2d", "a 5 b c", {"kernel_size": 3, "stride": 2, "padding": 1,
                                      "data_format": "NHWC"}),
    average("avg_pool3d", "a 2 4 b c",
            {"kernel_size": 2, "divisor_override": 5},
            {"kernel_size": [2, 3, 2], "stride": [1, 2, 1], "padding": [0, 1, 1], "ceil_mode": True,
             "exclusive": False, "data_format": "NDHWC"}),
    average("adaptive_avg_pool1d", "a b c+1", {"output_size": 1}, {"output_size": 5}),
    average("adaptive_avg_pool2d", "2 a b c", {"output_size": 1}, {"output_size": [3, 5]},
            {"output_size": [None, 1]}, {"output_size": 2, "data_format": "NHWC"}),
    average("adaptive_avg_pool3d", "a 3 5 b c", {"output_size": [2, 3, None]},
            {"output_size": 2, "data_format": "NDHWC"}),

    maximum("max_pool1d", "a b c+3", {"kernel_size": 2},
            {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True} | MASKED),
    maximum("max_pool2d", "2 a b c", {"kernel_size": 2},
            {"kernel_size": 3, "stride": 2, "padding": 1} | MASKED,
            {"kernel_size": [3, 2], "stride": 1, "padding": "SAME"} | MASKED,
            {"kernel_size": 3, "padding": [0, 1, 1, 0], "ceil_mode": True},
            {"kernel_size": [2, 3], "stride": 2, "padding": 1, "data_format": "NHWC"}),
    maximum("max_pool2d", "a 2 b c", {"kernel_size": 3, "stride": 1, "padding": 1} | MASKED,
            domain=TIED, differentiable=False),
    maximum("max_pool3d", "a 2 4 b c", {"kernel_size": 2, "stride": 1, "padding": 1} | MASKED,
            {"kernel_size": 2, "ceil_mode": True, "data_format": "NDHWC"}),
    maximum("adaptive_max_pool1d", "a b c", {"output_size": 3} | MASKED, {"output_size": 1}),
    maximum("adaptive_max_pool2d", "a 2 b c", {"output_size": [3, 5]} | MASKED, {"output_size": 1}),
    maximum("adaptive_max_pool3d", "a 2 3 b c", {"output_size": [None, 3, 2]} | MASKED),
    maximum("fractional_max_pool2d", "a 2 b+3 3*c", {"output_size": 3, "random_u": 0.3} | MASKED,
            {"output_size": [2, 3], "kernel_size": 2, "random_u": 0.8}),
    maximum("fractional_max_pool3d", "a b 5 4 3*c", {"output_size": [3, None, 2], "random_u": 0.6},
            {"output_size": 2, "kernel_size": [2, 1, 2], "random_u": 0.4} | MASKED),

    power("lp_pool1d", "a b c+3", *({"norm_type": p, "kernel_size": 2} for p in (1, 3, inf, -inf)),
          {"norm_type": 2, "kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True,
           "data_format": "NLC"}),
    power("lp_pool2d", "2 a b c", {"norm_type": -1, "kernel_size": 2},
          {"norm_type": 1.5, "kernel_size": [2, 3], "stride": 2, "padding": [0, 1],
           "ceil_mode": True, "data_format": "NHWC"}),

    unpooling("max_unpool1d", "a b c", {"kernel_size": 2}),
    unpooling("max_unpool1d", "a b 4", {"kernel_size": 3, "stride": 2, "padding": 1,
                                        "data_format": "NCL", "output_size": [1, 1, 8]}),
    unpooling("max_unpool2d", "a b c 3", {"kernel_size": 2, "data_format": "NHWC"}),
    unpooling("max_unpool2d", "a b 2 3", {"kernel_size": [2, 3]},
              {"kernel_size": 3, "stride": 2, "padding": 1, "output_size": [4, 5]}),
    unpooling("max_unpool3d", "a b 2 3 2", {"kernel_size": 3, "stride": 2, "padding": [1, 0, 1],
                                            "data_format": "NCDHW", "output_size": [4, 7, 3]}),
]  # fmt: skip
