import numpy as np

from ..harness import specials
from ..harness.domains import ANY, TIED, among, between, mostly, with_zeros
from ..harness.dtypes import ALL, INTEGER, INTEGRAL, REAL, always
from ..harness.row import Row, binary, each, unary

TRUTH = always("bool")
SPARSE = with_zeros(ANY)
NEAR = among(1, 1 + 2**-20, 1 + 2**-6, 2, 0, 2**-30)
INCLUSIONS = each(invert=[True], assume_unique=[False])
TOLERANCES = each(rtol=[0.1], atol=[1.5], equal_nan=[True])


def isin(x, test_x, assume_unique=False, invert=False):
    return np.isin(x, test_x, invert=invert)


def shift_rows(dtype):
    width = np.iinfo(dtype).bits

    def left(x, y, is_arithmetic=True):
        return np.where((y >= 0) & (y < width), x << y, 0)

    def right(x, y, is_arithmetic=True):
        count = np.where((y >= 0) & (y < width), y, 64)
        unsigned = x.astype(f"uint{width}").astype("uint64")
        return x >> count if is_arithmetic else (unsigned >> count.astype("uint64")).astype(int)

    fields = [dtype], (between(-100, 100), between(-1, width + 1)), each(is_arithmetic=[False])
    return binary("bitwise_left_shift", left, *fields), binary(
        "bitwise_right_shift", right, *fields
    )


ROWS = [
    binary("equal", np.equal, ALL, TIED, result=TRUTH),
    binary("not_equal", np.not_equal, ALL, TIED, result=TRUTH),
    binary("less_than", np.less, REAL, TIED, result=TRUTH),
    binary("less_equal", np.less_equal, REAL, TIED, result=TRUTH),
    binary("greater_than", np.greater, REAL, TIED, result=TRUTH),
    binary("greater_equal", np.greater_equal, REAL, TIED, result=TRUTH),
    binary("logical_and", np.logical_and, ALL, SPARSE, result=TRUTH),
    binary("logical_or", np.logical_or, ALL, SPARSE, result=TRUTH),
    binary("logical_xor", np.logical_xor, ALL, SPARSE, result=TRUTH),
    unary("logical_not", np.logical_not, ALL, SPARSE, result=TRUTH),
    binary("bitwise_and", np.bitwise_and, INTEGRAL),
    binary("bitwise_or", np.bitwise_or, INTEGRAL),
    binary("bitwise_xor", np.bitwise_xor, INTEGRAL),
    unary("bitwise_not", np.invert, INTEGRAL),
    unary("isfinite", np.isfinite, result=TRUTH),
    unary("isinf", np.isinf, result=TRUTH),
    unary("isnan", np.isnan, result=TRUTH),
    unary("isposinf", np.isposinf, REAL, result=TRUTH),
    unary("isneginf", np.isneginf, REAL, result=TRUTH),
    binary("isclose", np.isclose, ALL, NEAR, TOLERANCES, result=TRUTH, numbers=(),
           specials=specials.nonfinite),
    Row("allclose", "a b, a b | a b, b | (), ()", np.allclose, ALL, (among(1), mostly(1, 1.0625)),
        TOLERANCES, result=TRUTH, specials=specials.nonfinite),
    Row("equal_all", "a b, a b | a, b | (), ()", np.array_equal, ALL, (among(1), mostly(1, 0)),
        result=TRUTH),
    Row("equal_all", "a b, a b | a, b | a, 1 a", np.array_equal, ALL, among(1), result=TRUTH),
    *(row for dtype in INTEGER for row in shift_rows(dtype)),
    unary("isreal", np.isreal, ALL, SPARSE, result=TRUTH),
    Row("is_empty", "a b | ()", lambda x: x.size == 0, result=TRUTH),
    Row("isin", "a b, c | (), ()", isin, REAL, (TIED, among(0, 2, 3)), INCLUSIONS, result=TRUTH),
    Row("isin", "a, 11*b", isin, REAL, between(-60, 60), INCLUSIONS, result=TRUTH,
        prepare=lambda x, test_x: (np.round(x), np.round(test_x))),
]  # fmt: skip
