"""Whether a result is right, and how much error is allowed."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import naught

from .arrays import read_all
from .cases import generator, noting
from .dtypes import FLOATING, HALF, INEXACT, limits, rounded
from .operators import operator_of


def allowance(dtype, ulps, result, scale):
    """`ulps` epsilons of `scale`, which is the size of the terms that the result was formed from.

    The half types compute in float32, so they get its allowance and one rounding of their own.
    """
    if dtype not in INEXACT or ulps == 0:
        return 0.0
    eps, smallest_normal, _ = limits(dtype)
    if dtype in HALF:
        rounding = eps / 2 * np.maximum(np.abs(result), smallest_normal)
        return rounding + allowance("float32", ulps, result, scale)
    return ulps * eps * np.maximum(scale, smallest_normal)


def _equal(a, b):
    if np.iscomplexobj(a):
        return _equal(a.real, b.real) & _equal(a.imag, b.imag)
    return (a == b) | ((a != a) & (b != b))


def _wrong(actual, expected, allowed):
    wrong = ~_equal(actual.values, rounded(expected, actual.dtype))
    if actual.dtype in INEXACT and wrong.any():
        with np.errstate(all="ignore"):
            error = np.abs(actual.values - expected)
            wrong &= ~(np.isfinite(error) & (error <= allowed))
    return wrong


def _refute(wrong, actual, expected, operands=()):
    if not wrong.any():
        return
    lines = [f"{np.count_nonzero(wrong)} of {wrong.size} elements are wrong"]
    for index in map(tuple, np.argwhere(wrong)[:6].tolist()):
        given = "".join(f" {np.broadcast_to(x.values, wrong.shape)[index]}" for x in operands)
        lines.append(f"  {list(index)}{given}: {actual.values[index]}, not {expected[index]}")
    raise AssertionError("\n".join(lines))


def assert_layout(actual, shape, dtype):
    if (actual.shape, actual.dtype) != (shape, dtype):
        raise AssertionError(f"got {actual}, not {dtype}{list(shape)}")


def assert_close(actual, expected, allowed=0.0):
    """Compares two Arrays. NaN equals NaN."""
    assert_layout(actual, expected.shape, expected.dtype)
    _refute(_wrong(actual, expected.values, allowed), actual, expected.values)


def assert_near(actuals, expecteds, dtypes, ulps=0):
    """For two computed results: a few epsilons of the largest element, in the least precise dtype.

    A gradient is a chain of operators, each of which rounds, and its terms may cancel.
    """
    inexact = (dtype for dtype in dtypes if dtype in INEXACT)
    eps = max((limits(d).eps * (2 if d in HALF else max(ulps, 16)) for d in inexact), default=0)
    for position, (actual, expected) in enumerate(zip(actuals, expecteds, strict=True)):
        scale = np.abs(expected.values).max(initial=1, where=np.isfinite(expected.values))
        with noting(f"tensor {position}"):
            assert_close(actual, replace(expected, dtype=actual.dtype), eps * scale)


def assert_same_bits(actuals, expecteds):
    for actual, expected in zip(actuals, expecteds, strict=True):
        assert_close(actual, expected)
        if actual.values.tobytes() != expected.values.tobytes():
            raise AssertionError("the values are equal, but a zero or a NaN has other bits")


def sensitivities(case):
    """How far each output moves for a unit of relative error in the operands.

    The probes move the operands all up, all outward, and at random.
    """
    step = 2.0**-30
    rng = generator(case)
    probes = [np.abs, np.positive, *[lambda x: x * rng.choice((-1, 1), x.shape)] * 6]
    worst = [0.0] * len(case.expected)
    for probe in probes:
        moved = {i: x.values - step * probe(x.values * 1.0) for i, x in case.data.items()}
        for k, (a, b) in enumerate(zip(case.reference(moved), case.expected, strict=True)):
            worst[k] = np.maximum(worst[k], np.nan_to_num(np.abs(a * 1.0 - b) / step, posinf=0))
    return worst


def _misses(case, k, actual):
    """Where output `k` is further from the reference than its row allows."""
    row = case.row
    wanted = case.expected[k].real if actual.dtype in FLOATING else case.expected[k]

    def beyond(scale):
        return _wrong(actual, wanted, allowance(actual.dtype, row.ulps, wanted, scale))

    if actual.dtype not in INEXACT:
        return beyond(0)
    terms = case.evaluate(row.magnitude) if callable(row.magnitude) else row.magnitude
    scale = np.fmax(np.abs(wanted), terms[k] if isinstance(terms, tuple) else terms)
    wrong = beyond(scale)
    if row.conditioned:
        # The probes are costly, and most results pass without them.
        return beyond(scale + sensitivities(case)[k]) if wrong.any() else wrong
    if row.signed_zeros and actual.values.dtype == wanted.dtype == float:
        wrong |= (wanted == 0) & (np.signbit(actual.values) != np.signbit(wanted))
    return wrong


def check_outputs(case, outputs):
    """Holds tensors to the reference's outputs."""
    shown = case.arrays.values() if case.row.elementwise else ()
    for k, (actual, wanted) in enumerate(zip(read_all(outputs), case.expected, strict=True)):
        assert_layout(actual, wanted.shape, case.output_dtype(k))
        if case.row.determined:
            with np.errstate(all="ignore"):
                _refute(_misses(case, k, actual), actual, wanted, shown)


def check_refused(case, error, arguments=None, operator=None):
    """The call must raise `error`, with a message that starts with the operator's name."""
    own = operator_of(case.row)
    with pytest.raises(error, match=rf"^({own.key}|{own.__name__})_?: "):
        # A device reports a bad index only when a result is read.
        read_all(case.call(arguments, operator))
    # A call that is wrong in two ways may have left a bad index for the next wait.
    with suppress(IndexError):
        naught.device.synchronize()


def check(case, arguments=None):
    """The call must do what the reference does: give its outputs, or raise its error."""
    with noting(case):
        if case.error:
            check_refused(case, case.error, arguments)
        else:
            check_outputs(case, case.call(arguments))
