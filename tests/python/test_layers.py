"""Layers on empty tensors, in graphs, and where they go beyond Paddle's."""

import copy
import pickle

import numpy as np
import pytest
from layer_cases import CASES, WRONG_IN_PADDLE, build, leaves
from support import check, check_zero_gradient, leaf

import naught
from graphs.support import assert_same, sample, static_mode
from naught import nn
from naught.nn import initializer
from naught.static import InputSpec

every_layer = pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
recurrent = pytest.mark.parametrize("kind", [nn.SimpleRNN, nn.GRU, nn.LSTM])


def tensors(arrays):
    return [None if each is None else naught.to_tensor(each) for each in arrays]


def has_one_batch(case):
    """Whether axis 0 of every input is the batch, and nothing else depends on it."""
    source, *arrays = case
    sizes = {None if each is None else len(each) for each in arrays}
    return len(sizes) == 1 and not source.startswith(("SpectralNorm", "CosineSimilarity"))


batched = pytest.mark.parametrize(
    "case", list(filter(has_one_batch, CASES)), ids=lambda case: case[0]
)


def trained(layer):
    return [each for each in layer.parameters() if each.trainable]


@batched
def test_an_empty_batch_changes_nothing(case):
    layer = build(naught, case[0])
    before = {key: each.numpy() for key, each in layer.state_dict().items() if key[-2] != "_"}
    inputs = tensors(each[:0] for each in case[1:])
    inputs[0].stop_gradient = False
    result = leaves(layer(*inputs))[0]
    result.sum().backward()
    check_zero_gradient(*trained(layer), *inputs[: inputs[0].is_floating_point()])
    for key, value in before.items():
        assert layer.state_dict()[key].numpy().tobytes() == value.tobytes()
    assert result.shape[1:] == leaves(layer(*tensors(case[1:])))[0].shape[1:]


@every_layer
def test_a_traced_layer_trains_as_it_does_eagerly(case):
    eager = build(naught, case[0])
    twin = copy.deepcopy(eager)
    traced = naught.jit.to_static(lambda *inputs: twin(*inputs))
    for step in range(3):
        found = []
        for function, layer in (traced, twin), (eager, eager):
            naught.seed(step)
            results = function(*tensors(case[1:]))
            if trained(layer):
                leaves(results)[0].square().sum().backward()
            found.append([results, [each.grad for each in trained(layer)], layer.state_dict()])
        assert_same(*found, tolerance=1e-4)
    assert traced.get_traced_count() == 1
    assert traced.replay_count == 2


@batched
def test_a_saved_layer_takes_any_batch(case, tmp_path):
    layer = build(naught, case[0]).eval()
    specs = [InputSpec([None, *each.shape[1:]], each.dtype.name) for each in case[1:]]
    naught.jit.save(layer, str(tmp_path / "model"), specs)
    loaded = naught.jit.load(str(tmp_path / "model"))
    for size in 0, 2:
        inputs = tensors(each[:size] for each in case[1:])
        for found, expected in zip(leaves(loaded(*inputs)), leaves(layer(*inputs)), strict=True):
            check(found, expected.numpy(), atol=1e-5)


@batched
def test_a_layer_runs_in_a_static_program(case):
    naught.seed(0)
    expected = leaves(build(naught, case[0]).eval()(*tensors(case[1:])))[0]
    feed = {f"x{k}": each for k, each in enumerate(case[1:])}
    with static_mode():
        naught.seed(0)
        inputs = [
            naught.static.data(k, [None, *x.shape[1:]], x.dtype.name) for k, x in feed.items()
        ]
        result = leaves(build(naught, case[0]).eval()(*inputs))[0]
        (found,) = naught.static.Executor().run(feed=feed, fetch_list=[result])
    check(expected, found, atol=1e-5)


@every_layer
def test_a_layer_survives_pickling(case):
    layer = build(naught, case[0]).eval()
    assert_same(pickle.loads(pickle.dumps(layer))(*tensors(case[1:])), layer(*tensors(case[1:])))


@pytest.mark.parametrize(("source", "x"), WRONG_IN_PADDLE.items(), ids=WRONG_IN_PADDLE)
def test_the_gradient_is_the_derivative(source, x):
    naught.seed(0)
    layer, x = build(naught, source).astype("float64"), leaf(x)
    seed, step = (sample(*x.shape, dtype="float64", seed=k) for k in (1, 2))
    (gradient,) = naught.grad(layer(x), x, seed)
    change = (layer(x + 1e-6 * step) - layer(x - 1e-6 * step)) / 2e-6
    assert (gradient * step).sum().item() == pytest.approx((change * seed).sum().item(), 1e-5)


def test_a_convolution_of_no_channels_gives_its_bias():
    layer = nn.Conv2D(0, 2, 3, bias_attr=initializer.Assign([1.0, 2.0]))
    check(layer(naught.zeros([1, 0, 3, 3])), [[[[1]], [[2]]]])


