"""`save` and `load`: by themselves, with Paddle, and when things go wrong."""

import argparse
import collections
import errno
import io
import json
import os
import pickle
import pickletools
import resource
import signal
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from support import DTYPES, check, run_python

import naught
from graphs.support import static_mode
from naught import _checkpoints

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMATS = {"2": ("a.pdparams", 2), "3": ("a.pdparams", 3), "4": ("a.pdparams", 4)}
FORMATS["safetensors"] = ("a.safetensors", 4)
each_suffix = pytest.mark.parametrize("name", ["a.pdparams", "a.safetensors"])


@pytest.fixture(scope="module")
def paddle():
    return pytest.importorskip("paddle")


def every_kind(library=naught, dtypes=DTYPES):
    values = library.to_tensor(np.arange(6, dtype="float32").reshape(2, 3))
    state = {dtype: values.cast(dtype) for dtype in dtypes if dtype != "complex128"}
    return state | {
        "a": library.zeros([0, 3]),
        "b": library.zeros([3, 0]),
        "c": library.to_tensor([1.0]),
        "scalar": library.to_tensor(2.5),
    }


def assert_same(actual, expected):
    """Of either library's tensors, and of what holds them."""
    if hasattr(expected, "stop_gradient"):
        assert hasattr(actual, "stop_gradient")
        actual, expected = actual.numpy(), expected.numpy()
    assert type(actual) is type(expected)
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_same(actual[key], expected[key])
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert actual == expected


def nested(library):
    return {
        "model": collections.OrderedDict(w=library.ones([2, 0]), b=library.to_tensor([1, 2])),
        "history": [library.to_tensor(0.5), (library.to_tensor([True]), "text"), np.arange(3.0)],
        "epoch": 3,
        "best": np.float32(0.25),
        "tags": {"x", 1j},
        "nothing": None,
    }


@pytest.mark.parametrize("form", FORMATS)
def test_keys_shapes_and_dtypes_survive(tmp_path, form):
    name, protocol = FORMATS[form]
    state = every_kind()
    state |= {"view": state["int32"].T, "repeated": state["c"].expand([2, 2])}
    state["tracked"] = naught.nn.Linear(2, 3).weight * 2
    naught.save(state, tmp_path / name, protocol)
    loaded = naught.load(tmp_path / name)
    assert_same(loaded, state)
    assert all(x.stop_gradient and x.place == state["c"].place for x in loaded.values())
    arrays = naught.load(str(tmp_path / name), return_numpy=True)
    assert_same(arrays, {key: x.numpy() for key, x in state.items()})
    assert all(array.flags.writeable for array in arrays.values())

    naught.save({}, tmp_path / name, protocol)
    assert naught.load(tmp_path / name) == {}


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_nestings_survive_in_the_protocol_asked_for(protocol):
    file = io.BytesIO()
    values = [nested(naught), naught.to_tensor([1j], "complex128"), 7, {"text": np.array(["ab"])}]
    for value in values:
        naught.save(value, file, protocol)
    assert file.getvalue()[1] == protocol
    assert max(code.proto for code, _, _ in pickletools.genops(file.getvalue())) <= protocol
    file.seek(0)
    assert_same([naught.load(file) for _ in values], values)


def test_names_order_sharing_and_cycles_survive(tmp_path):
    path, layer = tmp_path / "a", naught.nn.Linear(2, 3)
    naught.save(layer.state_dict(), path)
    assert [x.name for x in naught.load(path).values()] == [layer.weight.name, layer.bias.name]
    table = naught.load(path, keep_name_table=True)["StructuredToParameterName@@"]
    assert table == {"weight": layer.weight.name, "bias": layer.bias.name}

    ring = [layer.weight, layer.weight]
    ring.append(ring)
    naught.save({"ring": {"ring": ring}}, path)
    first, second, rest = ring = naught.load(path)["ring"]["ring"]
    assert first is second and rest is ring and first.name == layer.weight.name


@pytest.mark.parametrize("protocol", [2, 3, 4])
@pytest.mark.parametrize("make", [every_kind, nested, lambda x: x.ones([2]), lambda _: [np.eye(2)]])
def test_paddle_and_we_read_the_same_from_each_others_files(paddle, tmp_path, make, protocol):
    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    naught.save(make(naught), ours, protocol)
    paddle.save(make(paddle), theirs, protocol)
    for return_numpy in False, True:
        expected = paddle.load(theirs, return_numpy=return_numpy)
        assert_same(paddle.load(ours, return_numpy=return_numpy), expected)
        assert_same(naught.load(theirs, return_numpy=return_numpy), expected)


