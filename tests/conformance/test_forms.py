"""An operator is the same as a function, as a method, in place and with `out=`."""

import inspect

import naught
import naught.nn.functional as F

from .harness import patterns
from .harness.arrays import Array, read_all
from .harness.cases import OPERATORS, noting, valid_cases
from .harness.dtypes import category
from .harness.gradients import differentiable_cases, gradients, seeds_for
from .harness.verdicts import (
    assert_close,
    assert_near,
    assert_same_bits,
    check_outputs,
    check_refused,
)
from .table import for_each_dtype, having

DTYPES = ("int32", "float32", "complex64")


def small_or_empty(pattern):
    return patterns.small(pattern) + patterns.empty(pattern)[-1:]


def public_forms(name):
    """The operator as a user reaches it, for each form in its record."""
    for form in OPERATORS[name].forms:
        if form == "method":
            yield form, lambda x, *rest, **keywords: getattr(x, name)(*rest, **keywords)
        elif form != "factory":
            yield form, getattr({"function": naught, "functional": F}[form], name)


@for_each_dtype(DTYPES)
def test_public_forms(row, dtype):
    for case in valid_cases(row, dtype, small_or_empty):
        for form, operator in public_forms(row.name):
            with noting(f"{case} as a {form}"):
                check_outputs(case, case.call(operator=operator))


def takes_out(row, dtype):
    return "out" in inspect.signature(OPERATORS[row.name]).parameters


@for_each_dtype(["float32"], takes_out)
def test_out(row, dtype):
    for case in valid_cases(row, dtype, small_or_empty):
        out = naught.empty(list(case.expected[0].shape), case.result_dtype)
        with noting(case):
            assert case.call(out=out)[0] is out
            check_outputs(case, [out])


def has_in_place_form(row, dtype):
    return row.name + "_" in OPERATORS


def misfit(case):
    """The errors that fit a result which cannot be stored in the first operand."""
    target = case.operands[0]
    reasons = {
        TypeError: category(case.result_dtype) > category(target.dtype),
        ValueError: case.expected[0].shape != target.shape,
    }
    return tuple(error for error, applies in reasons.items() if applies)


@for_each_dtype(DTYPES, has_in_place_form)
def test_in_place(row, dtype):
    for case in valid_cases(row, dtype, small_or_empty):
        for form, operator in public_forms(row.name + "_"):
            arguments = case.arguments()
            target = arguments[0]
            alias = target.detach()
            with noting(f"{case} in place as a {form}"):
                if errors := misfit(case):
                    check_refused(case, errors, arguments, operator)
                    assert_same_bits(read_all([target]), case.operands[:1])
                else:
                    assert case.call(arguments, operator)[0] is target
                    [result] = read_all(case.call())
                    for tensor in (target, alias):
                        assert_close(Array.read(tensor), Array.of(result.values, dtype))


def differentiable_in_place(row, dtype):
    if has_in_place_form(row, dtype):
        for case in differentiable_cases(row, dtype, small_or_empty):
            if case.result_dtype == dtype and not misfit(case):
                yield case


@for_each_dtype(["float32"], having(differentiable_in_place))
def test_gradients_in_place(row, dtype):
    def on_a_copy(x, *rest, **keywords):
        return OPERATORS[row.name + "_"](x.clone(), *rest, **keywords)

    for case in differentiable_in_place(row, dtype):
        seeds = seeds_for(case)
        with noting(case):
            actual = gradients(case, seeds, operator=on_a_copy)
            assert_near(actual, gradients(case, seeds), [dtype])
