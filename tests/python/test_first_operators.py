"""The operators whose empty and singular cases other libraries got wrong, in each float dtype."""

import math

import numpy as np
import pytest
from scipy.spatial import distance
from support import (
    DTYPES,
    FLOATS,
    TOLERANCE,
    check,
    check_zero_gradient,
    default_dtype,
    leaf,
    raises,
    read,
)

import naught
import naught.nn.functional as F
from naught import nn

LAYERS = {
    "kl_div": nn.KLDivLoss,
    "hinge_embedding_loss": nn.HingeEmbeddingLoss,
    "l1_loss": nn.L1Loss,
}


@pytest.fixture(params=FLOATS)
def dtype(request):
    return request.param


@pytest.fixture(params=["function", "layer"])
def loss(request):
    """Calls a loss by name, as a function or through its layer class."""

    def call(name, input, label, **options):
        if request.param == "function":
            return getattr(F, name)(input, label, **options)
        return LAYERS[name](**options)(input, label)

    return call


def draw(shape, dtype, low=-1.0, high=1.0, seed=0):
    """A random leaf, and its values after rounding to `dtype`."""
    tensor = leaf(np.random.default_rng(seed).uniform(low, high, shape), dtype)
    return tensor, read(tensor).astype(np.float64)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize(
    ("name", "shape"),
    [("kl_div", [0, 2, 7, 7]), ("hinge_embedding_loss", [0, 10, 5]), ("l1_loss", [0, 10, 5])],
)
def test_loss_of_an_empty_batch(loss, dtype, name, shape, reduction):
    input, label = leaf(np.zeros(shape), dtype), leaf(np.zeros(shape), dtype)
    out = loss(name, input, label, reduction=reduction)
    check(out, {"none": np.zeros(shape), "sum": 0, "mean": np.nan}[reduction], dtype)
    out.sum().backward()
    check_zero_gradient(input, label)


@pytest.mark.parametrize("name", LAYERS)
def test_empty_sets_the_mean_of_nothing_and_no_other(loss, dtype, name):
    nothing, ones = naught.zeros([0, 3], dtype), naught.ones([2, 3], dtype)
    check(loss(name, nothing, nothing, empty=7.0), 7, dtype)
    check(loss(name, ones, ones, empty=7.0), read(loss(name, ones, ones)), dtype)


@pytest.mark.parametrize("shape", [[0, 10, 5], [2, 10, 5]])
@pytest.mark.parametrize("name", LAYERS)
def test_unknown_reduction(loss, dtype, name, shape):
    with raises(ValueError, match="median"):
        loss(name, naught.ones(shape, dtype), naught.ones(shape, dtype), reduction="median")


@pytest.mark.parametrize("log_target", [False, True])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "batchmean"])
def test_kl_div_with_labels_of_both_signs(loss, dtype, reduction, log_target):
    input, x = draw([3, 2, 7], dtype, -14, -11)
    label, t = draw([3, 2, 7], dtype, -10, 2 if log_target else 10, seed=1)
    terms = np.exp(t) * (t - x) if log_target else np.where(t > 0, t * (np.log(abs(t)) - x), 0)
    divisor = {"mean": terms.size, "batchmean": 3}.get(reduction, 1)
    out = loss("kl_div", input, label, reduction=reduction, log_target=log_target)
    underflow = 2.0**-24 if dtype == "float16" else 0
    check(out, terms if reduction == "none" else terms.sum() / divisor, dtype, underflow)
    out.sum().backward()
    check(input.grad, -(np.exp(t) if log_target else np.maximum(t, 0)) / divisor, dtype, underflow)
    assert np.isfinite(read(label.grad)).all()


def test_kl_div_ignores_an_infinite_input_under_a_zero_label(loss, dtype):
    x = leaf([math.log(0.5), math.log(0.5), -math.inf], dtype)
    out = loss("kl_div", x, naught.to_tensor([1, 0, 0], dtype), reduction="sum")
    check(out, math.log(2), dtype)
    out.backward()
    check(x.grad, [-1, 0, 0], dtype)


@pytest.mark.parametrize(("shape", "expected"), [([0, 3], np.nan), ([3, 0], 0)])
def test_kl_div_batchmean_counts_only_the_batch(loss, dtype, shape, expected):
    x = naught.zeros(shape, dtype)
    check(loss("kl_div", x, x, reduction="batchmean"), expected, dtype)


def test_hinge_embedding_loss(loss, dtype):
    x = leaf([-2, 3, 0.5, 4], dtype)
    label = naught.to_tensor([1, 1, -1, -1], dtype)
    out = loss("hinge_embedding_loss", x, label, margin=2.0, reduction="none")
    check(out, [-2, 3, 1.5, 0], dtype)
    out.sum().backward()
    check(x.grad, [1, 1, -1, 0], dtype)


def test_l1_loss_broadcasts(loss, dtype):
    x, y = leaf([[1], [4]], dtype), leaf([0, 2, 3], dtype)
    out = loss("l1_loss", x, y, reduction="none")
    check(out, [[1, 1, 2], [4, 2, 1]], dtype)
    out.sum().backward()
    check(x.grad, [[-1], [3]], dtype)
    check(y.grad, [-2, 0, 0], dtype)