def test_paddles_call_of_eval_is_understood_without_running_it(paddle, tmp_path):
    path, owner = str(tmp_path / "dense"), paddle.to_tensor([1.0, 2.0])
    paddle.save([owner.get_tensor()], path)
    assert b"eval" in Path(path).read_bytes()
    check(naught.load(path)[0], [1, 2], "float32")


def test_split_arrays_are_joined_here_and_in_paddle(paddle, tmp_path, monkeypatch):
    monkeypatch.setattr(_checkpoints, "_LARGEST_UNSPLIT", 17)
    path, state = str(tmp_path / "a.pdparams"), every_kind(dtypes=["uint8", "float32", "int64"])
    naught.save(state, path, protocol=2)
    stored = pickle.loads(Path(path).read_bytes())
    assert len(stored["UnpackBigParamInfor@@"]["int64"]["slices"]) == 3
    assert_same(naught.load(path), state)
    assert_same(paddle.load(path), state)


def test_training_resumes_in_the_other_library(paddle, tmp_path):
    def train(library, steps, start, end):
        with library.utils.unique_name.guard():
            model = library.nn.Linear(3, 2)
            schedule = library.optimizer.lr.StepDecay(0.1, step_size=2, gamma=0.5)
            adam = library.optimizer.Adam(schedule, parameters=model.parameters())
            if start:
                model.set_state_dict(library.load(f"{tmp_path}/{start}.pdparams"))
                adam.set_state_dict(library.load(f"{tmp_path}/{start}.pdopt"))
            for _ in range(steps):
                (model(library.eye(3)) - 1).square().sum().backward()
                adam.step()
                adam.clear_grad()
                schedule.step()
        library.save(model.state_dict(), f"{tmp_path}/{end}.pdparams")
        library.save(adam.state_dict(), f"{tmp_path}/{end}.pdopt")
        return model.weight.numpy()

    train(paddle, 1, None, "first")
    train(naught, 2, "first", "second")
    expected = train(paddle, 4, "first", "straight")
    np.testing.assert_allclose(train(paddle, 2, "second", "third"), expected, atol=1e-6)


def test_arrays_of_other_writers_load(tmp_path):
    arrays = {
        "columns": np.asfortranarray(np.arange(600.0).reshape(20, 30)),
        "permuted": np.arange(24.0).reshape(2, 3, 4).transpose(1, 2, 0),
        "swapped": np.arange(3, dtype=">i4"),
    }
    for protocol in range(2, 6):
        content = pickle.dumps(arrays, protocol)
        if protocol == 2:
            content = content.replace(b"numpy._core", b"numpy.core")
        for key, tensor in naught.load(io.BytesIO(content)).items():
            check(tensor, arrays[key])
    naught.save({"rng": np.random.get_state(), "arrays": arrays}, tmp_path / "a")
    loaded = naught.load(tmp_path / "a")
    np.random.set_state(loaded["rng"])  # No tensor has its dtype, uint32.
    check(loaded["arrays"]["swapped"], [0, 1, 2], "int32")


def test_the_safetensors_package_and_we_read_each_others_files(tmp_path):
    package = pytest.importorskip("safetensors.numpy")
    state = every_kind(dtypes=set(DTYPES) - {"bfloat16"})
    arrays = {key: x.numpy() for key, x in state.items()}
    naught.save(state | {"c": arrays["c"]}, tmp_path / "ours", safetensors=True)
    assert_same(package.load_file(tmp_path / "ours"), arrays)
    package.save_file(arrays, tmp_path / "theirs.safetensors", {"format": "pt"})
    assert_same(naught.load(tmp_path / "theirs.safetensors"), state)


@each_suffix
def test_large_tensors_stream(tmp_path, name):
    state = {key: naught.rand([3_000_001]) for key in "ab"}
    tracemalloc.start()
    naught.save(state, tmp_path / name)
    loaded = naught.load(tmp_path / name)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e6
    assert_same(loaded, state)
    for size in 20_000_000, 12_000_100, 500:
        os.truncate(tmp_path / name, size)
        with pytest.raises(ValueError, match=f"{name}.*(cut short|ends before)"):
            naught.load(tmp_path / name)


