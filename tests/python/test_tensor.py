"""Making tensors from data, their attributes, promotion, printing, copying, and SelectedRows."""

import copy
import operator
import pickle
import weakref

import numpy as np
import pytest
from support import DTYPES, check, default_dtype, leaf, raises, read

import naught

NUMPY_DTYPES = [name for name in DTYPES if name != "bfloat16"]


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (True, "bool"),
        (3, "int64"),
        (2**63 - 1, "int64"),
        (1.5, "float32"),
        (1 + 2j, "complex64"),
        ([True, False], "bool"),
        ([True, 2], "int64"),
        ([1, 2.5], "float32"),
        ([1.0, 2j], "complex64"),
        (((1, 2), [3, 4]), "int64"),
        (range(3), "int64"),
        ([], "float32"),
        ([[], []], "float32"),
        (np.int16(7), "int16"),
        (np.float64(0.1), "float64"),
        ([np.arange(2, dtype="int32")] * 3, "int32"),
    ],
    ids=repr,
)
def test_dtype_and_values_of_python_data(data, dtype):
    check(naught.to_tensor(data), data, dtype)


@pytest.mark.parametrize("shape", [[], [0], [2, 0, 3], [2, 3]])
@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_arrays_keep_their_dtype(dtype, shape):
    array = np.random.default_rng(0).integers(0, 5, shape).astype(dtype)
    tensor = naught.to_tensor(array)
    np.testing.assert_array_equal(tensor.numpy(), array, strict=True)
    assert tensor.tolist() == array.tolist()


@pytest.mark.parametrize("dtype", [naught.int32, "int32", np.int32, np.dtype("int32")], ids=repr)
def test_every_spelling_of_a_dtype(dtype):
    check(naught.to_tensor([1.9, -1.9], dtype), [1, -1], "int32")


def test_python_numbers_reach_the_dtype_without_an_intermediate_rounding():
    assert naught.to_tensor([0.1], "float64").item() == 0.1
    assert naught.to_tensor([2**53 + 1]).item() == 2**53 + 1
    assert (naught.zeros([], "float64") + 0.1).item() == 0.1
    assert (naught.zeros([], "int64") + (2**53 + 1)).item() == 2**53 + 1


def test_bfloat16_rounds_to_even_and_travels_as_uint16():
    tensor = naught.to_tensor([1, 1 + 2**-8, 1 + 3 * 2**-8, -np.inf], "bfloat16")
    expected = np.array([0x3F80, 0x3F80, 0x3F82, 0xFF80], np.uint16)
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)
    check(naught.to_tensor(expected), [1, 1, 1 + 2**-6, -np.inf], "bfloat16")


def test_the_default_dtype_applies_to_python_numbers_only():
    with default_dtype("float64"):
        check(naught.to_tensor([0.1]), [0.1], "float64")
        check(naught.to_tensor(1j), 1j, "complex128")
        check(naught.to_tensor([1]) / 3, [1 / 3], "float64")
        check(naught.to_tensor(np.ones(1, "float32")), [1], "float32")


def test_a_list_of_tensors_is_stacked():
    rows = [naught.to_tensor([1, 2], "int32"), naught.to_tensor([3, 4], "int32")]
    check(naught.to_tensor(rows), [[1, 2], [3, 4]], "int32")


def test_to_tensor_and_numpy_copy():
    array = np.zeros(2)
    first = naught.to_tensor(array)
    second = naught.to_tensor(first)
    array[0] = second[1] = first.numpy()[0] = 1
    check(first, [0, 0])


def test_to_tensor_of_a_tensor_has_no_history():
    out = naught.to_tensor(leaf([1, 2]) * 2)
    assert out.is_leaf and out.stop_gradient


@pytest.mark.parametrize(
    "data", [None, "text", {1: 2}, [[1], [2, 3]], [1, None], 2**64, np.array(["a"])], ids=repr
)
def test_data_that_is_no_tensor_is_refused(data):
    with raises((TypeError, ValueError), match="^to_tensor"):
        naught.to_tensor(data)


