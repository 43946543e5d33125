"""Sharing CPU memory with NumPy, directly and through DLPack."""

import gc
import weakref

import numpy as np
import pytest
from support import DTYPES, check, default_device, leaf

import naught

each_import = pytest.mark.parametrize(
    "share_array", [naught.from_numpy, naught.from_dlpack], ids=["from_numpy", "from_dlpack"]
)
each_export = pytest.mark.parametrize(
    "share_tensor", [np.asarray, np.from_dlpack], ids=["asarray", "from_dlpack"]
)
each_dtype = pytest.mark.parametrize("dtype", [name for name in DTYPES if name != "bfloat16"])

LAYOUTS = {
    "contiguous": lambda x: x,
    "transposed": lambda x: x.transpose([1, 0]),
    "gaps": lambda x: x[1:, ::2],
    "reversed": lambda x: x[::-1, ::-2],
    "0-D": lambda x: x[1, 2, ...],
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


@pytest.fixture(autouse=True)
def _on_cpu():
    with default_device("cpu"):
        yield


def unaligned(values):
    array = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype)
    array[:] = values
    return array


def field_of_records(values):
    records = np.zeros(len(values), [("value", values.dtype), ("flag", "int8")])
    records["value"] = values
    return records["value"]


def byte_swapped(values):
    return values.astype(values.dtype.newbyteorder())


@each_import
@each_layout
def test_a_tensor_shares_the_memory_of_an_array(share_array, layout):
    array = layout(np.arange(12.0).reshape(3, 4))
    tensor = share_array(array)
    assert tensor.data_ptr() == array.ctypes.data
    array += 100
    check(tensor, array)
    doubled = array * 2
    tensor.scale_(2)
    np.testing.assert_array_equal(array, doubled)


@each_export
@each_layout
def test_an_array_shares_the_memory_of_a_tensor(share_tensor, layout):
    tensor = layout(naught.arange(12).reshape([3, 4]))
    array = share_tensor(tensor)
    assert array.ctypes.data == tensor.data_ptr()
    tensor.add_(100)
    np.testing.assert_array_equal(array, layout(np.arange(100, 112).reshape(3, 4)))
    array[...] = 7
    check(tensor, np.full(array.shape, 7))


@each_import
@each_export
@each_dtype
@pytest.mark.parametrize("shape", [[2, 3], [0], [2, 0, 16]])
def test_a_round_trip_keeps_shape_and_dtype(share_array, share_tensor, dtype, shape):
    array = np.random.default_rng(0).integers(0, 5, shape).astype(dtype)
    tensor = share_array(array)
    check(tensor, array, dtype)
    np.testing.assert_array_equal(share_tensor(tensor), array, strict=True)
    np.testing.assert_array_equal(share_tensor(tensor.clone()), array, strict=True)


def test_bfloat16_keeps_its_dtype_through_dlpack():
    tensor = naught.to_tensor([1.5, -2], "bfloat16")
    shared = naught.from_dlpack(tensor)
    check(shared, [1.5, -2], "bfloat16")
    assert shared.data_ptr() == tensor.data_ptr()


@each_import
def test_an_array_lives_exactly_as_long_as_the_views_of_its_tensor(share_array):
    array = np.arange(4.0)
    reference, view = weakref.ref(array), share_array(array)[1:]
    del array
    assert reference() is not None
    check(view, [1, 2, 3])
    del view
    assert reference() is None


@each_import
def test_a_graph_keeps_a_saved_array_until_backward(share_array):
    array, x = np.array([3.0, 4.0]), leaf([1, 1])
    reference, out = weakref.ref(array), x * share_array(array)
    del array
    out.backward()
    check(x.grad, [3, 4])
    assert reference() is None


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, naught.Tensor.__dlpack__])
def test_a_buffer_lives_exactly_as_long_as_its_export(export):
    gc.collect()
    before = naught.cpu.memory_stats()["live"]
    exported = export(naught.ones([1 << 20]))
    assert naught.cpu.memory_stats()["live"] >= before + (4 << 20)
    del exported
    assert naught.cpu.memory_stats()["live"] == before


