"""Shape patterns, and the sizes to try in them."""

import itertools
import math
import re
from functools import cache


class Pattern:
    """The shapes of one call's operands, such as "a b, b".

    Commas part operands and spaces part axes. An axis is a letter, a number or a product such as
    `2*a`, and `()` is a 0-D operand. Brackets around the whole pass the operands as one list.
    An empty pattern leaves every argument to the keywords.
    """

    def __init__(self, text):
        self.is_list = text.startswith("[")
        parts = text.strip("[]").split(",") if text else []
        self.operands = [part.replace("()", "").split() for part in parts]
        self.letters = sorted(set(re.findall("[a-z]", text)))

    def shapes(self, sizes):
        def size(axis):
            return math.prod(sizes[f] if f in sizes else int(f) for f in axis.split("*"))

        return [tuple(map(size, axes)) for axes in self.operands]


@cache
def parse(text):
    """The alternatives in `text`, which "|" parts."""
    return [Pattern(alternative.strip()) for alternative in text.split("|")]


# Each function below lists assignments of sizes to the letters of a pattern.


def small(pattern):
    """All different, so that a swap of axes shows."""
    return [dict(zip(pattern.letters, (3, 4, 2, 5, 6, 7), strict=False))]


def vectorised(pattern):
    """Long enough to fill the widest vector and leave a tail."""
    return [sizes | dict.fromkeys(pattern.letters[-1:], 67) for sizes in small(pattern)]


def degenerate(pattern):
    """Every way to set some sizes to 0 and some to 1."""
    [usual] = small(pattern)
    choices = itertools.product(*((0, 1, size) for size in usual.values()))
    return [dict(zip(usual, choice, strict=True)) for choice in choices][:-1]


def empty(pattern):
    return [sizes for sizes in degenerate(pattern) if 0 in sizes.values()]


def single(pattern):
    return [sizes for sizes in degenerate(pattern) if 0 not in sizes.values()]


def large(elements, longest=math.inf):
    """About so many elements: along each axis in turn, then spread over all. The sizes are odd."""

    def odd(size):
        return int(min(size, longest)) | 1

    def assignments(pattern):
        letters = pattern.letters
        long = [
            dict.fromkeys(letters, 3) | {letter: odd(elements / 3 ** (len(letters) - 1))}
            for letter in letters
        ]
        if len(letters) < 2:
            return long
        side = odd(elements ** (1 / len(letters)))
        return [*long, {letter: side + 2 * i for i, letter in enumerate(letters)}]

    return assignments