def test_a_setting_can_be_changed():
    layer = nn.Dropout(0.0, name="kept")
    layer.p = 1.0
    check(layer(naught.ones([2])), [0, 0])
    check(layer.eval()(naught.ones([2])), [1, 1])
    assert layer(naught.ones([2])).name == "kept"
    assert repr(layer) == "Dropout(p=1.0, inplace=False, mode=upscale_in_train, name=kept)"


def test_a_loss_layer_has_a_value_for_nothing():
    check(nn.CrossEntropyLoss(empty=0)(naught.zeros([0, 3]), naught.zeros([0], "int64")), 0)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("Conv2D(3, 4, 3, groups=2)", "groups must divide"),
        ("Conv2D(3, 4, [3, 3, 3])", "kernel_size must be one size or 2"),
        ("Conv1D(3, 4, 3, data_format='NCHW')", "NCL or NLC"),
        ("Conv2D(3, 4, 3, padding_mode='wrap')", "padding_mode"),
        ("BatchNorm2D(1)(T([[1.0]]))", "must have 4 axes"),
        ("Embedding(3, 2, 3)", "padding_idx"),
        ("MultiHeadAttention(8, 3)", "num_heads must divide"),
        ("TransformerEncoderLayer(8, 2, 4, activation='none')", "activation"),
        ("LSTM(1, 2, direction='back')", "direction"),
        ("LSTM(1, 2)(T([[[1.0]]]), T([[[0.0, 0.0]]]))", "must be a pair"),
        ("GRU(1, 2)(T([[[1.0]]]), T([[[0.0]]]))", r"hidden state must have shape \[1, 2\]"),
        ("GRU(2, 2)(T([[[1.0]]]))", "weight_ih must have shape"),
        ("AdaptiveLogSoftmaxWithLoss(4, 6, [4, 2])", "cutoffs"),
        ("utils.remove_weight_norm(nn.Linear(1, 1))", "no weight norm"),
    ],
)
def test_bad_arguments_are_named(source, message):
    with pytest.raises(ValueError, match=message):
        build(naught, source)


@recurrent
def test_no_steps_leave_the_states_as_they_were(kind):
    layer = kind(3, 4, 2, "bidirect")
    first = sample(4, 2, 4, tracked=True)
    outputs, last = layer(sample(2, 0, 3), (first, first) if kind is nn.LSTM else first)
    assert outputs.shape == [2, 0, 8]
    check(leaves(last)[0], first.numpy())
    leaves(last)[0].sum().backward()
    check(first.grad, np.ones(first.shape))
    check_zero_gradient(*layer.parameters())


@recurrent
def test_a_saved_recurrent_layer_takes_any_length(kind, tmp_path):
    class Ragged(kind):
        def forward(self, x, lengths):
            _, states = super().forward(x)
            return super().forward(x, states, lengths)

    layer = Ragged(3, 4, 2, "bidirect")
    specs = [InputSpec([None, None, 3]), InputSpec([None], "int64")]
    naught.jit.save(layer, str(tmp_path / "model"), specs)
    loaded = naught.jit.load(str(tmp_path / "model"))
    for batch, length in (3, 5), (2, 0), (0, 2), (1, 1):
        inputs = sample(batch, length, 3), naught.arange(batch) + 1
        for found, expected in zip(leaves(loaded(*inputs)), leaves(layer(*inputs)), strict=True):
            check(found, expected.numpy(), atol=1e-6)


@recurrent
def test_one_trace_serves_every_length(kind):
    layer = kind(3, 4)
    traced = naught.jit.to_static(lambda x: layer(x), [InputSpec([None, None, 3])])
    for length in 3, 0, 1, 6:
        assert_same(traced(sample(2, length, 3)), layer(sample(2, length, 3)))
    assert traced.get_traced_count() == 1


class Accumulator(nn.RNNCellBase):
    state_shape = {"total": (2,)}  # noqa: RUF012

    def forward(self, inputs, states, gain=1):
        total = states["total"] + inputs[0] * inputs[1] * gain
        return [total], {"total": total}


def test_any_cell_runs_over_any_nesting():
    x = naught.ones([2, 3, 2])
    (outputs,), last = nn.RNN(Accumulator())((x, x), None, naught.to_tensor([3, 1]), gain=2)
    check(outputs[0, :, 0], [2, 4, 6])
    check(last["total"], [[6, 6], [2, 2]])
    (outputs,), last = nn.RNN(Accumulator())((x[:, :0], x[:, :0]))
    assert outputs.shape == [2, 0, 2]
    check(last["total"], np.zeros((2, 2)))


@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("keys", [0, 3])
def test_attention_to_no_keys_gives_zeros(need_weights, keys):
    layer = nn.MultiHeadAttention(4, 2, need_weights=need_weights, bias_attr=False)
    query, memory = sample(2, 3, 4, tracked=True), sample(2, keys, 4, tracked=True)
    result = leaves(layer(query, memory, memory, naught.zeros([3, keys], "bool")))[0]
    check(result, np.zeros((2, 3, 4)))
    result.sum().backward()
    check_zero_gradient(query, memory, *layer.parameters())


