import math
from dataclasses import dataclass

import numpy as np

from ..harness import specials
from ..harness.domains import ANY, argument
from ..harness.dtypes import ALL, FLOATING, INEXACT
from ..harness.row import Row, Unlike


def each_axis(value, rank):
    return [value] * rank if np.ndim(value) == 0 else list(value)


def is_channels_last(data_format):
    return data_format is not None and data_format.endswith("C")


def in_either_format(reference):
    """From a reference that has the channels first."""

    def wrapped(x, *arguments, data_format=None, **keywords):
        if not is_channels_last(data_format):
            return reference(x, *arguments, **keywords)
        if np.ndim(keywords.get("padding")) == 2:
            batch, *spatial, channels = keywords["padding"]
            keywords["padding"] = [batch, channels, *spatial]
        found = reference(np.moveaxis(x, -1, 1), *arguments, **keywords)
        if isinstance(found, tuple):
            return tuple(np.moveaxis(each, 1, -1) for each in found)
        return np.moveaxis(found, 1, -1)

    return wrapped


@dataclass
class Axis:
    size: int
    kernel: int
    stride: int
    dilation: int
    before: int = 0
    after: int = 0

    @property
    def extent(self):
        return self.dilation * (self.kernel - 1) + 1

    def count(self, ceil_mode=False):
        steps = (self.before + self.size + self.after - self.extent) / self.stride
        if steps < 0 and self.size == 0:
            return 0
        if steps <= -1:
            raise ValueError("the window does not fit")
        return (math.ceil if ceil_mode else math.trunc)(steps) + 1

    def tap(self, k, count):
        """Where tap k of each window lies in the padded axis."""
        start = k * self.dilation
        return slice(start, start + count * self.stride, self.stride)

    def margins(self, count):
        return self.before, max(count * self.stride + self.extent, 0)


def axes_of(sizes, kernel, stride, padding, dilation):
    rank = len(sizes)
    settings = (each_axis(value, rank) for value in (kernel, stride, dilation))
    axes = [Axis(*values) for values in zip(sizes, *settings, strict=True)]
    for i, axis in enumerate(axes):
        if not isinstance(padding, str):
            pairs = np.reshape(each_axis(padding, rank), (-1, 2 if np.size(padding) > rank else 1))
            axis.before, axis.after = pairs[-rank:][i, [0, -1]].tolist()
        elif padding.upper() == "SAME":
            reach = (math.ceil(axis.size / axis.stride) - 1) * axis.stride + axis.extent
            total = max(reach - axis.size, 0)
            axis.before, axis.after = total // 2, total - total // 2
    return axes


def tap_slices(axes, counts):
    for tap in np.ndindex(*(axis.kernel for axis in axes)):
        yield tap, (..., *map(Axis.tap, axes, tap, counts))


def taps_of(x, axes, counts, fill=0):
    """For each tap of the kernel, its element in every window."""
    margins = [(0, 0)] * (x.ndim - len(axes)) + list(map(Axis.margins, axes, counts))
    padded = np.pad(x, margins, constant_values=fill)
    return {tap: padded[where] for tap, where in tap_slices(axes, counts)}


def overlaid(term, leading, sizes, axes, counts, dtype=float):
    """The reverse: images in which `term(tap)` is added at each tap of every window."""
    margins = list(map(Axis.margins, axes, counts))
    images = np.pad(np.zeros((*leading, *sizes), dtype), [(0, 0), (0, 0), *margins])
    for tap, where in tap_slices(axes, counts):
        images[where] += term(tap)
    return images[..., *(slice(a.before, a.before + n) for a, n in zip(axes, sizes, strict=True))]


