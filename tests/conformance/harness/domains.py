"""Where the operands of a row come from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .dtypes import BOOL, COMPLEX, INEXACT, INTEGRAL


@dataclass(frozen=True)
class Domain:
    # (rng, shape, dtype, the sizes by letter) -> the operand's values
    draw: Callable
    # Set for masks and indices, which do not follow the dtype under test.
    dtype: str | None = None
    is_tensor: bool = True
    # False for an operand that follows the dtype under test but gets no gradient.
    differentiable: bool = True
    # The elements depend on each other, so no check may change or repeat some of them.
    structured: bool = False
    # Turns any direction into one along which a finite difference stays in the domain.
    tangent: Callable = lambda direction: direction


def between(low, high):
    """Uniform in [low, high], with imaginary parts in [-1, 1]. Integers may have to flank it."""

    def draw(rng, shape, dtype, sizes):
        if dtype in INTEGRAL:
            least = max(math.ceil(low), 0) if dtype in (*BOOL, "uint8") else math.ceil(low)
            return rng.integers(*sorted((least, math.floor(high))), shape, endpoint=True)
        values = rng.uniform(low, high, shape)
        return values + 1j * rng.uniform(-1, 1, shape) if dtype in COMPLEX else values

    return Domain(draw)


def among(*choices):
    return Domain(lambda rng, shape, dtype, sizes: rng.choice(choices, shape))


def scaled(domain, factor):
    return Domain(lambda *arguments: domain.draw(*arguments) * factor)


def either_sign(domain):
    def draw(rng, shape, dtype, sizes):
        return domain.draw(rng, shape, dtype, sizes) * rng.choice((-1, 1), shape)

    return Domain(draw)


def mostly(common, rare):
    """`rare` in about two places however large the tensor is, so that each one matters."""

    def draw(rng, shape, dtype, sizes):
        return np.where(rng.random(shape) * (math.prod(shape) + 2) < 2, rare, common)

    return Domain(draw)


def with_zeros(domain):
    def draw(rng, shape, dtype, sizes):
        return np.where(rng.random(shape) < 0.25, 0, domain.draw(rng, shape, dtype, sizes))

    return Domain(draw)


def indices(letter, dtype="int64", from_end=False):
    """Positions along the axis named `letter`; 0, which is out of range, if it is empty."""

    def draw(rng, shape, _, sizes):
        return rng.integers(-sizes[letter] if from_end else 0, max(sizes[letter], 1), shape)

    return Domain(draw, dtype)


def distinct_indices(letter, dtype="int64"):
    """As `indices`, with none twice along the last axis, unless that is the longer."""

    def draw(rng, shape, _, sizes):
        count = max(sizes[letter], 1)
        order = rng.random((*shape[:-1], max((count, *shape[-1:])))).argsort(-1) % count
        return order[..., : shape[-1]] if shape else order[0]

    return Domain(draw, dtype, structured=True)


def constant(domain):
    return replace(domain, differentiable=False)


def prepared(function, domain, **options):
    """What `function` makes of the values from `domain`."""

    def draw(*arguments):
        return function(domain.draw(*arguments))

    return replace(domain, draw=draw, structured=True, **options)


def ascending(domain):
    return prepared(lambda x: np.sort(x) if np.ndim(x) else x, domain)


def argument(value):
    """Not a tensor: `value`, or what it returns for the sizes, which it takes by keyword."""

    def draw(rng, shape, dtype, sizes):
        return value(**sizes) if callable(value) else value

    return Domain(draw, is_tensor=False)


def hermitian(x):
    return (x + x.conj().mT) / 2


def _dominant(x):
    """Singular values from about 1 to 3 at any size."""
    return x / (2 * math.sqrt(max(*x.shape[-2:], 1))) + 2 * np.eye(*x.shape[-2:])


def _boxes(x):
    return np.concatenate([x[..., :2], x[..., :2] + x[..., 2:]], -1)


def _distinct(rng, shape, dtype, sizes):
    count = math.prod(shape)
    ranks = rng.permutation(count).reshape(shape) - count // 2
    return ranks * (8 / (count + 1)) if dtype in INEXACT else ranks


def _factors(rng, shape, dtype, sizes):
    if dtype in INTEGRAL:
        return rng.choice((-3, -1, 1, 3), shape)
    logarithms = between(-1, 1).draw(rng, shape, dtype, sizes) * 3 / math.sqrt(math.prod(shape) + 9)
    return np.exp(logarithms) * rng.choice((-1, 1), shape)


ANY = between(-4, 4)
UNIT = between(-0.95, 0.95)
POSITIVE = between(0.2, 4)
NONZERO = either_sign(between(0.5, 4))
PROBABILITY = between(0.02, 0.98)
# Few values, so that many elements are equal.
TIED = among(-1, 0, 1, 2)
# Evenly spaced, so that a finite difference does not change their order.
DISTINCT = Domain(_distinct)
# Their product stays in range however many there are; integers are odd, so it never wraps to 0.
FACTORS = Domain(_factors)

# Matrices, in the last two axes.
HERMITIAN = prepared(hermitian, ANY, tangent=hermitian)
WELL_CONDITIONED = prepared(_dominant, UNIT)
POSITIVE_DEFINITE = prepared(hermitian, WELL_CONDITIONED, tangent=hermitian)
# x1, y1, x2, y2 in the last axis, within [1, 16].
BOXES = prepared(_boxes, between(1, 8))

MASK = Domain(among(False, True).draw, "bool")
NOTHING = Domain(among(False).draw, "bool")

# Not tensors: the operand's shape as a list, and its only size as an int.
SHAPE = Domain(lambda rng, shape, dtype, sizes: list(shape), is_tensor=False)
SIZE = Domain(lambda rng, shape, dtype, sizes: shape[0], is_tensor=False)
