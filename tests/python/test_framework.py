"""The Python side of Tensor, and the settings and small functions around it."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import naught

DUPLICATORS = [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


def variable(values):
    return naught.to_tensor(values, "float32", stop_gradient=False)


def test_importing_is_light():
    source = """
import os, sys
import naught
print(sorted({"numpy", "inspect"} & sys.modules.keys()), len(os.listdir("/proc/self/task")))
"""
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "[] 1\n"


def test_grad_modes_nest_and_survive_errors():
    off = naught.no_grad()
    with pytest.raises(KeyError), off:
        with naught.enable_grad():
            with off:
                assert (variable([1]) * 2).stop_gradient
            assert naught.is_grad_enabled()
        assert not naught.is_grad_enabled()
        raise KeyError
    assert naught.is_grad_enabled()


def test_set_grad_enabled_is_a_call_a_block_and_a_decorator():
    naught.set_grad_enabled(False)
    after_call = naught.is_grad_enabled()
    naught.set_grad_enabled(True)
    with naught.set_grad_enabled(False):
        in_block = naught.is_grad_enabled()
    decorated = naught.set_grad_enabled(False)(lambda: naught.is_grad_enabled())
    assert (after_call, in_block, decorated()) == (False, False, False)
    assert naught.is_grad_enabled()


def test_a_decorated_generator_keeps_its_mode_to_itself():
    @naught.no_grad()
    def echo():
        message = None
        while True:
            try:
                message = yield message, naught.is_grad_enabled()
            except KeyError:
                message = "caught"

    generator = echo()
    assert next(generator) == (None, False)
    assert naught.is_grad_enabled()
    assert generator.send("sent") == ("sent", False)
    assert generator.throw(KeyError()) == ("caught", False)


def test_threads_that_share_a_decorator_get_their_own_modes_back():
    barrier = Barrier(4)
    meet = naught.no_grad()(lambda: barrier.wait(60))

    def mode_after(mode):
        naught.set_grad_enabled(mode)
        meet()
        return naught.is_grad_enabled()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(mode_after, [True, False] * 2)) == [True, False] * 2


def test_grad_and_backward_take_one_tensor_or_several():
    x, unused = variable([1, 2]), variable([0])
    seeds = [naught.to_tensor([1.0, 0.0]), None]
    found = naught.grad([x * x, x * 3], (x, unused), seeds, allow_unused=True)
    assert (found[0].tolist(), found[1], x.grad) == ([5, 3], None, None)
    naught.autograd.backward(x * x, seeds[0])
    assert x.gradient().tolist() == [2, 0]
    with pytest.raises(TypeError, match="grad: inputs"):
        naught.grad(x * x, [1.0])
    with pytest.raises(NotImplementedError, match="only_inputs"):
        naught.grad(x * x, x, only_inputs=False)


@pytest.mark.parametrize("duplicate", DUPLICATORS)
@pytest.mark.parametrize("dtype", list(naught.dtype))
@pytest.mark.parametrize("shape", [(), (2, 3), (0, 3), (3, 0)])
def test_copies_keep_values_of_every_dtype(duplicate, dtype, shape):
    x = naught.to_tensor(np.random.default_rng(0).uniform(0, 100, shape)).astype(dtype).T
    twin = duplicate(x)
    assert twin.dtype == dtype
    assert_array_equal(twin.numpy(), x.numpy(), strict=True)
    twin.zero_()
    assert x.size == 0 or x.any()


@pytest.mark.parametrize("duplicate", DUPLICATORS)
@pytest.mark.parametrize("cls", [naught.Tensor, naught.nn.Parameter])
@pytest.mark.parametrize("stop_gradient", [False, True])
def test_copies_keep_the_class_and_attributes(duplicate, cls, stop_gradient):
    x = cls(naught.ones([2]))
    x.name, x.stop_gradient, x.notes = "x", stop_gradient, [x, x.place, x.dtype]
    twin = duplicate(x)
    assert (type(twin), twin.name, twin.stop_gradient) == (cls, "x", stop_gradient)
    assert twin.notes[0] is twin
    assert twin.notes[1:] == [naught.CPUPlace(), naught.float32]


@pytest.mark.parametrize("duplicate", DUPLICATORS)
@pytest.mark.parametrize("rows", [[], [3, 0, 3]])
def test_copies_of_selected_rows_stay_sparse(duplicate, rows):
    value = naught.randn([len(rows), 2])
    twin = duplicate(naught.SelectedRows(rows, value, 5))
    assert (twin.rows(), twin.shape, twin.value().tolist()) == (rows, [5, 2], value.tolist())
    assert not twin.is_dense()


def test_the_stored_form_of_a_pickle_still_loads():
    stored = (
        b"cnaught.serialization\nrebuild_tensor\n(cnaught.nn.parameter\nParameter\n"
        b"(Vint16\n(I2\nlC\x04\x01\x00\x00\x01tI01\nVw\ntR."
    )
    x = pickle.loads(stored)
    assert (type(x), x.name, x.dtype) == (naught.nn.Parameter, "w", naught.int16)
    assert x.tolist() == [1, 256]


def test_item_iteration_and_transposes_follow_numpy():
    a = np.arange(24).reshape(2, 3, 4)
    x = naught.to_tensor(a)
    for index in (7,), (-5,), (3, 0, -1):
        assert x.T.item(*index) == a.T.item(*index)
    assert [row.tolist() for row in x.mT] == a.mT.tolist()
    assert (23 in x, 24 in x, list(x[:0])) == (True, False, [])
    assert (x.dim(), x.element_size(), x.T.get_strides()) == (3, 8, [1, 4, 12])
    assert f"{x.sum()} {x[0, 0, 1:2]:03d} {x[0]}" == f"276 001 {x[0]!r}"


def test_to_reads_each_of_its_forms():
    x, other = variable([1]), naught.ones([1], "float64")
    for found in [
        x.to("float64"),
        x.to(np.float64, True),
        x.to(naught.CPUPlace(), naught.float64),
        x.to(dtype="float64", device="cpu"),
        x.to(other),
        x.astype("float64"),
    ]:
        assert (found.dtype, found.stop_gradient) == (naught.float64, False)
    assert x.to("cpu") is x.cpu() is x
    assert x.to("cpu", copy=True).data_ptr() != x.data_ptr()


def test_writes_into_a_tensor():
    leaf, source = variable([0, 0]), variable([1, 2])
    leaf.set_value(np.float32([3, 4]))
    assert leaf.tolist() == [3, 4]
    assert leaf.copy_(source * 2).tolist() == [2, 4]
    assert leaf.is_leaf
    (leaf * 1).copy_(source * 3).backward()
    assert (leaf.grad.tolist(), source.grad.tolist()) == ([0, 0], [3, 3])
    assert leaf.detach_().fill_(2).apply_(lambda x: x * x).tolist() == [4, 4]


def test_assign_copies():
    x, output = variable([1, 2]), naught.zeros([5], "int32")
    assert naught.assign(x, output) is output
    (output + naught.assign(x)).backward()
    assert (output.tolist(), x.grad.tolist()) == ([1, 2], [2, 2])
    assert naught.grad(naught.assign([[x[1], 5.0], [x[1], x[0]]]), x)[0].tolist() == [1, 2]
    assert_array_equal(naught.assign(1.5).numpy(), np.array([1.5]), strict=True)


@pytest.mark.parametrize("a", [np.array([[0, 5, 7], [2, 0, 0]]), np.zeros((0, 3), "int64")])
def test_wrappers_follow_numpy(a):
    x = naught.to_tensor(a)
    for found in naught.where(x > 0), x.nonzero(as_tuple=True):
        assert_array_equal([axis.numpy() for axis in found], np.nonzero(a))
    assert_array_equal(naught.where(x > 2, input=x, other=-1).numpy(), np.where(a > 2, a, -1))
    assert_array_equal(x.mod(-3).numpy(), a % -3)
    assert_array_equal(naught.mm(x.T, x).numpy(), a.T @ a)
    assert (naught.shape(x).tolist(), naught.rank(x).item()) == (list(a.shape), 2)


def test_dlpack_shares_memory_unless_told_to_copy():
    a = np.zeros(2)
    shared = naught.utils.dlpack.from_dlpack(naught.utils.dlpack.to_dlpack(naught.from_numpy(a)))
    copied = naught.from_dlpack(a, device="cpu", copy=True)
    a[0] = 1
    assert (shared.tolist(), copied.tolist()) == ([1, 0], [0, 0])


@pytest.mark.parametrize("name", ["float16", "float32", "float64", "complex64", "complex128"])
def test_finfo(name):
    ours, theirs = naught.finfo(name), np.finfo(name)
    for field in "min", "max", "eps", "tiny", "smallest_normal", "resolution", "bits":
        assert theirs.dtype.type(getattr(ours, field)) == getattr(theirs, field)


def test_finfo_of_bfloat16_matches_its_bit_patterns():
    limits = naught.finfo(naught.bfloat16)
    patterns = (np.uint32([0x7F7F, 0x0080, 0x3F81]) << 16).view("float32")
    assert [limits.max, limits.tiny, 1 + limits.eps] == patterns.tolist()


@pytest.mark.parametrize("name", ["uint8", "int8", "int16", "int32", "int64"])
def test_iinfo(name):
    ours, theirs = naught.iinfo(name), np.iinfo(name)
    assert (ours.min, ours.max, ours.bits) == (theirs.min, theirs.max, theirs.bits)


def test_the_default_dtype_reaches_layers():
    naught.set_default_dtype("float64")
    try:
        assert naught.get_default_dtype() == "float64"
        assert naught.nn.Linear(1, 1).weight.dtype == naught.float64
    finally:
        naught.set_default_dtype("float32")


def test_the_random_state_can_be_restored():
    state = naught.get_rng_state()
    first = naught.standard_normal([4]).tolist()
    assert naught.standard_normal([4]).tolist() != first
    naught.set_rng_state(state)
    assert naught.standard_normal([4]).tolist() == first


def test_devices():
    assert naught.set_device("cpu") == naught.CPUPlace() == naught.ones([1]).place
    assert naught.get_device() == "cpu"
    assert naught.ones([1]).place.is_cpu_place()
    kinds = {name.partition(":")[0] for name in naught.device.get_available_device()}
    assert kinds == set(naught.device.get_all_device_type())
    assert naught.is_compiled_with_cuda() == ("gpu" in kinds)
    assert not naught.is_compiled_with_xpu()


def test_flags_control_what_they_name():
    flag, threads = "FLAGS_paddle_num_threads", naught.get_num_threads()
    try:
        naught.set_flags({flag: 1})
        with pytest.raises(ValueError, match="FLAGS_unheard_of"):
            naught.set_flags({flag: 2, "FLAGS_unheard_of": True})
        assert naught.get_flags(flag) == {flag: naught.get_num_threads()} == {flag: 1}
    finally:
        naught.set_num_threads(threads)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: x.item(2), IndexError, "index 2"),
        (lambda x: x.item(0, 0), ValueError, "2 indices"),
        (lambda x: iter(x.sum()), TypeError, "0-D"),
        (lambda x: x.mT, ValueError, "2 axes"),
        (lambda x: x.to("cpu", colour=1), TypeError, "colour"),
        (lambda x: x.to("abacus"), ValueError, "abacus"),
        (lambda x: x.set_value(naught.ones([1])), ValueError, "shape"),
        (lambda x: x.set_value(np.ones(2)), TypeError, "float64"),
        (lambda x: x.apply(abs), RuntimeError, "gradients"),
        (lambda x: naught.assign(naught.ones([3]), x), ValueError, "shape"),
        (lambda x: naught.where(x > 0, x), ValueError, "both"),
        (lambda x: naught.finfo("int32"), ValueError, "int32"),
        (lambda x: naught.iinfo("bool"), ValueError, "bool"),
        (lambda x: naught.set_rng_state([7]), ValueError, "get_rng_state"),
        (lambda x: naught.is_integer(1), TypeError, "Tensor"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(misuse, error, message):
    x = variable([1, 2])
    with pytest.raises(error, match=message):
        misuse(x)
    assert x.tolist() == [1, 2]