def test_attributes_of_a_view():
    view = naught.zeros([4, 5, 6], "int16")[1:, ::2].transpose([2, 0, 1])
    assert (view.shape, view.strides, view.ndim, view.size) == ([6, 3, 3], [1, 30, 12], 3, 54)
    assert len(view) == 6
    assert not view.is_contiguous()
    assert view.contiguous().strides == [9, 3, 1]


def test_conversion_to_python_numbers():
    assert int(naught.to_tensor(-2.75)) == -2
    assert float(naught.to_tensor([[1.5]], "bfloat16")) == 1.5
    assert complex(naught.to_tensor(1 + 2j)) == 1 + 2j
    assert "abc"[naught.to_tensor(1)] == "b"
    assert naught.to_tensor(0.5) and not naught.to_tensor([0])
    with raises(TypeError):
        operator.index(naught.to_tensor(1.0))


@pytest.mark.parametrize("size", [0, 2])
@pytest.mark.parametrize("convert", [bool, int, float, complex, naught.Tensor.item])
def test_only_one_element_converts_to_a_number(convert, size):
    with raises(ValueError, match=rf"\[{size}\]"):
        convert(naught.ones([size]))


def test_iteration_runs_over_the_first_axis():
    assert [row.tolist() for row in naught.to_tensor([[1, 2], [3, 4]])] == [[1, 2], [3, 4]]
    assert list(naught.zeros([0, 3])) == []
    assert [row.shape for row in naught.zeros([2, 0])] == [[0], [0]]
    with raises(TypeError):
        list(naught.to_tensor(1))


def test_tensors_hash_by_identity_and_are_freed_without_the_collector():
    x, y = naught.ones([2]), naught.ones([2])
    assert len({x, y, x}) == 2
    reference = weakref.ref(x)
    del x
    assert reference() is None


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("bool", "int8", "int8"),
        ("uint8", "int8", "int16"),
        ("uint8", "int32", "int32"),
        ("int32", "int64", "int64"),
        ("int64", "float16", "float16"),
        ("bool", "bfloat16", "bfloat16"),
        ("float16", "bfloat16", "float32"),
        ("float32", "float64", "float64"),
        ("int64", "complex64", "complex64"),
        ("float16", "complex64", "complex64"),
        ("float64", "complex64", "complex128"),
    ],
)
@pytest.mark.parametrize("shape", [[0], [2]])
def test_promotion_of_two_tensors(left, right, result, shape):
    x, y = naught.ones(shape, left), naught.ones(shape, right)
    check(x + y, np.full(shape, 2), result)
    check(y + x, np.full(shape, 2), result)


@pytest.mark.parametrize(
    ("dtype", "number", "result"),
    [
        ("bool", 2, "int64"),
        ("uint8", 2, "uint8"),
        ("int64", 0.5, "float32"),
        ("int8", True, "int8"),
        ("float16", 0.5, "float16"),
        ("float32", np.float64(0.5), "float32"),
        ("float32", 1j, "complex64"),
        ("float64", 1j, "complex128"),
    ],
)
def test_a_number_promotes_by_its_kind_only(dtype, number, result):
    x = naught.ones([1], dtype)
    check(x * number, [number], result)
    check(number * x, [number], result)


@pytest.mark.parametrize(
    "name",
    [
        *["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"],
        *["and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge"],
    ],
)
def test_python_operators_with_tensors_and_arrays(name):
    apply = getattr(operator, name)
    x, y = np.array([[7, -7], [2, 0]]), np.array([[2, 3], [2, 5]])
    check(apply(naught.to_tensor(x), naught.to_tensor(y)), apply(x, y))
    check(apply(naught.to_tensor(x), y), apply(x, y))
    check(apply(x, naught.to_tensor(y)), apply(x, y))


def test_repr_shows_the_attributes_and_aligned_values():
    x = leaf([[1.5, -2.5], [30, 4.25]], "float32")
    assert repr(x) == (
        f"Tensor(shape=[2, 2], dtype=float32, place={x.place}, stop_gradient=False,\n"
        "       [[ 1.50000000, -2.50000000],\n"
        "        [        30.,  4.25000000]])"
    )


