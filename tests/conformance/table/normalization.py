import numpy as np
from numpy import inf

from ..harness import specials
from ..harness.domains import ANY, NONZERO, POSITIVE, SHAPE, argument, between, constant
from ..harness.dtypes import FLOATING
from ..harness.row import Row, Slope, Unlike, each
from .embedding_loss import ROUNDS_EXPONENT, norm


def standardized(x, axes, epsilon, centres=True):
    gaps = x - x.mean(axes, keepdims=True) if centres else x
    return gaps / np.sqrt((gaps**2).mean(axes, keepdims=True) + epsilon)


def term_sizes(x, axes, epsilon):
    """What the rounding of the mean is relative to: in a group of close values, far above 1."""
    return abs(x).mean(axes, keepdims=True) / np.sqrt(x.var(axes, keepdims=True) + epsilon) + 0 * x


def affine(x, shape, weight, bias):
    scaled = x if weight is None else x * weight.reshape(shape)
    return scaled if bias is None else scaled + bias.reshape(shape)


def layer_norm(x, shape, weight=None, bias=None, epsilon=1e-5, unit=standardized):
    if x.shape[x.ndim - len(shape) :] != tuple(shape):
        raise ValueError
    return affine(unit(x, tuple(range(-len(shape), 0)), epsilon), shape, weight, bias)


def over_channels(function):
    """`function` gets x as [samples, channels, the rest]."""

    def reference(x, *operands, data_format="NCHW", **options):
        axis = 1 if data_format[1] == "C" else -1
        first = np.moveaxis(x, axis, 1)
        flat = first.reshape(*first.shape[:2], np.prod(first.shape[2:], dtype=int))
        return np.moveaxis(function(flat, *operands, **options).reshape(first.shape), 1, axis)

    return reference


def by_statistics(x, own_axes, mean, var, weight, bias, epsilon, unit):
    column = (x.shape[1], 1)
    given = [each.reshape(column) for each in (mean, var) if each is not None]
    if own_axes:
        return affine(unit(x, own_axes, epsilon), column, weight, bias)
    return affine((x - given[0]) / np.sqrt(given[1] + epsilon), column, weight, bias)


@over_channels
def batch_norm(x, mean, var, weight=None, bias=None, training=False, momentum=0.9, epsilon=1e-5,
               use_global_stats=None, unit=standardized):  # fmt: skip
    own = training if use_global_stats is None else not use_global_stats
    return by_statistics(x, own and (0, 2), mean, var, weight, bias, epsilon, unit)


@over_channels
def instance_norm(x, running_mean=None, running_var=None, weight=None, bias=None,
                  use_input_stats=True, momentum=0.9, eps=1e-5, unit=standardized):  # fmt: skip
    axes = use_input_stats and (2,)
    return by_statistics(x, axes, running_mean, running_var, weight, bias, eps, unit)


