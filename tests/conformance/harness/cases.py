"""A case is one call of a row's operator, with its operands drawn."""

import warnings
import zlib
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import naught

from .. import options
from . import patterns
from .arrays import Array, listed
from .dtypes import INEXACT, INTEGRAL, real_part, rounded
from .operators import operator_of
from .row import ByCall, Row


def generator(*key):
    """Random numbers that depend on the key alone, not on which tests ran before."""
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


@contextmanager
def noting(context):
    """Says in a failure which of a test's many calls it came from."""
    try:
        yield
    except BaseException as error:
        error.add_note(f"in {context}")
        raise


@dataclass(frozen=True)
class Case:
    row: Row
    dtype: str
    pattern: patterns.Pattern
    sizes: dict
    operands: list  # Arrays, and plain arguments such as shapes.
    keywords: dict

    def __repr__(self):
        keywords = [f"{key}={value!r}" for key, value in self.keywords.items()]
        return f"{self.row.name}({', '.join([*map(repr, self.operands), *keywords])})"

    @cached_property
    def arrays(self):
        """The operands that are tensors, by position."""
        return {i: x for i, x in enumerate(self.operands) if isinstance(x, Array)}

    @cached_property
    def data(self):
        """Those of them that follow the dtype under test."""
        return {i: x for i, x in self.arrays.items() if self.row.domain(i).dtype is None}

    @cached_property
    def variables(self):
        """Those of the data that have gradients."""
        return {i: x for i, x in self.data.items() if self.row.domain(i).differentiable}

    @cached_property
    def _output_dtypes(self):
        result = self.row.result
        if isinstance(result, ByCall):
            return listed(result.dtypes(self))
        if isinstance(result, tuple):
            return [rule(self.dtype) for rule in result]
        return [self.keywords.get("dtype") or result(self.dtype)]

    def output_dtype(self, position):
        return self._output_dtypes[min(position, len(self._output_dtypes) - 1)]

    @property
    def result_dtype(self):
        return self.output_dtype(0)

    def in_graph(self, outputs):
        """Those of the outputs that have gradients, by position."""
        return {
            k: out
            for k, out in enumerate(outputs)
            if self.output_dtype(k) in INEXACT and k not in self.row.constant_outputs
        }

    @property
    def differentiable(self):
        inexact = self.dtype in INEXACT and any(d in INEXACT for d in self._output_dtypes)
        return inexact and self.row.differentiable and self.row.determined and bool(self.variables)

    def with_operands(self, changes):
        return replace(self, operands=[changes.get(i, x) for i, x in enumerate(self.operands)])

    def with_values(self, changes):
        """Other values for some operands, rounded to their dtypes."""
        return self.with_operands(
            {i: Array.of(values, self.operands[i].dtype) for i, values in changes.items()}
        )

    def apply(self, function, arguments, keywords):
        positional, named = self.pattern.arrange(arguments)
        return function(*positional, **named, **keywords)

    def comparable(self, outputs):
        return listed(self.row.through(*outputs)) if self.row.through else outputs

    def evaluate(self, function, changes=None):
        """Calls a function of NumPy arrays, such as the reference, with some operands changed."""
        arguments = list(self.operands)
        for i, x in self.arrays.items():
            arguments[i] = x.values
            if x.dtype in INTEGRAL and self.result_dtype in INEXACT and i in self.data:
                arguments[i] = rounded(x.values, real_part(self.result_dtype))
        for i, values in (changes or {}).items():
            arguments[i] = values
        keywords = {key: value for key, value in self.keywords.items() if key != "dtype"}
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return self.apply(function, arguments, keywords)

    def reference(self, changes=None):
        outputs = listed(self.evaluate(self.row.reference, changes))
        return [np.asarray(out) for out in self.comparable([np.asarray(out) for out in outputs])]

    @cached_property
    def expected(self):
        return self.reference()

    @cached_property
    def error(self):
        """The type of exception that this call must raise, if any."""
        try:
            _ = self.expected
        except self.row.raises:
            return self.row.raises
        return None

    def arguments(self, library=naught, load=None):
        """The operands as fresh tensors; `load` makes each from its Array."""
        load = load or (lambda array: array.tensor(library))
        return [load(x) if isinstance(x, Array) else x for x in self.operands]

    def run(self, arguments, operator=None, **keywords):
        """What the operator returns. Every check reaches the library through here."""
        own = operator_of(self.row)
        written = {*self.row.updates, *[self.row.target] * own.key.endswith("_")}
        arguments = [x.clone() if i in written else x for i, x in enumerate(arguments)]
        return self.apply(operator or own, arguments, self.keywords | keywords)

    def call(self, arguments=None, operator=None, **keywords):
        """The outputs to compare with the reference's, as a list."""
        arguments = self.arguments() if arguments is None else arguments
        return self.comparable(listed(self.run(arguments, operator, **keywords)))


def draw(row, dtype, pattern, sizes, shapes=None):
    """A case for each variant, all with the same operands."""
    shapes = shapes or pattern.shapes(sizes)
    rng = generator(row.name, shapes)
    operands = []
    for position, shape in enumerate(shapes):
        domain = row.domain(position)
        own_dtype = domain.dtype or dtype
        value = domain.draw(rng, shape, own_dtype, sizes)
        operands.append(Array.of(value, own_dtype) if domain.is_tensor else value)
    case = Case(row, dtype, pattern, sizes, operands, {})
    if row.prepare:
        values = row.prepare(*(x.values if isinstance(x, Array) else x for x in operands))
        case = case.with_values({i: values[i] for i in case.arrays})
    given = {"dtype": dtype} if row.is_factory else {}
    return [replace(case, keywords=given | keywords) for keywords in row.variants]


def cases(row, dtype, sizing=patterns.small):
    """Every variant of every pattern of the row, at the sizes that `sizing` lists."""
    for pattern in patterns.parse(row.pattern):
        for sizes in sizing(pattern):
            yield from draw(row, dtype, pattern, sizes)


def sampled_cases(row, dtype, sizing=patterns.small):
    """As `cases`, with each size and each variant at least once, but not every pair of them."""
    if options.exhaustive:
        yield from cases(row, dtype, sizing)
        return
    shapes = [(p, sizes) for p in patterns.parse(row.pattern) for sizes in sizing(p)]
    variants = generator(row.name, dtype).permutation(len(row.variants))
    for i, (pattern, sizes) in enumerate(shapes):
        drawn = draw(row, dtype, pattern, sizes)
        yield from (drawn[k] for k in variants[i % len(variants) :: len(shapes)])


def valid_cases(row, dtype, sizing=patterns.small, source=cases):
    return (case for case in source(row, dtype, sizing) if case.error is None)
