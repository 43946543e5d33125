"""Shape patterns, and the sizes to try in them."""

import bisect
import itertools
import math
import re
from functools import cache


def _split(text):
    """At the commas that are outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts] if text else []


@cache
def _compiled(axis):
    return compile(axis, "<pattern>", "eval")


class Pattern:
    """The shapes of one call's operands, such as "a b, [b, b], weight=b+1".

    Commas part operands and spaces part axes, and `()` is a 0-D operand. An axis is a number, a
    letter, or an expression of them without spaces, such as `2*a` or `min(a,b)`, which counts as 0
    if it is negative. Square brackets pass several operands as one list, and `name=` passes an
    argument by keyword. An empty pattern leaves every argument to the variants.
    """

    def __init__(self, text):
        self.operands = []  # The axes of each, lists flattened.
        self._arguments = []  # The keyword of each, and which operands it takes.
        for argument in _split(text):
            keyword, _, shapes = argument.rpartition("=")
            first = len(self.operands)
            self.operands += [part.replace("()", "").split() for part in _split(shapes.strip("[]"))]
            taken = slice(first, len(self.operands)) if shapes.startswith("[") else first
            self._arguments.append((keyword, taken))
        axes = " ".join(itertools.chain(*self.operands))
        self.letters = sorted(set(re.findall(r"\b[a-z]\b", axes)))

    def shapes(self, sizes):
        def size(axis):
            return max(eval(_compiled(axis), {}, sizes), 0)

        return [tuple(map(size, axes)) for axes in self.operands]

    def arrange(self, operands):
        """The positional and the keyword arguments that hold these operands."""
        positional = [operands[taken] for keyword, taken in self._arguments if not keyword]
        return positional, {keyword: operands[at] for keyword, at in self._arguments if keyword}


@cache
def parse(text):
    """The alternatives in `text`, which "|" parts."""
    return [Pattern(alternative.strip()) for alternative in text.split("|")]


# Each function below lists assignments of sizes to the letters of a pattern.


def small(pattern):
    """All different, so that a swap of axes shows."""
    return [dict(zip(pattern.letters, (3, 4, 2, 5, 6, 7, 8, 9), strict=False))]


def vectorised(pattern):
    """Long enough to fill the widest vector and leave a tail."""
    return [sizes | dict.fromkeys(pattern.letters[-1:], 67) for sizes in small(pattern)]


def degenerate(pattern):
    """Every way to set some sizes to 0, or to 1; and with up to three sizes, to a mixture."""
    [usual] = small(pattern)
    choices = list(itertools.product(*((0, 1, size) for size in usual.values())))[:-1]
    kept = (choice for choice in choices if len(choice) <= 3 or not {0, 1} <= {*choice})
    return [dict(zip(usual, choice, strict=True)) for choice in kept]


def empty(pattern):
    return [sizes for sizes in degenerate(pattern) if 0 in sizes.values()]


def single(pattern):
    return [sizes for sizes in degenerate(pattern) if 0 not in sizes.values()]


def grown(pattern, sizes, letters, elements, longest=math.inf):
    """`sizes` with `letters` odd and long, but no operand nor their product over `elements`."""

    def at(half):
        return sizes | {letter: 2 * (half + i) + 1 for i, letter in enumerate(letters)}

    def extent(half):
        return max(map(math.prod, [at(half).values(), *pattern.shapes(at(half))]))

    halves = range(1, int(min(elements, longest)) // 2 + 1)
    return at(max(bisect.bisect_right(halves, elements, key=extent), 1))


def large(elements, longest=math.inf):
    """About so many elements: along each axis in turn, then spread over all."""

    def assignments(pattern):
        letters = pattern.letters
        choices = [[letter] for letter in letters] + [letters] * (len(letters) > 1)
        short = dict.fromkeys(letters, 3)
        return [grown(pattern, short, choice, elements, longest) for choice in choices]

    return assignments
