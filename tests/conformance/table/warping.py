import itertools

import numpy as np

from ..harness import specials
from ..harness.domains import ANY, PROBABILITY, Domain, argument
from ..harness.dtypes import FLOATING
from ..harness.row import Row, each


def affine_grid(theta, out_shape, align_corners=True):
    def centers(size):
        reach = 1 if align_corners and size > 1 else 1 - 1 / max(size, 1)
        return np.linspace(-reach, reach, size)

    axes = np.meshgrid(*map(centers, out_shape[2:]), indexing="ij")[::-1]
    return np.einsum("nij,j...->n...i", theta, np.stack([*axes, np.ones_like(axes[0])]))


def bilinear(x, coordinates):
    """x [N, C, ...] at pixel coordinates [N, ...], in a frame of zeros."""
    framed = np.moveaxis(np.pad(x, [(0, 0)] * 2 + [(1, 1)] * len(coordinates)), 1, -1)
    images = np.arange(len(x)).reshape(-1, *[1] * (coordinates[0].ndim - 1))
    total = 0
    for sides in itertools.product((0, 1), repeat=len(coordinates)):
        pixels = [np.floor(at) + side for at, side in zip(coordinates, sides, strict=True)]
        weight = np.prod(1 - np.abs(np.subtract(pixels, coordinates)), 0)
        inside = [
            np.clip(p, -1, n).astype(int) + 1 for p, n in zip(pixels, x.shape[2:], strict=True)
        ]
        total = total + framed[images, *inside] * weight[..., None]
    return np.moveaxis(total, -1, 1)


def grid_sample(x, grid, mode="bilinear", padding_mode="zeros", align_corners=True):
    if len(x) != len(grid):
        raise ValueError
    if padding_mode == "reflection":
        grid = np.abs((grid - 1) % 4 - 2) - 1
    coordinates = []
    for at, size in zip(np.moveaxis(grid, -1, 0)[::-1], x.shape[2:], strict=True):
        pixel = (at + 1) / 2 * (size - 1) if align_corners else ((at + 1) * size - 1) / 2
        pixel = pixel if padding_mode == "zeros" else np.clip(pixel, 0, size - 1)
        coordinates.append(np.rint(pixel) if mode == "nearest" else pixel)
    return bilinear(x, coordinates)


def deform_conv2d(x, offset, weight, bias=None, stride=1, padding=0, dilation=1,
                  deformable_groups=1, groups=1, mask=None):  # fmt: skip
    (count, channels), (filters, depth, *kernel) = x.shape[:2], weight.shape
    stride, padding, dilation = (np.broadcast_to(v, 2) for v in (stride, padding, dilation))
    room = x.shape[2:] + 2 * padding - dilation * (np.array(kernel) - 1) - 1
    windows = [max(n, 0) for n in room // stride + 1]
    taps = [count * deformable_groups, *kernel, *windows]
    if channels != depth * groups or list(offset.shape[2:]) != windows:
        raise ValueError
    if len(offset) != count or (bias is not None and len(bias) != filters):
        raise ValueError
    shifts = offset.reshape(*taps[:3], 2, *windows)
    _, *places = np.indices(taps, sparse=True)
    regular = [places[k] * dilation[k] + places[k + 2] * stride[k] - padding[k] for k in (0, 1)]
    coordinates = [shifts[:, :, :, k] + regular[k] for k in (0, 1)]
    columns = bilinear(x.reshape(taps[0], channels // deformable_groups, *x.shape[2:]), coordinates)
    if mask is not None:
        if mask.shape[::2] != offset.shape[::2] or mask.shape[3] != offset.shape[3]:
            raise ValueError
        columns = columns * mask.reshape(taps)[:, None]
    columns = columns.reshape(count, groups, depth, *taps[1:])
    weight = weight.reshape(groups, filters // groups, depth, *kernel)
    out = np.einsum("ngcijhw,gocij->ngohw", columns, weight).reshape(count, filters, *windows)
    return out if bias is None else out + bias[:, None, None]


def odd_steps(reach):
    """Odd multiples of 1 / 256: exact in float32, and not on a pixel, where there is a kink."""

    def draw(rng, shape, dtype, sizes):
        return (2 * rng.integers(-128 * reach, 128 * reach, shape) + 1) / 256

    return Domain(draw)


def warps(name, pattern, reference, domains, variants, **options):
    options = {"magnitude": 4, "specials": specials.none, "signed_zeros": False} | options
    return Row(name, pattern, reference, FLOATING, domains, variants, **options)


def deforms(pattern, domains, variants):
    def magnitude(x, offset, weight, bias=None, **keywords):
        return deform_conv2d(np.abs(x), offset, np.abs(weight), **keywords) + 4

    return warps("deform_conv2d", pattern, deform_conv2d, domains, variants, magnitude=magnitude,
                 ulps=16, reproducible=False, longest=257)  # fmt: skip


SAMPLINGS = [
    {"mode": mode, "padding_mode": padding, "align_corners": align}
    for mode in ("bilinear", "nearest")
    for padding in ("zeros", "border", "reflection")
    for align in (True, False)
]

ROWS = [
    warps("affine_grid", "a 2 3, b c", affine_grid, (ANY, argument(lambda a, b, c: [a, 2, b, c])),
          each(align_corners=[False])),
    warps("affine_grid", "a 3 4, b c", affine_grid,
          (ANY, argument(lambda a, b, c: [a, 1, b, 2, c])), each(align_corners=[False])),
    warps("grid_sample", "a d b 5, a c 3 2", grid_sample, (ANY, odd_steps(1.5)), SAMPLINGS,
          longest=4097),
    warps("grid_sample", "2 1 3 a, 2 1 b 2 | 1 3 a 6, 1 b 5 2", grid_sample, (ANY, odd_steps(6)),
          SAMPLINGS[2:6], longest=4097),
    warps("grid_sample", "2 a 3 b 4, 2 2 c 3 3", grid_sample, (ANY, odd_steps(1.5)),
          [SAMPLINGS[i] for i in (0, 3, 5, 7, 8)], longest=4097),
    deforms("a b d 4, a 12 d 3, c b 3 2", (ANY, odd_steps(2), ANY), [{"padding": [1, 0]}]),
    deforms("a 4*b 5 6, a 16 3 2, 2*c 2*b 2 2, bias=2*c, mask=a 8 3 2",
            (ANY, odd_steps(2), ANY, ANY, PROBABILITY),
            [{"stride": [1, 3], "dilation": 2, "groups": 2, "deformable_groups": 2}]),
]  # fmt: skip