@pytest.mark.parametrize(
    ("data", "body"),
    [
        (7, "7"),
        ([True, False], "[True,False]"),
        ([np.nan, np.inf, -np.inf], "[nan,inf,-inf]"),
        (np.zeros([0, 3]), "[]"),
        (np.arange(2000), "[0,1,2,...,1997,1998,1999]"),
    ],
    ids=["0-D", "bool", "non-finite", "empty", "long"],
)
def test_repr_body(data, body):
    header, rest = repr(naught.to_tensor(data)).split("\n", 1)
    assert f"shape={list(np.shape(data))}" in header
    assert "".join(rest.split()) == body + ")"


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [through_pickle, copy.deepcopy])
class TestDuplicates:
    @pytest.mark.parametrize("shape", [[], [0, 3], [3, 0], [2, 3]])
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_keep_shape_dtype_and_values(self, duplicate, dtype, shape):
        x = naught.to_tensor(np.random.default_rng(0).integers(0, 5, shape), dtype).t()
        check(duplicate(x), read(x), dtype)

    @pytest.mark.parametrize("stop_gradient", [False, True])
    def test_keep_stop_gradient_and_place(self, duplicate, stop_gradient):
        x = naught.to_tensor([1.0], stop_gradient=stop_gradient)
        y = duplicate(x)
        assert (y.stop_gradient, y.place, y.is_leaf) == (stop_gradient, x.place, True)

    def test_have_their_own_memory(self, duplicate):
        x = naught.zeros([2])
        first, second = duplicate([x, x])
        assert first is second
        first[0] = 1
        check(x, [0, 0])

    def test_stay_row_sparse(self, duplicate):
        x = duplicate(naught.SelectedRows([2, 0], naught.to_tensor([[1], [5]]), 3))
        assert x.rows() == [2, 0]
        check(x.to_dense(), [[5], [0], [1]])


class TestSelectedRows:
    def test_to_dense_adds_repeated_rows(self):
        value = leaf([[1, 2], [3, 4], [5, 6]])
        x = naught.SelectedRows([3, 0, 3], value, 4)
        assert (x.rows(), x.height(), x.shape) == ([3, 0, 3], 4, [4, 2])
        assert x.is_selected_rows() and not x.to_dense().is_selected_rows()
        check(x.value(), read(value))
        check(x.to_dense(), [[3, 4], [0, 0], [0, 0], [6, 8]])

    @pytest.mark.parametrize("height", [0, 3])
    def test_no_rows_is_an_ordinary_value(self, height):
        x = naught.SelectedRows([], naught.zeros([0, 2]), height)
        check(x.to_dense(), np.zeros([height, 2]), "float32")
        check(naught.isnan(x).value(), np.zeros([0, 2]), "bool")

    def test_a_sum_is_sparse_only_if_both_terms_are(self):
        x = naught.SelectedRows([2], naught.to_tensor([[1.0]]), 3)
        y = naught.SelectedRows([0, 2], naught.to_tensor([[10.0], [20.0]]), 3)
        check((x + y).to_dense(), [[10], [0], [21]])
        assert (x + y).is_selected_rows()
        for total in [x + naught.ones([3, 1]), naught.ones([3, 1]) + x]:
            assert not total.is_selected_rows()
            check(total, [[1], [1], [2]])

    @pytest.mark.parametrize(
        ("rows", "height", "error"),
        [([0], 3, ValueError), ([0, 3], 3, IndexError), ([0, 1], -1, ValueError)],
    )
    def test_rows_must_fit_the_value_and_the_height(self, rows, height, error):
        with raises(error, match="^SelectedRows"):
            naught.SelectedRows(rows, naught.ones([2, 2]), height)

    def test_a_dense_operator_refuses_it(self):
        with raises(TypeError, match=r"^exp.*SelectedRows"):
            naught.exp(naught.SelectedRows([0], naught.ones([1, 2]), 3))