def test_long_bytes_of_every_kind_load(tmp_path):
    numbers, blob = np.arange(20_000.0), bytes(70_000)
    arrays = [numbers.reshape(100, 200).T, numbers.astype(">f8"), numbers.astype("U5")]
    rest = [blob, bytearray(blob), blob + b"1", blob + b"2", "a" * 70_000]
    (tmp_path / "a").write_bytes(pickle.dumps([arrays, rest, numbers], 4))
    loaded = naught.load(tmp_path / "a")
    check(loaded[0][0], arrays[0])
    check(loaded[0][1], numbers)
    assert_same([loaded[0][2], loaded[1]], [arrays[2], rest])
    check(loaded[2].add_(naught.ones([1], "float64")), numbers + 1)


@pytest.mark.parametrize("name", ["state-2.pdparams", "state-4.pdparams", "state.safetensors"])
def test_stored_state_dicts_load(name):
    assert_same(naught.load(FIXTURES / name), every_kind())


def test_stored_nestings_and_optimizers_load():
    assert_same(naught.load(FIXTURES / "nested.pdparams"), nested(naught))
    weight = naught.nn.Parameter(naught.zeros([2]), name="weight")
    schedule = naught.optimizer.lr.StepDecay(0.1, 2)
    adam = naught.optimizer.Adam(schedule, parameters=[weight])
    adam.set_state_dict(naught.load(FIXTURES / "adam.pdopt"))
    check(adam.state_dict()["weight_moment1_0"], [0.1, 0.1])
    assert schedule.last_epoch == 1


def test_checkpoints_work_in_static_mode(tmp_path):
    with static_mode():
        naught.save({"w": naught.nn.Linear(2, 2).bias}, tmp_path / "a")
        loaded = naught.load(tmp_path / "a")
    check(loaded["w"], [0, 0])


# Files that are not what they should be.


class Calls:
    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce__(self):
        return self.reduction


def test_loading_runs_no_code(tmp_path):
    marker = tmp_path / "marker"
    for call, message in [
        (Calls(os.mkdir, (str(marker),)), "would call posix.mkdir"),
        (Calls(eval, (f"open({str(marker)!r}, 'w')", {})), "would call eval"),
        (Calls(getattr, ("", "upper")), "would call builtins.getattr"),
        (Calls(np.dtype, ("O8",)), "not of numbers or text"),
        (np.array([{}]), "not of numbers or text"),
        (naught.nn.Linear(1, 1), "would call naught"),
    ]:
        (tmp_path / "a.pdparams").write_bytes(pickle.dumps({"w": call}))
        with pytest.raises(ValueError, match=rf"a\.pdparams.*{message}"):
            naught.load(tmp_path / "a.pdparams")
    assert not marker.exists()


def test_saving_what_load_refuses_warns(tmp_path):
    with pytest.warns(UserWarning, match="argparse.Namespace") as caught:
        naught.save({"options": argparse.Namespace(rate=1)}, tmp_path / "a")
    assert caught[0].filename == __file__
    assert pickle.loads((tmp_path / "a").read_bytes())["options"].rate == 1


@each_suffix
def test_a_file_cut_anywhere_is_named(tmp_path, name):
    path = tmp_path / name
    naught.save(every_kind(dtypes=["int8"]), path)
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        with pytest.raises(ValueError, match=name):
            naught.load(path)


@each_suffix
def test_a_changed_byte_never_crashes(tmp_path, name):
    path = tmp_path / name
    naught.save(every_kind(dtypes=["bool"]), path)
    whole = path.read_bytes()
    with open(path, "r+b", buffering=0) as file:
        for position, byte in enumerate(whole):
            os.pwrite(file.fileno(), bytes([byte ^ 1 << position % 4]), position)
            try:
                naught.load(path)
            except ValueError as error:
                assert name in str(error)
            os.pwrite(file.fileno(), bytes([byte]), position)


def write_safetensors(path, data, dtype, shape):
    entry = {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}
    header = json.dumps({"w": entry, "__metadata__": None}).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + data)
    return path


