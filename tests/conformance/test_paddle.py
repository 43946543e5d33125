"""Where Paddle answers a call on non-empty input, we give the same answer, or the row says why not.

This is the only module of the folder that needs Paddle.
"""

import paddle
import pytest

from .harness.arrays import read_all
from .harness.cases import noting, valid_cases
from .harness.gradients import assert_gradients_near, gradients, seeds_for
from .harness.operators import counterpart
from .harness.verdicts import assert_layout, assert_near
from .table import for_each_row

# Paddle's CPU kernels for the half types are few, and round at each step.
DTYPES = ("bool", "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128")
REFUSALS = (TypeError, ValueError, RuntimeError, NotImplementedError, AssertionError, OSError)


def unless_refused(ask):
    try:
        return ask()
    except REFUSALS:
        return None


def compare(case, with_gradients):
    """Whether Paddle had an answer to compare with."""
    operator = counterpart(case.row, paddle)
    assert operator, "Paddle has no such operator, which the row must say"
    theirs = unless_refused(lambda: read_all(case.call(case.arguments(paddle), operator)))
    if theirs is None:
        return False
    for ours, expected in zip(read_all(case.call()), theirs, strict=True):
        assert_layout(ours, expected.shape, expected.dtype)
        if case.row.determined:
            assert_near([ours], [expected], [ours.dtype], case.row.ulps)
    if with_gradients and case.differentiable and case.in_graph(case.expected):
        seeds = seeds_for(case)
        expected = unless_refused(lambda: gradients(case, seeds, paddle, operator=operator))
        if expected is not None:
            assert_gradients_near(case, gradients(case, seeds), expected)
    return True


def comparable_cases(row):
    """Each case whose values should agree, and whether its gradients should too."""
    for dtype in (dtype for dtype in DTYPES if dtype in row.dtypes):
        for case in valid_cases(row, dtype):
            differences = [unlike for unlike in row.paddle if unlike.covers(case)]
            has_elements = all(out.size for out in case.expected)
            if has_elements and all(unlike.gradient_only for unlike in differences):
                yield case, not differences


@pytest.mark.filterwarnings("ignore::UserWarning:paddle")
@for_each_row()
def test_same_as_paddle(row):
    answered = []
    for case, with_gradients in comparable_cases(row):
        with noting(case):
            answered.append(compare(case, with_gradients))
    assert any(answered) or not answered, "Paddle refuses every call of this row, which must say so"
