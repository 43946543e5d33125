"""An operator is the same as a function, as a method, in place and with `out=`."""

import inspect

import pytest

import naught

from .harness import patterns
from .harness.arrays import Array, listed, read_all
from .harness.cases import noting, valid_cases
from .harness.dtypes import category
from .harness.gradients import (
    assert_gradients_near,
    differentiable_cases,
    gradients,
    has_gradients,
    seeds_for,
)
from .harness.operators import in_place_operator_of, operator_of, public_forms
from .harness.verdicts import assert_close, assert_same_bits, check_outputs
from .table import ROWS_OF, for_each_dtype

DTYPES = ("int32", "float32", "complex64")


def small_or_empty(pattern):
    return patterns.small(pattern) + patterns.empty(pattern)[-1:]


@for_each_dtype(DTYPES)
def test_public_forms(row, dtype):
    for form, operator in public_forms(operator_of(row), naught):
        assert operator, f"the {form} is missing"
        # Any other is a wrapper in Python.
        if operator is not operator_of(row):
            for case in valid_cases(row, dtype, small_or_empty):
                with noting(f"{case} as a {form}"):
                    check_outputs(case, case.call(operator=operator))


def takes_out(row, dtype):
    return "out" in inspect.signature(operator_of(row)).parameters and not row.through


@for_each_dtype(["float32"], takes_out)
def test_out(row, dtype):
    for case in valid_cases(row, dtype, small_or_empty):
        if isinstance(case.run(case.arguments()), naught.Tensor):
            out = naught.empty(list(case.expected[0].shape), case.result_dtype)
            with noting(case):
                assert case.call(out=out)[0] is out
                check_outputs(case, [out])


def has_in_place_form(row, dtype):
    # With rows of its own, as `uniform_` has, it is another operator.
    return in_place_operator_of(row) and operator_of(row).key + "_" not in ROWS_OF


def misfit(case):
    """The errors that fit a result which cannot be stored in the target."""
    target = case.operands[case.row.target]
    reasons = {
        TypeError: category(case.result_dtype) > category(target.dtype),
        ValueError: case.expected[0].shape != target.shape,
    }
    return tuple(error for error, applies in reasons.items() if applies and not case.row.reshapes)


def check_in_place(case, operator):
    arguments = case.arguments()
    target, before = arguments[case.row.target], case.operands[case.row.target]
    alias = target.detach()
    if errors := misfit(case):
        with pytest.raises(errors, match=rf"^{operator.__name__}?: "):
            case.apply(operator, arguments, case.keywords)
        assert_same_bits(read_all([target]), [before])
        return
    naught.seed(1)
    assert case.apply(operator, arguments, case.keywords) is target
    naught.seed(1)
    [result] = read_all(listed(case.run(case.arguments())))
    if case.row.reshapes:
        assert_close(Array.read(target), result)
    else:
        for tensor in (target, alias):
            assert_close(Array.read(tensor), Array.of(result.values, before.dtype))


@for_each_dtype(DTYPES, has_in_place_form)
def test_in_place(row, dtype):
    forms = dict(public_forms(in_place_operator_of(row), naught))
    assert all(forms.values()), f"a form is missing from {forms}"
    for case in valid_cases(row, dtype, small_or_empty):
        for operator in set(forms.values()):
            with noting(f"{case} in place"):
                check_in_place(case, operator)


@for_each_dtype(["float32"], lambda *pair: has_in_place_form(*pair) and has_gradients(*pair))
def test_gradients_in_place(row, dtype):
    def on_a_copy(*arguments, **keywords):
        copies = (x.clone() if i == row.target else x for i, x in enumerate(arguments))
        return in_place_operator_of(row)(*copies, **keywords)

    for case in differentiable_cases(row, dtype, small_or_empty):
        if case.result_dtype == dtype and not misfit(case):
            seeds = seeds_for(case)
            with noting(case):
                actual = gradients(case, seeds, operator=on_a_copy)
                assert_gradients_near(case, actual, gradients(case, seeds))