@pytest.mark.parametrize("is_traced", [False, True])
def test_decoding_from_an_empty_cache_matches_the_whole_sequence(is_traced):
    model = nn.Transformer(8, 2, 1, 2, 16).eval()
    memory, tokens = sample(2, 5, 8), sample(2, 4, 8)
    whole = model.decoder(tokens, memory, model.generate_square_subsequent_mask(4))

    def step(token, cache):
        return model.decoder(token, memory, cache=cache)

    step = naught.jit.to_static(step) if is_traced else step
    cache = model.decoder.gen_cache(memory)
    assert cache[0][0].k.shape == [2, 2, 0, 4]
    for position in range(4):
        result, cache = step(tokens[:, position : position + 1], cache)
        check(result[:, 0], whole[:, position].numpy(), atol=1e-5)


def test_adaptive_softmax_is_a_distribution_and_trains_its_clusters():
    layer = nn.AdaptiveLogSoftmaxWithLoss(8, 9, [2, 5], head_bias=True)
    x, label = sample(3, 8), naught.to_tensor([0, 3, 8])
    table = layer.log_prob(x)
    check(table.exp().sum(1), np.ones(3))
    check(layer.predict(x), table.numpy().argmax(1))
    output, loss = layer(x, label)
    check(output, table.numpy()[range(3), label.numpy()], atol=1e-6)
    loss.backward()
    assert [each.grad is not None for each in layer.parameters()] == [True] * 6


def test_a_normalised_weight_follows_its_parameters():
    layer = nn.utils.weight_norm(nn.Linear(3, 2), dim=1)
    layer.weight_g.set_value(np.array([2, 3], "float32"))
    check(layer.weight.norm(axis=0), [2, 3])
    with pytest.raises(RuntimeError, match="already"):
        nn.utils.spectral_norm(layer)


def test_containers_register_their_members():
    layers = nn.LayerDict({"a": nn.Linear(1, 1, bias_attr=False), "b": nn.ReLU()})
    layers.update([("c", nn.ParameterList([nn.Parameter(naught.ones([1]))]))])
    layers["d"] = nn.ParameterDict({"w": nn.Parameter(naught.ones([1]))})
    assert isinstance(layers.pop("b"), nn.ReLU)
    assert "b" not in layers
    assert list(layers.state_dict()) == ["a.weight", "c.0", "d.w"]
    layers["c"][-1] = naught.full([1], 5.0)
    check(layers["c"][0], [5])
    listed = nn.LayerList([nn.ReLU()]) + layers.values()
    assert listed.pop(0) not in listed.sublayers()
    assert list(listed.state_dict()) == ["0.weight", "1.0", "2.w"]
    layers.clear()
    assert layers.parameters() == []


def made(shape, how):
    return naught.create_parameter(shape, "float32", attr=how).numpy()


def test_initializers():
    cut = made([4000], initializer.TruncatedNormal(1.0, 2.0, 1.0, 30.0))
    assert cut.min() >= 1
    assert cut.mean() == pytest.approx(1 + 2 * (2 / np.pi) ** 0.5, abs=0.1)
    wide = made([2, 2, 3], initializer.Orthogonal(2.0)).reshape(2, 6)
    np.testing.assert_allclose(wide @ wide.T, 4 * np.eye(2), atol=1e-5)
    tall = made([5, 2], initializer.Orthogonal())
    np.testing.assert_allclose(tall.T @ tall, np.eye(2), atol=1e-5)
    for tent in [0.25, 0.75, 0.75, 0.25], [1 / 3, 2 / 3, 1, 2 / 3, 1 / 3]:
        kernels = made([2, 1, len(tent), len(tent)], initializer.Bilinear())
        np.testing.assert_allclose(kernels[1, 0], np.outer(tent, tent), 1e-6)


@pytest.mark.parametrize("name", ["TruncatedNormal", "Orthogonal", "Dirac", "Bilinear"])
@pytest.mark.parametrize("shape", [(0, 2, 3, 3), (2, 0, 3, 3), (2, 2, 0, 0)])
def test_initializers_of_nothing(name, shape):
    assert made(shape, getattr(initializer, name)()).shape == shape


def test_a_global_initializer_comes_between_the_attribute_and_the_default():
    initializer.set_global_initializer(initializer.Constant(2.0), initializer.Constant(3.0))
    try:
        layer = nn.BatchNorm1D(1, bias_attr=initializer.Constant(4.0))
    finally:
        initializer.set_global_initializer(None)
    assert [each.item() for each in layer.parameters()] == [2, 4, 0, 1]


def test_summary_takes_several_inputs_and_restores_the_modes(capsys):
    layer = nn.TransformerDecoderLayer(4, 2, 4)
    layer.dropout.eval()
    counts = naught.summary(layer, [(1, 0, 4), InputSpec([None, 3, 4])])
    assert counts["total_params"] == sum(each.size for each in layer.parameters())
    assert "[[1, 3, 4]]" in capsys.readouterr().out
    assert (layer.training, layer.dropout.training) == (True, False)
