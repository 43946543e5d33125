"""What a row of the table can state."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

from .domains import ANY, Domain
from .dtypes import ALL, always, same
from .patterns import parse


@dataclass(frozen=True)
class Slope:
    """The gradient of the summed result at a kink or a pole, where differences cannot tell it."""

    at: Sequence  # The values of each operand.
    equals: Sequence  # The gradient of each.
    keywords: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Unlike:
    """A deliberate difference from Paddle, in these dtypes and in the cases that `when` picks."""

    reason: str
    dtypes: Sequence[str] = ALL
    when: Callable = lambda case: True
    gradient_only: bool = False

    def covers(self, case):
        return case.dtype in self.dtypes and self.when(case)


@dataclass(frozen=True)
class ByCall:
    """A `Row.result` that needs more than the operands' dtype."""

    dtypes: Callable  # From the Case to a dtype, or to a list with one for each output.


@dataclass(frozen=True, eq=False)
class Row:
    """An operator and what it must compute. One operator may have several rows."""

    # The operator's name, or its `key` where two have that name.
    name: str
    # The shapes of the operands: see `Pattern`.
    pattern: str
    # Takes the same arguments, without `dtype`, as bool, int64, float64 or complex128 arrays.
    reference: Callable
    # A dtype that none of an operator's rows has must be refused.
    dtypes: Sequence[str] = ALL
    # One for each operand, or one for all.
    domains: Domain | Sequence[Domain] = ANY
    # The keyword arguments of each call to make.
    variants: Sequence[dict] = ({},)

    _: KW_ONLY
    # The dtype under test is passed as `dtype=`, since no operand carries it.
    is_factory: bool = False
    # The result's dtype from the operands', unless the call has a `dtype`. A tuple has a rule for
    # each output, and its last serves the rest.
    result: Callable[[str], str] | tuple | ByCall = same
    # From the values of all the operands to others that suit each other.
    prepare: Callable | None = None
    # For outputs that are unique only up to sign or order: from them to ones that are unique, which
    # the other fields then describe. It gets arrays from the reference and tensors from a library.
    through: Callable | None = None
    # The positions of the operands that the operator changes, besides the target of one that
    # exists only in place. It gets copies of them.
    updates: Sequence[int] = ()
    # The operand that the in-place form writes, and whether it takes the result's shape and dtype.
    target: int = 0
    reshapes: bool = False
    # The error allowed, in units of the dtype's epsilon; 0 asks for the correctly rounded result.
    ulps: float = 4
    # Terms may cancel or pile up, so what `ulps` in the operands would cause is allowed as well.
    conditioned: bool = False
    # The size of the terms that the result is formed from, if `ulps` should count in that. A
    # function gets the reference's arguments, and may return a tuple, for each output.
    magnitude: float | Callable = 0
    # The operands are broadcast and each element is computed alone.
    elementwise: bool = False
    # Operands of different dtypes are promoted.
    promotes: bool = False
    # The positions of the operands that may be Python numbers.
    numbers: Sequence[int] = ()
    # Where the reference raises this, the operator must.
    raises: type[Exception] | tuple = ()
    # Chooses which of the special values to try: see `specials.py`.
    specials: Callable = lambda value: True
    # False where the sign of a zero result is not specified.
    signed_zeros: bool = True
    # False where a floating result has no derivative to check.
    differentiable: bool = True
    # The positions of floating outputs that are outside the graph.
    constant_outputs: Sequence[int] = ()
    slopes: Sequence[Slope] = ()
    # False where the result depends on how the operands lie in memory.
    any_layout: bool = True
    # A limit on sizes, for an operator whose cost grows faster than its operands.
    longest: float = math.inf
    # From the operands' shapes to the steps that the job takes, and to the numbers that it must
    # keep, up to a factor, where these outgrow the operands and results: see `bench/growth.py`.
    work: Callable = lambda *shapes: 1
    space: Callable = lambda *shapes: 1
    # False where a vendor's library does the work, and threads may change the bits.
    reproducible: bool = True
    # For these two the reference gives only the shape. A distribution takes the reference's
    # arguments and returns one of `scipy.stats`.
    distribution: Callable | None = None
    uninitialised: bool = False
    paddle: Sequence[Unlike] = ()

    @property
    def determined(self):
        return self.distribution is None and not self.uninitialised

    @property
    def has_sizes(self):
        return any(pattern.letters for pattern in parse(self.pattern))

    @property
    def main_dtype(self):
        """The one in which the costly checks run."""
        return next(d for d in ("float32", "int64", *self.dtypes) if d in self.dtypes)

    def domain(self, position):
        return self.domains if isinstance(self.domains, Domain) else self.domains[position]


def unary(name, reference, *fields, **options):
    """The row of an element-wise function of one tensor."""
    return Row(name, "a b | ()", reference, *fields, elementwise=True, **options)


PAIRS = "a b, a b | a 1, b | a, () | (), ()"


def binary(name, reference, *fields, **options):
    """The row of an element-wise function of two tensors or numbers."""
    options = {"elementwise": True, "promotes": True, "numbers": (0, 1)} | options
    return Row(name, PAIRS, reference, *fields, **options)


def factory(name, *fields, **options):
    """The row of an operator that makes a tensor from no other."""
    options = {"result": always("float32"), "ulps": 0} | options
    return Row(name, *fields, is_factory=True, **options)


def cubic(matrices, *others):
    """The `work` of factorising the first operand."""
    return math.prod(matrices) * min(matrices[-2:], default=1)


def only(**choices):
    """A variant for each value of each keyword."""
    return [{key: value} for key, values in choices.items() for value in values]


def each(**choices):
    """As `only`, after a variant with no keywords."""
    return [{}, *only(**choices)]
