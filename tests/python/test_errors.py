"""Bad input raises an exception that names the operator and the values, and changes nothing."""

import numpy as np
import pytest
from support import check, raises, run_python

import naught
import naught.nn.functional as F

HUGE = 2**48  # More bytes than any address space holds.


def ones(*shape, dtype="float32"):
    return naught.ones(list(shape), dtype)


def ids(*values):
    return naught.to_tensor(list(values), "int64")


def check_error(error, operator, arguments, fragments):
    """Calls the operator, and checks its exception and that its arguments are as they were."""
    tensors = [(x, x.numpy()) for x in arguments if isinstance(x, naught.Tensor)]
    with raises(error) as caught:
        operator(*arguments)
    message = str(caught.value)
    assert message.startswith(f"{operator.__name__}: "), message
    assert all(fragment in message for fragment in fragments), message
    for tensor, before in tensors:
        np.testing.assert_array_equal(tensor.numpy(), before, strict=True)


def cases(*rows):
    """Each row is an operator, a function that makes its arguments, and parts of the message."""
    parameters = [pytest.param(*row[:2], row[2:], id=row[0].__name__) for row in rows]
    return pytest.mark.parametrize(("operator", "arguments", "fragments"), parameters)


@pytest.mark.parametrize("batch", [0, 2])
@cases(
    (naught.add, lambda n: (ones(n, 3), ones(4)), "[{n}, 3]", "[4]"),
    (naught.add, lambda n: (ones(n), ones(5)), "[{n}]", "[5]"),
    (naught.add_, lambda n: (ones(1, 3), ones(n, 3)), "[1, 3]", "[{n}, 3]"),
    (naught.where, lambda n: (ones(n, 3) > 0, ones(4), 0), "[{n}, 3]", "[4]"),
    (naught.matmul, lambda n: (ones(n, 3), ones(4, 2)), "[{n}, 3]", "[4, 2]"),
    (naught.matmul, lambda n: (ones(n, 1, 3), ones(5, 3, 1)), "[{n}", "[5"),
    (naught.matmul, lambda n: (ones(), ones(n)), "[]"),
    (F.linear, lambda n: (ones(n, 3), ones(4, 2)), "[{n}, 3]", "[4, 2]"),
    (F.linear, lambda n: (ones(n, 3), ones(3, 2), ones(5)), "[5]"),
    (F.kl_div, lambda n: (ones(n, 3), ones(n, 4)), "[{n}, 3]", "[{n}, 4]"),
    (F.l1_loss, lambda n: (ones(n, 3), ones(n, 4)), "[{n}, 3]", "[{n}, 4]"),
    (F.log_loss, lambda n: (ones(n, 1), ones(5, 1)), "[{n}, 1]", "[5, 1]"),
    (F.hinge_embedding_loss, lambda n: (ones(n, 3), ones(4)), "[{n}, 3]", "[4]"),
    (naught.masked_select, lambda n: (ones(n, 3), ones(4) > 0), "[{n}, 3]", "[4]"),
    (naught.polar, lambda n: (ones(n, 3), ones(4)), "[{n}, 3]", "[4]"),
    (naught.pdist, lambda n: (ones(n, 3, 4),), "[{n}, 3, 4]"),
    (naught.concat, lambda n: ([ones(n, 3), ones(1, 4)],), "[{n}, 3]", "[1, 4]"),
    (naught.stack, lambda n: ([ones(n, 3), ones(1, 3)],), "[{n}, 3]", "[1, 3]"),
    (naught.split, lambda n: (ones(n, 7), 3, 1), "7", "3"),
    (naught.split, lambda n: (ones(n, 7), [3, 5], 1), "7", "5"),
    (naught.reshape, lambda n: (ones(n, 3), [5]), "[{n}, 3]", "[5]"),
    (naught.reshape, lambda n: (ones(n, 3), [-1, -1]), "[-1, -1]"),
    (naught.expand, lambda n: (ones(n, 3), [n, 4]), "[{n}, 3]", "[{n}, 4]"),
    (naught.transpose, lambda n: (ones(n, 3), [1, 1]), "[1, 1]"),
    (naught.t, lambda n: (ones(n, 3, 4),), "[{n}, 3, 4]"),
    (naught.zeros, lambda n: ([n, -3],), "-3"),
    (naught.tile, lambda n: (ones(n), [-2]), "-2"),
    (naught.unsqueeze, lambda n: (ones(n, *[1] * 10), 0), "11"),
)
def test_bad_shape_whether_or_not_the_batch_is_empty(operator, arguments, fragments, batch):
    check_error(ValueError, operator, arguments(batch), [f.format(n=batch) for f in fragments])


