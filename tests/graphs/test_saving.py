"""`jit.save` and `jit.load`: one safetensors file, with the graph as JSON in its metadata."""

import contextlib
import json
import random
import resource
import signal
import zlib
from pathlib import Path

import numpy as np
import pytest

import naught
from naught import jit, nn
from naught.static import InputSpec
from python.support import DTYPES, run_python

from .support import Classifier, assert_same, batches, sample, with_gradients

SPEC = [InputSpec([None, 3], name="x")]
BAD_FILE = (ValueError, RuntimeError, OSError)


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "model")


@pytest.fixture
def saved(path):
    jit.save(Classifier(), path, SPEC)
    return path


def file_of(path):
    return Path(f"{path}.naught")


def parts_of(path):
    """The header and the bytes of the weights."""
    whole = file_of(path).read_bytes()
    end = 8 + int.from_bytes(whole[:8], "little")
    return json.loads(whole[8:end]), whole[end:]


def metadata_of(path):
    return parts_of(path)[0]["__metadata__"]


def write_parts(path, header, data):
    text = json.dumps(header).encode()
    file_of(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def edit_metadata(path, **changes):
    """As another program that writes the format would, with a right checksum."""
    header, data = parts_of(path)
    metadata = header.pop("__metadata__") | changes
    weights = b"".join(data[slice(*header[name]["data_offsets"])] for name in sorted(header))
    metadata["crc32"] = f"{zlib.crc32(metadata['graph'].encode() + weights):08x}"
    write_parts(path, header | {"__metadata__": metadata}, data)


def test_boxes_traced_with_two_kept_and_called_with_none(path):
    keep = jit.to_static(lambda boxes, scores: boxes[scores > 0.5] * 2)
    boxes = sample(3, 4)
    assert keep(boxes, naught.to_tensor([0.9, 0.1, 0.7])).shape == [2, 4]
    jit.save(keep, path, [InputSpec([None, 4]), InputSpec([None])])
    loaded = jit.load(path)
    assert loaded(boxes, naught.zeros([3])).shape == [0, 4]
    assert loaded(boxes[:0], naught.zeros([0])).shape == [0, 4]
    assert_same(loaded(boxes, naught.ones([3])), boxes * 2)


def test_a_layer_at_every_size(saved):
    loaded = jit.load(saved)
    assert isinstance(loaded, jit.TranslatedLayer)
    for call in batches(0, 1, 70):
        assert_same(with_gradients(loaded, *call), with_gradients(Classifier(), *call))


def test_the_spec_may_come_from_to_static_or_from_a_call(path):
    called = jit.to_static(Classifier())
    called(sample(4, 3))
    for layer in (jit.to_static(Classifier(), input_spec=SPEC), called):
        jit.save(layer, path)
        assert_same(jit.load(path)(sample(4, 3)), Classifier()(sample(4, 3)))


def test_example_tensors_as_the_spec(path):
    jit.save(Classifier(), path, [sample(4, 3)])
    assert_same(jit.load(path)(sample(4, 3)), Classifier()(sample(4, 3)))


def test_with_no_spec_at_all_saving_says_so(path):
    with pytest.raises((ValueError, TypeError), match="input_spec"):
        jit.save(Classifier(), path)


@pytest.mark.parametrize(
    "x", [np.ones((2, 4), "float32"), np.ones(3, "float32"), np.ones((2, 3), int)]
)
def test_a_loaded_model_checks_its_input(path, x):
    jit.save(jit.to_static(lambda x: x + 1), path, [InputSpec([None, 3], name="pixels")])
    with pytest.raises((ValueError, TypeError), match="pixels"):
        jit.load(path)(naught.to_tensor(x))


def test_constants_numbers_and_several_results(path):
    captured = sample(3)

    def function(x):
        floor = naught.where(x > 0, x, -np.inf)
        big = x.cast("int64") + (2**62 + 1) - 2**62
        return x * captured + naught.to_tensor([1.0, 2, 3]), floor, x * np.nan, big, 1 / (x * -0.0)

    jit.save(jit.to_static(function), path, SPEC)
    json.loads(metadata_of(path)["graph"], parse_constant=pytest.fail)
    for (x,) in batches(0, 4):
        assert_same(list(jit.load(path)(x)), list(function(x)))


def test_saving_takes_eval_mode_and_changes_nothing(path):
    class Noisy(Classifier):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", naught.zeros([]))

        def forward(self, x):
            self.calls.add_(naught.ones([]))
            return super().forward(x + naught.rand(x.shape) * self.training) * self.calls

    model, x = Noisy(), sample(4, 3)
    naught.seed(1)
    jit.save(model, path, SPEC)
    drawn = naught.rand([2])
    naught.seed(1)
    assert_same(drawn, naught.rand([2]))
    assert (model.training, model.calls.item()) == (True, 0)
    model.eval()
    loaded = jit.load(path)
    for _ in range(3):
        assert_same(loaded(x), model(x))


def test_a_loaded_model_can_be_tuned_traced_and_saved_again(saved):
    def tune(model):
        optimizer = naught.optimizer.SGD(0.1, model.parameters())
        model.train()
        for (x,) in batches(4, 0, 2):
            model(x).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
        return nn.Sequential(model, nn.Tanh())

    tuned, expected = tune(jit.load(saved)), tune(Classifier())(sample(5, 3))
    jit.save(tuned, saved, SPEC)
    for model in (jit.to_static(tuned), tuned, jit.load(saved)):
        assert_same(model(sample(5, 3)), expected)


def test_shared_weights_stay_shared(path):
    layer = nn.Linear(3, 3)
    jit.save(nn.Sequential(layer, nn.Tanh(), layer), path, SPEC)
    assert len(jit.load(path).parameters()) == 2


def test_another_process_needs_only_the_files(saved):
    source = f"import naught; print(naught.jit.load({saved!r})(naught.ones([1, 3])).tolist())"
    expected = Classifier()(naught.ones([1, 3])).numpy()
    np.testing.assert_allclose(json.loads(run_python(source)), expected, rtol=1e-5)


def test_saving_makes_folders_and_leaves_one_file(tmp_path):
    for _ in range(2):
        jit.save(Classifier(), str(tmp_path / "new" / "v1.5"), SPEC)
    assert {file.name for file in (tmp_path / "new").iterdir()} == {"v1.5.naught"}


def test_the_safetensors_package_reads_the_weights(saved):
    weights = pytest.importorskip("safetensors.numpy").load_file(file_of(saved))
    expected = {name: value.numpy() for name, value in Classifier().state_dict().items()}
    np.testing.assert_equal(weights, expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_weights_of_each_dtype_shape_and_layout(path, dtype):
    values = sample(4, 3).abs().cast(dtype)
    weights = [values.t(), values[:0], values[0, 0]]
    jit.save(jit.to_static(lambda x: [x, *(w.clone() for w in weights)]), path, SPEC)
    assert_same(list(jit.load(path)(sample(1, 3))[1:]), weights, tolerance=0)
    assert pytest.importorskip("safetensors").deserialize(file_of(path).read_bytes())


def test_another_program_can_write_the_format(saved):
    edit_metadata(saved, graph=metadata_of(saved)["graph"].replace('"tanh"', '"sin"'))
    model, x = Classifier(), sample(2, 3)
    assert_same(jit.load(saved)(x), model.out(model.hidden(x).sin()))


# Files that must be refused.


def assert_refused(path, reason=r"model\.naught"):
    with pytest.raises(BAD_FILE, match=reason):
        jit.load(path)


def test_a_missing_file(path):
    with pytest.raises(FileNotFoundError, match=r"model\.naught"):
        jit.load(path)


def test_a_truncated_file(saved):
    whole = file_of(saved).read_bytes()
    for length in (0, 1, 7, 8, 9, len(whole) // 2, len(whole) - 1):
        file_of(saved).write_bytes(whole[:length])
        assert_refused(saved)


def test_weights_without_a_graph(path):
    pytest.importorskip("safetensors.numpy").save_file({"w": np.ones(3)}, file_of(path))
    assert_refused(path)


def test_a_newer_version(saved):
    assert metadata_of(saved)["version"] == "1"
    edit_metadata(saved, version="2")
    assert_refused(saved, "version 2")


@pytest.mark.parametrize("text", ["", "{}", "[]", "null", "[" * 100_000], ids=len)
def test_json_that_is_no_graph(saved, text):
    edit_metadata(saved, graph=text)
    assert_refused(saved)


def test_an_unknown_operator_is_named_and_not_looked_up(saved):
    edit_metadata(saved, graph=metadata_of(saved)["graph"].replace('"tanh"', '"print"'))
    assert_refused(saved, "print")


def test_any_changed_byte_is_noticed_or_harmless(saved):
    whole, generator, x = file_of(saved).read_bytes(), random.Random(0), sample(2, 3)
    expected = Classifier()(x)
    for position in range(len(whole)):
        byte = bytes([generator.choice(b'0123456789-"[]{},\x00\xff')])
        file_of(saved).write_bytes(whole[:position] + byte + whole[position + 1 :])
        try:
            loaded = jit.load(saved)
        except BAD_FILE as error:
            assert "model.naught" in str(error)
        else:
            assert_same(loaded(x), expected)


def replacements(value):
    """Copies of a JSON value with one part replaced or dropped."""
    yield from (None, -1, 99, 2**40, 0.5, "x", [], {})
    if isinstance(value, dict):
        for key, part in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: changed} for changed in replacements(part))
    elif isinstance(value, list):
        for i, part in enumerate(value):
            yield value[:i] + value[i + 1 :]
            yield from ([*value[:i], changed, *value[i + 1 :]] for changed in replacements(part))


def load_and_call(path):
    """A file that makes no sense may give any numbers, but nothing worse than an exception."""
    with contextlib.suppress(*BAD_FILE, TypeError, IndexError):
        jit.load(path)(sample(2, 3))


def test_any_changed_field_of_the_header_is_survived(saved):
    header, data = parts_of(saved)
    for changed in replacements(header):
        write_parts(saved, changed, data)
        load_and_call(saved)


def with_control_flow(x):
    kept = x[x[:, 0] > 0, : x.shape[1] - 1]
    return naught.static.nn.cond(kept.shape[0] > 1, lambda: kept.sum(0), lambda: x.mean(0)[1:])


@pytest.mark.parametrize("model", [Classifier, lambda: with_control_flow])
def test_any_changed_field_of_the_graph_is_survived(path, model):
    jit.save(model(), path, SPEC)
    for graph in replacements(json.loads(metadata_of(path)["graph"])):
        edit_metadata(path, graph=json.dumps(graph))
        load_and_call(path)


@contextlib.contextmanager
def files_limited_to(size):
    """As on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_failed_save_leaves_the_old_model(saved):
    model = nn.Linear(3, 10_000)
    with files_limited_to(10_000), pytest.raises(BAD_FILE, match="model"):
        jit.save(model, saved, SPEC)
    assert set(Path(saved).parent.iterdir()) == {file_of(saved)}
    assert_same(jit.load(saved)(sample(2, 3)), Classifier()(sample(2, 3)))