@over_channels
def group_norm(x, groups, epsilon=1e-5, weight=None, bias=None, unit=standardized):
    samples, channels, rest = x.shape
    grouped = unit(x.reshape(samples, groups, channels // groups * rest), 2, epsilon)
    return affine(grouped.reshape(x.shape), (channels, 1), weight, bias)


@over_channels
def local_response_norm(x, size, alpha=1e-4, beta=0.75, k=1.0):
    padded = np.pad(x**2, [(0, 0), (size // 2, (size - 1) // 2), (0, 0)])
    total = sum(padded[:, i : i + x.shape[1]] for i in range(size))
    return x / (k + alpha * total / size) ** beta


def normalize(x, p=2, axis=1, epsilon=1e-12):
    return x / np.maximum(norm(x, p, axis, True), epsilon)


def row(name, pattern, reference, domains, variants, **options):
    def terms(*operands, **keywords):
        return 1 + abs(reference(*operands, **keywords, unit=term_sizes))

    options = {"conditioned": True, "magnitude": terms, "specials": specials.none} | options
    return Row(name, pattern, reference, FLOATING, domains, variants, **options)


# Wide enough that a group of two values keeps its digits.
EPSILON = {"epsilon": 0.25}
TRAINING = {"training": True}
LAST = {"data_format": "NLC"}
RUNNING = (ANY, constant(ANY), constant(POSITIVE), ANY, ANY)
ROUNDS_EPSILON = Unlike("Paddle rounds the default epsilon to float32", ["float64"],
                        lambda case: not case.keywords.keys() & {"epsilon", "eps"})  # fmt: skip
OWN_STATISTICS = Unlike(
    "Outside training, Paddle's gradient takes the statistics for constants",
    when=lambda case: "training" not in case.keywords,
    gradient_only=True,
)
LONE_BIAS = Unlike("Paddle gives a bias without a weight no gradient", gradient_only=True,
                   when=lambda case: len(case.operands) == 4)  # fmt: skip
TWO_AXES = Unlike("Paddle's gradient is wrong", when=lambda case: len(case.operands[0].shape) == 2,
                  gradient_only=True)  # fmt: skip

ROWS = [
    row("layer_norm", "a b, b, b, b | a b c, b c, b*c | a b, b, bias=b | a, a", layer_norm,
        (ANY, SHAPE, ANY, ANY), [{}, EPSILON], paddle=[ROUNDS_EPSILON]),
    row("layer_norm", "a b, b", layer_norm, (between(990, 1000), SHAPE), [EPSILON],
        differentiable=False, paddle=[Unlike("Paddle's variance loses digits far from 0")]),
    row("batch_norm", "a b c, b, b, b, b | a b, b, b, bias=b", batch_norm, RUNNING,
        [TRAINING, TRAINING | EPSILON | {"momentum": 0.5}, EPSILON | {"use_global_stats": False}],
        updates=(1, 2), paddle=[ROUNDS_EPSILON, OWN_STATISTICS, LONE_BIAS]),
    row("batch_norm", "a b c, c, c, c, c", batch_norm, RUNNING, [TRAINING | LAST | EPSILON],
        updates=(1, 2)),
    row("batch_norm", "a b c, b, b, b, b | a b, b, b", batch_norm, (ANY, ANY, POSITIVE, ANY, ANY),
        [{}, EPSILON | TRAINING | {"use_global_stats": True}], paddle=[ROUNDS_EPSILON]),
    row("instance_norm", "a b c, weight=b, bias=b | a b 2 c", instance_norm, ANY,
        [{}, {"eps": 0.25, "momentum": 0.5}], paddle=[ROUNDS_EPSILON]),
    row("instance_norm", "a b c, c, c, c, c", instance_norm, RUNNING,
        [LAST, LAST | {"use_input_stats": False}], updates=(1, 2),
        paddle=[Unlike("Paddle ignores the format and the running statistics")]),
    row("group_norm", "a 2*b c, (), weight=2*b, bias=2*b | a 2*b, ()", group_norm,
        (ANY, argument(2), ANY, ANY), [{}, EPSILON], paddle=[ROUNDS_EPSILON, TWO_AXES]),
    row("group_norm", "a b 2*c, (), weight=2*c", group_norm, (ANY, argument(2), ANY),
        [LAST | EPSILON]),
    row("local_response_norm", "a b c", local_response_norm, ANY,
        [{"size": 3}, {"size": 4, "alpha": 0.5, "beta": 0.25, "k": 2.0},
         {"size": 9, "alpha": 0.5} | LAST], magnitude=0,
        paddle=[Unlike("Paddle rounds alpha and 1 / size to float32", ["float64"],
                       lambda case: case.keywords["size"] != 4)]),
    row("normalize", "a b c", normalize, NONZERO,
        each(p=[1.0, 3.0, inf], axis=[0, -1], epsilon=[6.0]), magnitude=0,
        slopes=[Slope([[[0, 0]]], [[[2, 2]]], {"epsilon": 0.5})],
        paddle=[ROUNDS_EXPONENT, Unlike("Paddle adds epsilon to the norm", gradient_only=True)]),
]  # fmt: skip
