"""Which results share memory, and what becomes of views when their base changes."""

import threading

import pytest

import naught


def leaf(values):
    return naught.to_tensor(values, stop_gradient=False)


def test_grad_follows_a_view_that_was_written_behind_its_back():
    x = leaf([1.0, 2.0])
    y = x * 2
    view = y[:1]
    y[1] = 0.0
    assert naught.grad((x[:1] * view).sum(), [x])[0].tolist() == [4, 0]


def test_a_view_keeps_a_write_whose_base_then_stops_gradients():
    x = leaf([1.0, 2.0])
    y = x * 2
    view = y[:1]
    y.scale_(3.0)
    y.stop_gradient = True
    view.sum().backward()
    assert x.grad.tolist() == [6, 0]


def test_a_view_that_stops_gradients_stays_so():
    base = naught.zeros([2, 2])
    view = base.reshape([4])
    view.stop_gradient = True
    base[0] = leaf([1.0, 2.0])
    assert view.stop_gradient


def test_a_view_is_free_of_a_base_that_was_given_other_data():
    base = naught.zeros([400_000])
    view = base[200_000:]
    weight = leaf([1.0, 2.0])
    naught.assign(weight, base)
    (view.sum() + base.sum()).backward()
    assert weight.grad.tolist() == [1, 1]


def test_data_can_be_replaced_while_another_thread_reads_it():
    x = naught.zeros([4_000_000])
    sums = []
    reader = threading.Thread(target=lambda: sums.extend(x.exp().sum().item() for _ in range(20)))
    reader.start()
    while reader.is_alive():
        x.data = naught.zeros([4_000_000])
        naught.cpu.empty_cache()
    assert sums == [4_000_000] * 20


def test_selected_rows_keep_a_value_that_was_given_other_data():
    value = naught.ones([3, 2])
    sparse = naught.SelectedRows([0, 1, 2], value, 3)
    value.data = naught.zeros([1, 2])
    sparse.value().data = naught.zeros([1, 2])
    assert sparse.to_dense().tolist() == [[1, 1]] * 3


def test_a_hook_cannot_reshape_its_gradient():
    x = leaf([1.0, 2.0, 3.0]) * 1
    x.register_hook(lambda gradient: setattr(gradient, "data", naught.ones([2])))
    with pytest.raises(ValueError, match=r"hook.*\[2\].*\[3\]"):
        x.sum().backward()


@pytest.mark.parametrize(
    "derive",
    [
        lambda x: x.cast("float32"),
        lambda x: x.expand([3, 2, 2]),
        lambda x: x.split(2)[0],
        lambda x: x.chunk(1)[0],
    ],
)
def test_what_paddle_copies_is_a_copy(derive):
    x = naught.ones([2, 2])
    derive(x)[0] = 9.0
    assert x.tolist() == [[1, 1], [1, 1]]


def test_a_single_position_in_a_tensor_gives_a_view():
    x = naught.ones([2, 2])
    x[naught.to_tensor(0)][1] = 5.0
    assert x.tolist() == [[1, 5], [1, 1]]