@pytest.mark.parametrize("batch", [0, 2])
@pytest.mark.parametrize("axis", [7, -7])
@pytest.mark.parametrize(
    "operator",
    [
        *[naught.sum, naught.mean, naught.prod, naught.max, naught.argmax, naught.var, naught.any],
        *[naught.logsumexp, naught.cumsum, naught.cumprod, naught.sort, F.softmax, F.log_softmax],
        *[naught.flip, naught.squeeze, naught.unsqueeze, naught.flatten, naught.unbind],
    ],
    ids=lambda operator: operator.__name__,
)
def test_bad_axis(operator, axis, batch):
    check_error(ValueError, operator, (ones(batch, 3), axis), [str(axis)])


@pytest.mark.parametrize("name", ["max", "min", "amax", "amin", "argmax", "argmin"])
def test_an_extremum_of_nothing(name):
    operator = getattr(naught, name)
    check_error(ValueError, operator, (ones(3, 0), 1), ["axis 1", "[3, 0]"])
    check_error(ValueError, operator, (ones(0, 0), 1), ["axis 1", "[0, 0]"])
    check(operator(ones(3, 0), 0), [])


@pytest.mark.parametrize("batch", [0, 2])
@cases(
    (naught.bitwise_and, lambda n: (ones(n), ones(n)), "float32"),
    (naught.masked_select, lambda n: (ones(n), ones(n)), "float32", "bool"),
    (naught.gather, lambda n: (ones(3), ones(n)), "float32"),
    (naught.index_select, lambda n: (ones(3), ones(n) > 0), "bool"),
    (naught.erf, lambda n: (ones(n, dtype="complex64"),), "complex64"),
    (naught.polar, lambda n: (ones(n, dtype="complex64"), ones(n)), "complex64"),
    (naught.add_, lambda n: (ones(n, dtype="int32"), 0.5), "int32", "float32"),
    (naught.sqrt_, lambda n: (ones(n, dtype="int32"),), "int32"),
    (naught.rand, lambda n: ([n], "int32"), "int32"),
    (naught.cast, lambda n: (ones(n), "float33"), "float33"),
    (naught.exp, lambda n: ("text",), "x", "str"),
    (naught.sum, lambda n: (ones(n), 0.5), "axis", "float"),
    (naught.concat, lambda n: ([ones(n), None],), "None"),
)
def test_bad_dtype_or_type(operator, arguments, fragments, batch):
    check_error(TypeError, operator, arguments(batch), fragments)


@cases(
    (naught.gather, lambda: (ones(5), ids(0, 17)), "17", "5"),
    (naught.gather, lambda: (ones(0), ids(0)), "0"),
    (naught.index_select, lambda: (ones(2, 5), ids(-17), 1), "-17", "5"),
    (naught.index_select, lambda: (ones(0, 5), ids(17), 1), "17", "5"),
    (naught.index_select, lambda: (ones(5), ids(-(2**63))), str(-(2**63))),
    (naught.take_along_axis, lambda: (ones(5), ids(2**32), 0), str(2**32), "5"),
)
def test_bad_index(operator, arguments, fragments):
    check_error(IndexError, operator, arguments(), fragments)


