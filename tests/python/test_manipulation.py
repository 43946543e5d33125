"""What the table cannot state of the operators that move elements: sharing, forms and refusals."""

import numpy as np
import pytest

import naught
import naught.nn.functional as F
from naught import to_tensor


def counted(*shape, stop_gradient=True):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    return to_tensor(values, "float32", stop_gradient=stop_gradient)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.diagonal(),
        lambda x: x.unfold(1, 1, 1),
        lambda x: x.as_strided([2], [3]),
        lambda x: x.view([4]),
        lambda x: x.view("int32"),
        lambda x: x.as_complex(),
        lambda x: x.moveaxis(0, 1),
        lambda x: x.slice([0], [0], [1]),
        lambda x: x.tensor_split([1])[0],
        lambda x: naught.empty([0]).set_(x),
    ],
)
def test_a_write_through_a_view_reaches_its_source(view):
    x = naught.ones([2, 2])
    view(x).zero_()
    assert x[0, 0].item() == 0


def test_windows_that_overlap_keep_their_gradient_after_a_write_to_their_source():
    x = counted(4, stop_gradient=False)
    y = x * 1
    windows = y.unfold(0, 3, 1)
    y.scale_(2)
    windows.backward()
    assert x.grad.tolist() == [2, 4, 4, 2]


def test_windows_of_windows():
    x = counted(4, 4, stop_gradient=False)
    x.unfold(0, 3, 1).unfold(1, 2, 1).backward()
    assert x.grad.tolist() == np.outer([1, 2, 2, 1], [1, 2, 2, 1]).tolist()


def test_as_strided_counts_from_the_start_of_the_memory():
    x = counted(6, stop_gradient=False)
    view = x[3:].as_strided([2], [2], 4)
    view.backward()
    assert view.tolist() == [1, 3]
    assert x.grad.tolist() == [0, 1, 0, 1, 0, 0]


def test_a_bool_view_holds_only_truth_values():
    assert to_tensor([0, 7], "uint8").view("bool").sum().item() == 1


def test_reshaping_in_place_keeps_the_history():
    x = counted(2, 3, stop_gradient=False)
    y = x * 2
    y.t_().flatten_().unsqueeze_(0).resize_([4]).cast_("float64")
    y.backward()
    assert y.tolist() == [0, 6, 2, 8]
    assert x.grad.tolist() == [[2, 2, 0], [2, 2, 0]]
    assert y.cast_("int32").stop_gradient


def test_scattering_in_place_from_the_same_memory():
    x = counted(4)
    assert x.index_add_(to_tensor([1, 2]), 0, x[:2]).tolist() == [0, 1, 3, 3]


def test_tensors_stand_for_lists_and_numbers():
    x = counted(1, 1, 3)
    assert F.pad(x, to_tensor([1, 0]), value=to_tensor(7.0)).tolist() == [[[7, 0, 1, 2]]]
    assert naught.roll(x, to_tensor([1]), 2).tolist() == naught.roll(x, 1, 2).tolist()
    assert naught.slice(x, [2], [to_tensor(1)], to_tensor([3])).tolist() == [[[1, 2]]]


def test_one_width_pads_every_spatial_axis():
    assert F.pad(counted(1, 2, 3, 4), 1, data_format="NHWC").shape == [1, 4, 5, 4]


def test_atleast_takes_data_and_gives_a_list():
    results = naught.atleast_2d(3, [1, 2], counted(2))
    assert isinstance(results, list)
    assert [each.shape for each in results] == [[1, 1], [1, 2], [1, 2]]
    assert len(naught.atleast_1d([counted(), counted(2)])) == 2


def test_broadcast_shape():
    assert naught.broadcast_shape([2, 1, 0], [3, 1]) == [2, 3, 0]
    assert naught.broadcast_shape([-1, -1], [3, 1]) == [3, -1]


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("as_strided", lambda x: x.as_strided([7], [1])),
        ("as_strided", lambda x: x.as_strided([2], [-1])),
        ("as_strided", lambda x: x.as_strided([5], [2**62])),
        ("as_strided", lambda x: x.as_strided([2], [1], 2)),
        ("set_", lambda x: x.set_(x, [4, 4])),
        ("view", lambda x: x.t().view([6])),
        ("view", lambda x: x.view("float64")),
        ("zero_", lambda x: x.unfold(1, 2, 1).zero_()),
        ("unfold", lambda x: x.unfold(1, 2, 0)),
        ("pad", lambda x: F.pad(x, [1, 2, 3])),
        ("pad", lambda x: F.pad(x, [2**63 - 1, 1])),
        ("pad", lambda x: F.pad(x[None], [1, 1], data_format="NCHW")),
        ("pad", lambda x: F.pad(x, [1, 1], "mirror")),
        ("diagonal", lambda x: x.diagonal(0, 1, -1)),
        ("moveaxis", lambda x: x.moveaxis([0, 0], [0, 1])),
        ("roll", lambda x: x.roll([1, 1])),
        ("repeat_interleave", lambda x: x.repeat_interleave(to_tensor([2, -1]), 0)),
        ("repeat_interleave", lambda x: x.repeat_interleave(-1)),
        ("unstack", lambda x: x.unstack(0, 1)),
        ("tensor_split", lambda x: x.tensor_split(0)),
        ("slice", lambda x: x.slice([0, 0], [0, 0], [1, 1])),
        ("gather_nd", lambda x: x.gather_nd(to_tensor([0, 0, 0]))),
        ("put_along_axis", lambda x: x.put_along_axis(to_tensor([[0]]), 1, 0, "max")),
        ("put_along_axis", lambda x: x[:1].put_along_axis(to_tensor([[0], [1]]), 1, 1)),
        ("broadcast_shape", lambda x: naught.broadcast_shape([2], [0])),
    ],
)
def test_refusals_name_the_operator(name, call):
    with pytest.raises(ValueError, match=f"^{name}: "):
        call(counted(2, 3))


def test_reflecting_with_no_channels():
    x = counted(2, 0, 4, 4, stop_gradient=False)
    padded = F.pad(x, [1, 1, 2, 2], "reflect")
    padded.sum().backward()
    assert (padded.shape, x.grad.shape) == ([2, 0, 8, 6], [2, 0, 4, 4])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(2, 16, 16), (3, 37, 9), (1, 131, 300), (2, 259, 65)])
def test_transposed_copies_in_whole_and_partial_tiles(dtype, shape):
    values = (np.arange(np.prod(shape)).reshape(shape) % 251).astype(dtype)
    for order in ([0, 2, 1], [2, 1, 0], [2, 0, 1]):
        copied = to_tensor(values).transpose(order).contiguous()
        np.testing.assert_array_equal(copied.numpy(), values.transpose(order))


def test_results_too_large_for_the_caches():
    values = np.arange(2**22 + 2**13, dtype="float32").reshape(-1, 2048)
    x, order = to_tensor(values), np.arange(len(values))[::-1].copy()
    pairs = [
        (x.t().contiguous(), values.T),
        (x.reshape([2048, -1]).t().contiguous(), values.reshape(2048, -1).T),
        (x[:, 1:].contiguous(), values[:, 1:]),
        (x[to_tensor(order)], values[order]),
        (x.gather(to_tensor(order)), values[order]),
    ]
    for actual, expected in pairs:
        assert np.array_equal(actual.numpy(), expected)
