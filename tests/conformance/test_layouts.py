"""Strided and broadcast operands give what contiguous ones do."""

from functools import partial

from .harness import layouts, patterns
from .harness.cases import cases, noting
from .harness.gradients import (
    assert_gradients_near,
    differentiable_cases,
    gradients,
    has_gradients,
    seeds_for,
)
from .harness.verdicts import check
from .table import for_each_dtype

# What to do to the values first, and how to lay them out.
LAYOUTS = {
    "transposed": (None, layouts.transposed),
    "sliced": (None, layouts.sliced),
    "cropped": (None, layouts.cropped),
    "backwards": (None, layouts.backwards),
    "first axis broadcast": (partial(layouts.repeated, axis=0), layouts.expanded),
    "last axis broadcast": (partial(layouts.repeated, axis=-1), layouts.expanded),
}


def laid_out(row, dtype, source=cases):
    for plain in source(row, dtype, patterns.vectorised):
        for name, (prepare, load) in LAYOUTS.items():
            if row.any_layout and any(x.shape for x in plain.arrays.values()):
                free = (i for i in plain.arrays if not (row.prepare or row.domain(i).structured))
                changes = {i: prepare(plain.operands[i]) for i in free if prepare}
                yield name, plain.with_operands(changes) if changes else plain, prepare, load


differentiable_laid_out = partial(laid_out, source=differentiable_cases)


def has_operands(row, dtype):
    return row.has_sizes and not row.is_factory


# One dtype of each width, since that is all that an address depends on.
@for_each_dtype(("bool", "float16", "float32", "int64", "complex128"), has_operands)
def test_strided_operands(row, dtype):
    for name, case, _, load in laid_out(row, dtype):
        strided = case.arguments(load=load)
        with noting(f"{name} operands"):
            check(case, strided)
        if len(case.arrays) > 1:
            with noting(f"a {name} first operand"):
                check(case, strided[:1] + case.arguments()[1:])


@for_each_dtype(["float32"], has_gradients)
def test_gradients_of_strided_operands_and_seeds(row, dtype):
    for name, case, prepare, load in differentiable_laid_out(row, dtype):
        seeds = [prepare(seed) if prepare else seed for seed in seeds_for(case)]
        with noting(f"{case}, {name}"):
            assert_gradients_near(case, gradients(case, seeds, load=load), gradients(case, seeds))