def test_l1_loss_layer_has_both_of_its_names():
    assert nn.loss.L1Loss is nn.L1Loss


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_loss_of_an_empty_batch_gives_a_model_zero_gradients(loss, dtype, reduction):
    with default_dtype(dtype):
        model = nn.Linear(8, 4)
    prediction = model(leaf(np.zeros([0, 8]), dtype))
    loss("l1_loss", prediction, naught.zeros([0, 4], dtype), reduction=reduction).sum().backward()
    check_zero_gradient(model.weight, model.bias)


def test_log_loss_of_an_empty_batch(dtype):
    p = leaf(np.zeros([0, 1]), dtype)
    out = F.log_loss(p, naught.zeros([0, 1], dtype))
    check(out, np.zeros([0, 1]), dtype)
    out.sum().backward()
    check_zero_gradient(p)


@pytest.mark.parametrize("epsilon", [1e-4, 1e-8])
def test_log_loss_keeps_epsilon_at_a_certain_prediction(dtype, epsilon):
    out = F.log_loss(leaf([[1], [1]], dtype), naught.to_tensor([[1], [0]], dtype), epsilon)
    # 1 + epsilon is rounded before the logarithm, which costs half a unit in the last place of 1.
    rounding = 2.0**-53 if dtype == "float64" else 2.0**-24
    check(out, [[-math.log1p(epsilon)], [-math.log(epsilon)]], dtype, atol=rounding)


@pytest.mark.parametrize("as_tensor", [False, True])
@pytest.mark.parametrize("shape", [[0, 10, 7, 3], [2, 3], []])
@pytest.mark.parametrize("id_dtype", ["int32", "int64"])
def test_one_hot(id_dtype, shape, as_tensor):
    ids = np.random.default_rng(0).integers(0, 10, shape, id_dtype)
    out = F.one_hot(naught.to_tensor(ids), naught.to_tensor(10) if as_tensor else 10)
    check(out, np.eye(10)[ids], "float32")


@pytest.mark.parametrize("bad_id", [10, 37, -1])
def test_one_hot_names_an_id_out_of_range(bad_id):
    with raises((ValueError, IndexError), match=rf"{bad_id}\b"):
        F.one_hot(naught.to_tensor([3, bad_id, 5]), 10)


@pytest.mark.parametrize("shape", [[0], [2]])
def test_one_hot_refuses_float_ids(dtype, shape):
    with raises(TypeError, match=f"^one_hot.*{dtype}"):
        F.one_hot(naught.zeros(shape, dtype), 10)


def test_cumprod_of_an_empty_batch(dtype):
    x = leaf(np.zeros([0, 3, 10, 10]), dtype)
    out = naught.cumprod(x, dim=1)
    check(out, np.zeros(x.shape), dtype)
    out.sum().backward()
    check_zero_gradient(x)


@pytest.mark.parametrize(
    ("values", "gradient"), [([3, 0, 5, 2], [1, 48, 0, 0]), ([3, 0, 5, 0], [1, 18, 0, 0])]
)
def test_cumprod_gradient_at_zeros(dtype, values, gradient):
    x = leaf(values, dtype)
    out = naught.cumprod(x, dim=0)
    check(out, np.cumprod(values), dtype)
    out.sum().backward()
    check(x.grad, gradient, dtype)


def test_cumprod_gradient_does_not_divide_by_the_input():
    # The second product underflows to 0, so dividing it by a factor would lose the other one.
    x = leaf([1e-30, 1e-30], "float32")
    naught.cumprod(x, dim=0)[1].backward()
    check(x.grad, [1e-30, 1e-30])


def test_cumprod_gradient_of_a_sequence_too_long_for_quadratic_time():
    length = 1_000_000
    x = leaf(np.ones(length))
    naught.cumprod(x, dim=0).sum().backward()
    check(x.grad, np.arange(length, 0, -1))


@pytest.mark.parametrize("kind", ["int32", "int64", "complex64", "complex128"])
def test_cumprod_of_integers_and_complex_numbers(kind):
    x = np.array([[2, -3, 4], [5, 0, 7]], kind)
    x = x + 1j if x.dtype.kind == "c" else x
    check(naught.cumprod(naught.to_tensor(x), dim=1), np.cumprod(x, 1), kind)


@pytest.mark.parametrize("select", [naught.masked_select, naught.Tensor.masked_select])
@pytest.mark.parametrize(
    ("shape", "mask_shape", "fill"), [([0, 40], [40], 1), ([0, 0], [0], 1), ([2], [2], 0)]
)
def test_masked_select_of_nothing(dtype, select, shape, mask_shape, fill):
    x = leaf(np.ones(shape), dtype)
    out = select(x, naught.to_tensor(np.full(mask_shape, fill, bool)))
    check(out, [], dtype)
    out.sum().backward()
    check_zero_gradient(x)