def mixed(x, matrices, groups):
    """The channels of each group of x times its matrix, of [groups, out, in]."""
    batch, channels, *sizes = x.shape
    if channels != groups * matrices.shape[2]:
        raise ValueError("the channels do not match")
    product = matrices @ x.reshape(batch, groups, channels // groups, math.prod(sizes))
    return product.reshape(batch, groups * matrices.shape[1], *sizes)


def by_group(weight, groups):
    return weight.reshape(groups, len(weight) // groups, *weight.shape[1:])


def biased(images, bias):
    return (
        images if bias is None else images + bias.reshape(images.shape[1], *[1] * (images.ndim - 2))
    )


@in_either_format
def conv(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    axes = axes_of(x.shape[2:], weight.shape[2:], stride, padding, dilation)
    counts = [axis.count() for axis in axes]
    total = np.zeros((len(x), len(weight), *counts))
    for tap, elements in taps_of(x, axes, counts).items():
        total += mixed(elements, by_group(weight[..., *tap], groups), groups)
    return biased(total, bias)


def smallest_inputs(axes, extra=0):
    sizes = []
    for axis, more in zip(axes, each_axis(extra, len(axes)), strict=True):
        size = (axis.size - 1) * axis.stride + axis.extent - axis.before - axis.after + more
        if size < 0 < axis.size:
            raise ValueError("the padding leaves less than nothing")
        sizes.append(max(size, 0))
    return sizes


@in_either_format
def conv_transpose(x, weight, bias=None, stride=1, padding=0, output_padding=0, dilation=1,
                   groups=1, output_size=None):  # fmt: skip
    axes = axes_of(x.shape[2:], weight.shape[2:], stride, padding, dilation)
    sizes = output_size or smallest_inputs(axes, output_padding)

    def term(tap):
        return mixed(x, by_group(weight[..., *tap], groups).mT, groups)

    leading = (len(x), groups * weight.shape[1])
    return biased(overlaid(term, leading, sizes, axes, x.shape[2:]), bias)


def patch_axes(sizes, kernel_sizes, strides, paddings, dilations):
    if np.size(paddings) == 4:
        top, left, bottom, right = paddings
        paddings = [top, bottom, left, right]
    axes = axes_of(sizes, kernel_sizes, strides, paddings, dilations)
    return axes, [axis.count() for axis in axes]


def unfold(x, kernel_sizes, strides=1, paddings=0, dilations=1):
    axes, counts = patch_axes(x.shape[2:], kernel_sizes, strides, paddings, dilations)
    taps = list(taps_of(x, axes, counts).values())
    return np.stack(taps, 2).reshape(len(x), x.shape[1] * len(taps), math.prod(counts))


def fold(x, output_sizes, kernel_sizes, strides=1, paddings=0, dilations=1):
    sizes = each_axis(output_sizes, 2)
    axes, counts = patch_axes(sizes, kernel_sizes, strides, paddings, dilations)
    kernel = [axis.kernel for axis in axes]
    patches = x.reshape(len(x), x.shape[1] // math.prod(kernel), *kernel, *counts)
    return overlaid(
        lambda tap: patches[:, :, *tap], patches.shape[:2], sizes, axes, counts, x.dtype
    )


def of_magnitudes(reference):
    def magnitude(*operands, **keywords):
        return reference(
            *(abs(x) if isinstance(x, np.ndarray) else x for x in operands), **keywords
        )

    return magnitude


def is_same_and_dilated(case):
    return case.keywords.get("padding") == "SAME" and "dilation" in case.keywords


SAME_DILATED = Unlike("Paddle drops the dilation", when=is_same_and_dilated)


def finite(value):
    """A library may skip the padding, or multiply it by an infinite weight. And a float32 sum that
    holds float16's largest number may round to either side of its overflow."""
    return specials.moderate(value) and abs(value) <= 1e4


def convolution(name, pattern, *variants, **options):
    reference = conv_transpose if name.endswith("transpose") else conv
    options = {"specials": finite, "longest": 301} | options
    return Row(name, pattern, reference, FLOATING, variants=variants or [{}], ulps=16,
               magnitude=of_magnitudes(reference), signed_zeros=False, reproducible=False,
               raises=ValueError, paddle=[SAME_DILATED], **options)  # fmt: skip


ROWS = [
    convolution("conv1d", "a b c+3, 2 b 3, 2 | 2 2 b, c 2 a", specials=specials.moderate,
                promotes=True, longest=71),
    convolution("conv1d", "a c 2*b, 4 b 2, 4",
                {"stride": 2, "padding": [2, 1], "dilation": 2, "groups": 2, "data_format": "NLC"}),
    convolution("conv2d", "2 a b c, 5 a 3 2, 5",
                {"padding": 1}, {"padding": "same", "stride": [2, 3]},
                {"padding": "SAME", "dilation": 2}, {"padding": [0, 2, 3, 1], "dilation": [1, 2]},
                {"padding": [[0, 0], [0, 0], [1, 0], [0, 2]], "stride": 2}, {"padding": "VALID"}),
    convolution("conv2d", "a 6 5 3*b, 3*c b 3 3, 3*c",
                {"groups": 3, "data_format": "NHWC", "padding": [[0, 0], [1, 2], [0, 1], [0, 0]]},
                longest=41),
    convolution("conv2d", "a b 1 c, 3 b 1 1, 3 | a b 2 3, c b 1 1", longest=71),
    convolution("conv2d", "2 a 3 b, c b 1 1, c", {"data_format": "NHWC"}, longest=71),
    convolution("conv2d", "a 4 b c, 4 1 3 3", {"groups": 4, "padding": [1, 2]}),
    convolution("conv3d", "a b 4 3 c, 2 b 2 3 1, 2",
                {"stride": [2, 1, 2], "padding": [1, 0, 0, 2, 1, 1], "dilation": [2, 1, 1]}),
    convolution("conv3d", "a 3 b 4 4, 6 2 2 2 2",
                {"groups": 2, "padding": 1, "data_format": "NDHWC"}),

    convolution("conv1d_transpose", "a b c, b 2 3, 2",
                {}, {"stride": 3, "padding": [1, 0], "output_padding": 2, "dilation": 2},
                promotes=True),
    convolution("conv1d_transpose", "a 4 2*b, 2*b c 3",
                {"stride": 2, "groups": 2, "output_size": [10], "data_format": "NLC"}, longest=41),
    convolution("conv2d_transpose", "2 a b c, a 3 3 2, 3",
                {"padding": [1, 0]}, {"stride": 2, "padding": "SAME"},
                {"stride": [3, 2], "output_padding": [2, 1], "dilation": [1, 2]}),
    convolution("conv2d_transpose", "a 3 4 2*b, 2*b c 2 2, 2*c",
                {"stride": 2, "groups": 2, "output_size": [7, 8], "data_format": "NHWC"},
                longest=41),
    convolution("conv3d_transpose", "a b 2 3 c, b 2 2 3 1, 2",
                {"stride": 2, "padding": [1, 1, 0], "output_padding": 1, "dilation": [2, 1, 1]}),
    convolution("conv3d_transpose", "a 2 2 3 4, 4 b 2 2 2",
                {"stride": 2, "groups": 2, "output_size": [5, 4, 7], "data_format": "NDHWC"},
                longest=41),

    Row("unfold_patches", "2 a b c", unfold, ALL, ulps=0, raises=ValueError, longest=301, variants=[
        {"kernel_sizes": 2}, {"kernel_sizes": 1}, {"kernel_sizes": 3, "paddings": [1, 2]},
        {"kernel_sizes": [3, 2], "strides": [2, 1], "paddings": [1, 2, 0, 3], "dilations": 2}]),
    Row("fold", "a 4*b 3*c, ()", fold, INEXACT, [ANY, argument(lambda a, b, c: [4, c + 1])],
        [{"kernel_sizes": 2}], magnitude=16, signed_zeros=False, raises=ValueError,
        specials=specials.moderate),
    Row("fold", "a 6*b 18", fold, INEXACT, magnitude=16, signed_zeros=False,
        specials=specials.moderate, variants=[
        {"output_sizes": [6, 3], "kernel_sizes": [3, 2], "strides": [2, 1],
         "paddings": [1, 2, 0, 3], "dilations": [1, 2]},
        {"output_sizes": [5, 6], "kernel_sizes": [3, 2], "strides": [2, 1], "paddings": 1,
         "dilations": [1, 2]}]),
]  # fmt: skip