@cases(
    (naught.sum, lambda: (ones(2, 3), [1, -1]), "1"),
    (naught.pdist, lambda: (ones(0, 3), -1.5), "-1.5"),
    (naught.pdist, lambda: (ones(2, 3), np.nan), "nan"),
    (F.l1_loss, lambda: (ones(0), ones(0), "batchmean"), "batchmean"),
    (F.one_hot, lambda: (ids(), -5), "-5"),
    (naught.concat, lambda: ([],)),
    (naught.split, lambda: (ones(4), 0), "0"),
    (naught.arange, lambda: (0, 5, 0), "step"),
    (naught.linspace, lambda: (0, 1, -4), "-4"),
    (naught.randint, lambda: (7, 3), "7", "3"),
    (naught.floor_divide, lambda: (ids(4, 5), ids(2, 0)), "zero"),
    (naught.remainder, lambda: (ids(4, 5), 0), "zero"),
)
def test_bad_value(operator, arguments, fragments):
    check_error(ValueError, operator, arguments(), fragments)


@cases(
    (naught.zeros, lambda: ([2**32, 2**32],), str(2**32)),
    (naught.empty, lambda: ([2**62], "complex128"), str(2**62)),
    (naught.expand, lambda: (ones(1), [2**32, 2**32]), str(2**32)),
    (naught.reshape, lambda: (ones(0), [2**32, 2**32]), str(2**32)),
    (naught.reshape, lambda: (ones(4), [2**62 + 1, 4]), str(2**62 + 1)),
    (naught.tile, lambda: (ones(4), [2**62]), str(2**62)),
    (naught.concat, lambda: ([ones(2**56, 0)] * 256,)),
    (naught.pdist, lambda: (ones(2**33, 0),)),
    (naught.arange, lambda: (-(2**63), 2**63 - 1)),
    (F.one_hot, lambda: (ids(0, 1, 2, 3), 2**62), str(2**62)),
)
def test_a_size_that_overflows_does_not_wrap_around(operator, arguments, fragments):
    check_error((ValueError, MemoryError), operator, arguments(), fragments)


@cases(
    (naught.empty, lambda: ([HUGE],)),
    (naught.rand, lambda: ([HUGE],)),
    (naught.eye, lambda: (2**24,)),
    (naught.sum, lambda: (ones(0, HUGE), 0)),
    (naught.matmul, lambda: (ones(2**24, 0), ones(0, 2**24))),
    (naught.tile, lambda: (ones(2), [HUGE // 2])),
)
def test_a_size_too_large_to_allocate(operator, arguments, fragments):
    check_error(MemoryError, operator, arguments(), [str(4 * HUGE), *fragments])
    check(ones(2) + 1, [2, 2])


def test_a_huge_shape_without_elements_costs_nothing():
    x = ones(0, HUGE)
    assert (x + 1).shape == [0, HUGE]
    assert x.t().cumsum(1).shape == [HUGE, 0]
    check(x.sum(), 0)


@pytest.mark.parametrize(
    ("call", "fragment"),
    [
        (lambda x: naught.add(x), "y"),
        (lambda x: naught.add(x, x, x, x, x), "5"),
        (lambda x: naught.add(x, x, x=x), "x"),
        (lambda x: naught.add(x, x, colour=1), "colour"),
    ],
    ids=["missing", "too many", "repeated", "unknown"],
)
def test_bad_call(call, fragment):
    with raises(TypeError, match=rf"^add\b.*\b{fragment}\b"):
        call(ones(2))


def test_a_failed_call_leaves_its_destination_untouched():
    x = ids(4, 5, 6)
    with raises(ValueError, match="^floor_divide_"):
        x.floor_divide_(ids(2, 2, 0))
    with raises(IndexError, match="^gather"):
        naught.gather(x, ids(2, 1, 3), out=x)
    check(x, [4, 5, 6])


def test_no_operator_can_be_made_to_kill_the_process():
    output = run_python(f"import wrong_arguments; wrong_arguments.sweep({naught.get_device()!r})")
    assert output.endswith("survived")