def test_masked_select_broadcasts_both_arguments(dtype):
    x = leaf([1, 2, 3], dtype)
    out = x.masked_select(naught.to_tensor([[True], [False], [True]]))
    check(out, [1, 2, 3, 1, 2, 3], dtype)
    out.sum().backward()
    check(x.grad, [2, 2, 2], dtype)


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, math.inf])
@pytest.mark.parametrize(("shape", "pairs"), [([0, 20], 0), ([0, 0], 0), ([1, 4], 0), ([3, 0], 3)])
def test_pdist_without_pairs_or_coordinates(dtype, shape, pairs, p):
    x = leaf(np.ones(shape), dtype)
    out = naught.pdist(x, p)
    check(out, np.zeros(pairs), dtype)
    out.sum().backward()
    check_zero_gradient(x)


@pytest.mark.parametrize("p", [0, 0.5, 1, 1.5, 2, 3, math.inf])
def test_pdist_for_any_p(dtype, p):
    tensor, x = draw([6, 5], dtype)
    expected = distance.pdist(x, "minkowski", p=p) if p else 5 * distance.pdist(x, "hamming")
    check(naught.pdist(tensor, p), expected, dtype)


def test_pdist_gradient_at_coincident_rows(dtype):
    x = leaf([[1, 2], [1, 2], [4, 6]], dtype)
    out = naught.pdist(x)
    check(out, [0, 5, 5], dtype)
    out.sum().backward()
    check(x.grad, [[-0.6, -0.8], [-0.6, -0.8], [1.2, 1.6]], dtype)


@pytest.mark.parametrize("shapes", [([0, 2], [2]), ([0, 0], [0, 1]), ([3, 2], [2])])
def test_polar(dtype, shapes):
    (magnitude, r), (angle, theta) = (draw(shape, dtype, 0.1, 1.4) for shape in shapes)
    out = naught.polar(magnitude, angle)
    check(out, r * np.exp(1j * theta), "complex128" if dtype == "float64" else "complex64")
    naught.sum(out).backward()
    check(magnitude.grad, np.broadcast_to(np.cos(theta), r.shape), dtype)
    check(angle.grad, -(r * np.sin(theta)).sum(0).reshape(theta.shape), dtype)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("shape", [[0], [16, 0]])
def test_sinc_of_nothing(dtype, shape, in_place):
    x = leaf(np.zeros(shape), dtype)
    out = naught.sinc_(x * 1) if in_place else naught.sinc(x)
    check(out, np.zeros(shape), dtype)
    out.sum().backward()
    check_zero_gradient(x)


def test_sinc_in_place(dtype):
    x = naught.to_tensor([0, 0.5, -1.25, 3], dtype)
    assert naught.sinc_(x) is x
    check(x, [1, np.sinc(0.5), np.sinc(-1.25), 0], dtype)


def test_sinc_derivatives_keep_their_digits_near_zero(dtype):
    x = leaf([0, 1e-4], dtype)
    at = read(x).astype(np.float64)
    (first,) = naught.grad(naught.sinc(x).sum(), x, create_graph=True)
    check(first, -(np.pi**2) * at / 3 + np.pi**4 * at**3 / 30, dtype)
    (second,) = naught.grad(first.sum(), x)
    check(second, -(np.pi**2) / 3 + np.pi**4 * at**2 / 10, dtype)


@pytest.mark.parametrize("name", ["isfinite", "isinf", "isnan"])
@pytest.mark.parametrize("kind", DTYPES)
class TestClassification:
    @pytest.mark.parametrize("shape", [[3, 4, 0], [3, 4, 0, 3, 4]])
    def test_of_nothing(self, name, kind, shape):
        x = naught.zeros(shape, kind)
        x.stop_gradient = False
        check(getattr(naught, name)(x), np.zeros(shape), "bool")

    def test_dense_and_selected_rows(self, name, kind):
        values = [[1, np.inf], [np.nan, -np.inf]] if kind in TOLERANCE else [[1, 0], [0, 1]]
        dense, expected = naught.to_tensor(values, kind), getattr(np, name)(values)
        check(getattr(naught, name)(dense), expected, "bool")
        out = getattr(naught, name)(naught.SelectedRows([4, 1], dense, 6))
        assert (out.rows(), out.height()) == ([4, 1], 6)
        check(out.value(), expected, "bool")


def test_classification_looks_at_each_part_of_a_complex_number():
    x = naught.to_tensor([3e38 + 3e38j, complex(math.inf, math.nan)], "complex64")
    check(naught.isfinite(x), [True, False])
    check(naught.isinf(x), [False, True])
    check(naught.isnan(x), [False, True])


@pytest.mark.parametrize("iterable", [list, tuple, iter])
def test_parameters_of_a_linear_layer_without_inputs_as_a_vector(dtype, iterable):
    with default_dtype(dtype):
        model = nn.Linear(0, 15, naught.ParamAttr(initializer=nn.initializer.Constant(3.0)))
    assert (model.weight.shape, model.bias.shape) == ([0, 15], [15])
    check(nn.utils.parameters_to_vector(iterable(model.parameters())), np.zeros(15), dtype)
    nn.utils.vector_to_parameters(naught.arange(15, dtype=dtype), iterable(model.parameters()))
    check(model.weight, np.zeros([0, 15]), dtype)
    check(model.bias, np.arange(15), dtype)