def test_safetensors_headers_are_checked(tmp_path):
    path = tmp_path / "a.safetensors"
    for dtype in "F8_E4M3", "U16", "U64":
        with pytest.raises(ValueError, match=f"holds 'w' as {dtype}, .* reads BOOL, U8"):
            naught.load(write_safetensors(path, bytes(8), dtype, [8]))
    for shape in [3], [-1], [2**62, 4], [1] * 40, [1.0]:
        with pytest.raises(ValueError, match=r"a\.safetensors' is damaged"):
            naught.load(write_safetensors(path, bytes(4), "F32", shape))
    flags = naught.load(write_safetensors(path, b"\0\1\7", "BOOL", [3]))["w"]
    assert flags.sum().item() == 2


def test_a_mismatched_state_dict_names_its_keys(tmp_path):
    naught.save({"weight": naught.ones([2, 2]), "other": naught.ones([1])}, tmp_path / "a")
    with pytest.warns(UserWarning) as caught:
        result = naught.nn.Linear(2, 3).set_state_dict(naught.load(tmp_path / "a"))
    assert result == (["weight", "bias"], ["weight", "other"])
    assert "weight: expected the shape [2, 3], not [2, 2]" in str(caught[0].message)


ONE = naught.ones([1])


@pytest.mark.parametrize(
    ("value", "name", "options", "error", "message"),
    [
        ([naught.nn.ReLU()], "a", {}, ValueError, "save its state_dict"),
        ({"w": naught.SelectedRows([0], ONE, 2)}, "a", {}, TypeError, "SelectedRows"),
        ({"w": naught.SelectedRows([0], ONE, 2)}, "a.safetensors", {}, TypeError, "SelectedRows"),
        ({}, "a", {"protocol": 5}, ValueError, "2, 3 or 4"),
        (ONE, "a", {"use_binary_format": True}, NotImplementedError, "use_binary_format"),
        (ONE, "a.safetensors", {}, TypeError, "holds a dict"),
        ({"step": 1}, "a.safetensors", {}, TypeError, "'step' is a"),
        ({"z": ONE.cast("complex128")}, "a.safetensors", {}, ValueError, "complex128.*'z'"),
        ({}, "folder/", {}, ValueError, "must end in a name"),
        ({}, ".", {}, IsADirectoryError, "directory"),
    ],
)
def test_what_cannot_be_saved_leaves_nothing(tmp_path, value, name, options, error, message):
    with pytest.raises(error, match=message):
        naught.save(value, f"{tmp_path}/{name}", **options)
    assert os.listdir(tmp_path) == []


@each_suffix
def test_bad_paths_and_options_are_named(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        naught.load(tmp_path / name)
    with pytest.raises(NotImplementedError, match="model_filename"):
        naught.load(tmp_path / name, model_filename="model")
    with pytest.raises(TypeError, match="path must be"):
        naught.load(None)


# Atomicity.


@each_suffix
def test_a_full_disk_leaves_the_old_file(tmp_path, name):
    path = tmp_path / name
    naught.save({"w": ONE}, path)
    descriptors = os.listdir("/proc/self/fd")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match=name) as caught:
            naught.save({"w": naught.ones([100_000])}, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert os.listdir(tmp_path) == [name] and len(os.listdir("/proc/self/fd")) == len(descriptors)
    assert_same(naught.load(path), {"w": ONE})


@each_suffix
def test_a_kill_leaves_the_old_file(tmp_path, name):
    path = tmp_path / name
    naught.save({"w": ONE}, path)
    # The system ends the process in the middle of a write, when the file reaches the limit.
    status = run_python(f"""
        import os, resource, signal, naught
        if os.fork() == 0:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
            naught.save({{"w": naught.ones([100_000])}}, {str(path)!r})
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert int(status) == -signal.SIGXFSZ
    assert_same(naught.load(path), {"w": ONE})


def test_saving_keeps_links_modes_and_pipes(tmp_path):
    real, link, pipe = tmp_path / "new" / "real", tmp_path / "link", tmp_path / "pipe"
    naught.save(1, real)
    real.chmod(0o600)
    link.symlink_to(real)
    naught.save(2, link)
    assert (naught.load(real), link.is_symlink(), real.stat().st_mode & 0o777) == (2, True, 0o600)

    os.mkfifo(pipe)
    writer = threading.Thread(target=naught.save, args=([ONE], pipe))
    writer.start()
    assert_same(naught.load(pipe), [ONE])
    writer.join()
    assert pipe.is_fifo()
