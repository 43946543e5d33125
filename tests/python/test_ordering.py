"""Sorting and selecting, on the data that steers their kernels down each path."""

import numpy as np
import pytest
from numpy import inf, nan
from support import check, check_zero_gradient, leaf, raises

import naught

PATTERNS = {
    "normal": lambda rng, shape: rng.normal(size=shape) * 1e4,
    "few values": lambda rng, shape: rng.integers(-2, 3, shape),
    "constant": lambda rng, shape: np.ones(shape),
    "rising": lambda rng, shape: np.sort(rng.normal(size=shape) * 1e4),
    "periodic": lambda rng, shape: np.indices(shape)[-1] % 16,
    # An outlier leaves the others with the same leading bits.
    "clustered": lambda rng, shape: np.where(
        rng.random(shape) < 0.01, -2e9, 1e4 + rng.random(shape)
    ),
    "special": lambda rng, shape: rng.choice([nan, -nan, inf, -inf, 0.0, -0.0, 1.5], shape),
}
SHAPES = [(5, 7), (5, 16), (3, 37), (3, 130), (2, 700), (2, 2100), (1, 70001)]


@pytest.fixture(params=["float32", "float64", "int32", "int64"])
def dtype(request):
    return request.param


@pytest.fixture(params=PATTERNS)
def matrices(request, dtype):
    rng = np.random.default_rng(0)
    with np.errstate(invalid="ignore"):
        return [PATTERNS[request.param](rng, shape).astype(dtype) for shape in SHAPES]


def stable_order(x, descending=False):
    if not descending:
        return np.argsort(x, kind="stable")
    return x.shape[1] - 1 - np.argsort(x[:, ::-1], kind="stable")[:, ::-1]


def check_chosen(values, positions, x, expected):
    np.testing.assert_array_equal(positions.numpy(), expected)
    assert values.numpy().tobytes() == np.take_along_axis(x, expected, 1).tobytes()


@pytest.mark.parametrize("descending", [False, True])
def test_sort_and_topk(matrices, descending):
    for x in matrices:
        tensor, order = naught.to_tensor(x), stable_order(x, descending)
        check_chosen(tensor.sort(1, descending), tensor.argsort(1, descending), x, order)
        for k in (1, 5, x.shape[1] // 10, x.shape[1]):
            check_chosen(*tensor.topk(k, largest=descending), x, order[:, :k])


def test_kthvalue(matrices):
    for x in matrices:
        order = stable_order(x)
        for k in (1, x.shape[1] // 3, x.shape[1]):
            check_chosen(*naught.to_tensor(x).kthvalue(k, keepdim=True), x, order[:, k - 1 : k])


def test_extrema(matrices):
    for x in [*matrices, *(np.ascontiguousarray(x.T) for x in matrices)]:
        tensor = naught.to_tensor(x)
        for axis in (0, 1):
            check(tensor.argmax(axis), x.argmax(axis))
            check(tensor.argmin(axis), x.argmin(axis))
            check(tensor.cummax(axis)[0], np.maximum.accumulate(x, axis))


def test_searchsorted(matrices):
    for x in matrices:
        sequence = np.sort(x[0])
        for side in ("left", "right"):
            found = naught.searchsorted(naught.to_tensor(sequence), naught.to_tensor(x), side=side)
            check(found, np.searchsorted(sequence, x, side))


def test_results_are_wrapped_as_in_paddle():
    x = naught.to_tensor([[3.0, 1.0, 2.0, 4.0]])
    top = x.topk(2)
    check(top.values, [[4, 3]])
    check(top.indices, [[3, 0]])
    check(x.median(axis=1), [2.5])
    check(x.median(dim=1)[0], [2])
    counts, edges = naught.histogramdd(x.t(), (naught.to_tensor([0.0, 2.0, 4.0]),))
    check(counts, [1, 3])
    assert isinstance(edges, list)


def test_where_in_place_writes_its_second_argument():
    x = naught.to_tensor([1.0, 2.0])
    assert naught.where_(x > 1, x, -x) is x
    check(x, [-1, 2])


def test_nan_is_skipped_only_on_request():
    x = leaf([[1, nan, 4, 2], [nan] * 4])
    check(x.median(1), [nan, nan])
    check(x.median(1, mode="min")[1], [1, 0])
    check(x.nanmedian(1, mode="min")[1], [3, -1])
    check(x.nanquantile(0.75, 1), [3, nan])
    averages = x.nanmean(1, empty=0)
    averages.backward()
    check(averages, [7 / 3, 0])
    check(x.grad, [[1 / 3, 0, 1 / 3, 1 / 3], [0] * 4])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_quantile_of_an_empty_batch_and_of_nothing(shape):
    x = leaf(np.zeros(shape))
    found = naught.quantile(x, [0.2, 0.9], axis=1)
    found.sum().backward()
    check(found, np.full((2, shape[0]), nan))
    check_zero_gradient(x)


def test_logcumsumexp_keeps_terms_far_below_the_largest():
    x = leaf([-inf, -1000, -1000, 1000])
    result = x.logcumsumexp()
    result.backward()
    check(result, [-inf, -1000, -1000 + np.log(2), 1000])
    check(x.grad, [0, 1.5, 0.5, 1])


def test_histogram_leaves_out_nan_and_needs_a_finite_range():
    check(naught.to_tensor([1, nan, 3, 4]).histogram(3), [1, 0, 2])
    check(naught.to_tensor([1, inf]).histogram(2, 0, 2), [0, 1])
    with raises(ValueError, "histogram: .*not finite"):
        naught.to_tensor([1, inf]).histogram()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.topk(4), "topk: k .* 3 .* is 4"),
        (lambda x: x.kthvalue(0), "kthvalue: k .* is 0"),
        (lambda x: x.quantile(1.5), r"quantile: q .* \[0, 1\]"),
        (lambda x: x.quantile(x), r"quantile: each q .* \[0, 1\]"),
        (lambda x: x.quantile(0.5, interpolation="cubic"), "quantile: interpolation .* 'cubic'"),
        (lambda x: x.median(mode="max"), "median: mode .* 'max'"),
        (lambda x: x.histogram(0), "histogram: bins"),
        (lambda x: x.histogram(2, 3, 1), "histogram: a range"),
        (lambda x: x[:, None].histogramdd((-x,)), "histogramdd: the edges"),
        (lambda x: x.trapezoid(x, 2.0), "trapezoid: .* not both"),
        (lambda x: x.trapezoid(x[:2]), r"trapezoid: x of shape \[2\]"),
        (lambda x: x.var(unbiased=True, correction=2), "var: .* not both"),
        (lambda x: naught.searchsorted(x[None], x), "searchsorted: sorted_sequence"),
        (lambda x: naught.searchsorted(x, x, right=True, side="left"), "searchsorted: side"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with raises(ValueError, message):
        call(naught.to_tensor([1.0, 2.0, 3.0]))