@each_export
def test_an_export_survives_its_tensor_moving_to_other_memory(share_tensor):
    tensor = naught.ones([1 << 20])
    array = share_tensor(tensor)
    tensor.data = naught.zeros([1])
    naught.full([1 << 20], 5.0)  # This would reuse the buffer, had it been freed.
    assert (array == 1).all()


@each_import
@each_export
def test_read_only_memory_stays_read_only(share_array, share_tensor):
    array = np.frombuffer(np.arange(3.0).tobytes())
    tensor = share_array(array)
    check(tensor + 1, [1, 2, 3])
    with pytest.raises(ValueError, match=r"^add_.*read-only"):
        tensor.add_(1)
    with pytest.raises(ValueError, match="read-only"):
        tensor[1:][[0]] = 5
    assert not share_tensor(tensor[1:]).flags.writeable
    assert array.tolist() == [0, 1, 2]


@each_import
def test_a_broadcast_array_keeps_its_zero_strides(share_array):
    tensor = share_array(np.broadcast_to(np.arange(3), [2, 3]))
    assert tensor.strides == [0, 1]
    check(tensor.sum(0), [0, 2, 4])


@each_import
def test_two_imports_of_one_array_may_overlap_in_a_write(share_array):
    array = np.arange(100_000)
    share_array(array[1:])[...] = share_array(array[:-1])
    np.testing.assert_array_equal(array[1:], np.arange(99_999))


@pytest.mark.parametrize("awkward", [unaligned, field_of_records, byte_swapped])
def test_memory_that_kernels_cannot_read_is_copied_but_never_shared(awkward):
    values = np.linspace(0, 1, 67)
    array = awkward(values)
    check(naught.to_tensor(array), values, "float64")
    check(naught.ones([67], "float64") * array, values, "float64")
    with pytest.raises((ValueError, TypeError), match=r"align|stride|byte order"):
        naught.from_numpy(array)


def test_from_dlpack_refuses_unaligned_memory():
    with pytest.raises(ValueError, match="align"):
        naught.from_dlpack(unaligned(np.arange(4.0)))


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_a_capsule_can_be_used_once(max_version):
    capsule = naught.arange(3).__dlpack__(max_version=max_version)
    assert ("versioned" in repr(capsule)) == (max_version is not None)
    check(naught.from_dlpack(capsule), [0, 1, 2])
    with pytest.raises((ValueError, TypeError), match=r"^from_dlpack"):
        naught.from_dlpack(capsule)


@pytest.mark.parametrize("data", [None, [1], np.zeros(2, "uint32")], ids=repr)
def test_from_dlpack_refuses_what_it_cannot_represent(data):
    with pytest.raises(TypeError, match=r"^from_dlpack"):
        naught.from_dlpack(data)


def test_numpy_can_ask_for_a_copy_or_another_dtype():
    tensor = naught.arange(3)
    assert tensor.__dlpack_device__() == np.arange(3).__dlpack_device__()
    for array in [np.array(tensor), np.from_dlpack(tensor, copy=True), np.asarray(tensor, "int8")]:
        assert array.tolist() == [0, 1, 2]
        assert not np.shares_memory(array, np.asarray(tensor))
    with pytest.raises(ValueError):
        np.asarray(tensor, "int8", copy=False)


def test_a_view_that_repeats_elements_cannot_be_written():
    memory = np.zeros(1)
    x = naught.from_numpy(np.lib.stride_tricks.as_strided(memory, [3], [0]))
    with pytest.raises(ValueError, match=r"^add_.*share memory"):
        x.add_(naught.to_tensor([1.0, 2.0, 3.0]))
    assert memory.tolist() == [0]
