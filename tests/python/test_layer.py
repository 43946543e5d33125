"""Layer, the layers built on it, their parameters and initializers."""

import copy
import gc
import pickle
import weakref
from math import sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import naught
from naught import nn
from naught.nn import initializer as init
from naught.nn.utils import parameters_to_vector, vector_to_parameters


class Model(nn.Layer):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(2, 3)
        self.gain = self.create_parameter([3])
        self.register_buffer("steps", naught.zeros([], "int64"))
        self.scratch = naught.ones([3])

    def forward(self, x, shift=0):
        return self.head(x) * self.gain + shift


def names(pairs):
    return [name for name, _ in pairs]


def test_assignment_registers_members():
    model = Model()
    model.tied = model.head
    assert names(model.named_parameters("m")) == ["m.gain", "m.head.weight", "m.head.bias"]
    assert names(model.named_parameters(include_sublayers=False)) == ["gain"]
    assert names(model.named_parameters(remove_duplicate=False))[3:] == ["tied.weight", "tied.bias"]
    assert names(model.named_buffers()) == ["steps", "scratch"]
    assert names(model.named_children()) == ["head"]
    assert model.sublayers(include_self=True) == [model, model.head]
    assert list(model.state_dict(include_sublayers=False)) == ["gain", "steps"]


def test_members_can_be_replaced_and_removed():
    model = Model()
    model.steps = naught.ones([], "int64")
    model.scratch = nn.Parameter(naught.ones([1]))
    model.head.bias = None
    del model.gain
    del model.head._parameters["weight"]
    model._sub_layers["tail"] = nn.Linear(1, 1, bias_attr=False)
    assert list(model.state_dict()) == ["scratch", "steps", "tail.weight"]
    assert model.state_dict()["tail.weight"] is model.tail.weight
    assert not hasattr(model, "gain")
    assert not hasattr(model.head, "weight")


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda m: setattr(m, "gain", m.gain * 2), TypeError, "'gain' must be a Parameter"),
        (lambda m: setattr(m, "head", 1), TypeError, "'head' must be a Layer"),
        (lambda m: setattr(m, "steps", 1), TypeError, "'steps' must be a Tensor"),
        (lambda m: m.add_parameter("a.b", m.gain), KeyError, "a.b"),
        (lambda m: m.register_buffer("gain", m.steps), KeyError, "exists"),
        (lambda m: m.add_sublayer("forward", m.head), KeyError, "exists"),
        (lambda m: setattr(Model.__new__(Model), "w", m.gain), ValueError, "__init__"),
        (lambda m: m.create_parameter([2], dtype="int32"), TypeError, "initializer"),
        (lambda m: m.create_parameter([-2]), ValueError, "-2"),
        (lambda m: m.create_parameter([2], init.Assign([1.0])), ValueError, r"\[1\]"),
        (lambda m: naught.ParamAttr(regularizer=0.1), TypeError, "regularizer"),
        (lambda m: naught.ParamAttr(initializer=0.1), TypeError, "initializer"),
        (lambda m: init.KaimingNormal(nonlinearity="gelu"), ValueError, "gelu"),
        (lambda m: nn.HingeEmbeddingLoss(reduction="batchmean"), ValueError, "batchmean"),
        (lambda m: nn.Sequential(m, "relu"), TypeError, "Layer"),
        (lambda m: nn.LayerList([m])[1], IndexError, "index 1"),
        (lambda m: nn.Layer()(1), NotImplementedError, "forward"),
    ],
)
def test_misuse_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(Model())


def test_parameters_get_paddles_names():
    with naught.utils.unique_name.guard():
        made = [*Model().parameters(), *nn.Linear(1, 1, "mine").parameters()]
        made.append(naught.create_parameter([1], "float32"))
    assert [each.name for each in made] == [
        *("model_0.w_0", "linear_0.w_0", "linear_0.b_0"),
        *("mine", "linear_1.b_0", "create_parameter_0.w_0"),
    ]


def test_modes_apply_and_clear_gradients_reach_every_sublayer():
    model, visited = Model(), []
    assert not model.eval().head.training
    assert model.train().head.training
    assert model.apply(visited.append) is model
    assert visited == [model.head, model]
    model(naught.ones([1, 2])).backward()
    model.clear_gradients()
    assert model.head.bias.grad.tolist() == [0, 0, 0]


def test_hooks_run_in_order_until_removed():
    layer = nn.ReLU()
    handles = [
        layer.register_forward_pre_hook(lambda _, inputs: inputs[0] * 2),
        layer.register_forward_pre_hook(
            lambda _, inputs, kwargs: ((kwargs["x"] + 1,), {}), prepend=True, with_kwargs=True
        ),
        layer.register_forward_post_hook(lambda _, inputs, output: handles[2].remove()),
        layer.register_forward_post_hook(lambda _, inputs, output: output + inputs[0]),
    ]
    assert layer(x=naught.to_tensor([-3.0, 1.0])).tolist() == [-4, 8]
    for handle in handles:
        handle.remove()
    assert layer(naught.to_tensor([-3.0, 1.0])).tolist() == [0, 1]


def test_state_dict_round_trip():
    source, target = Model(), Model()
    weight = target.head.weight
    state = {key: value.numpy() for key, value in source.state_dict().items()}
    assert target.set_state_dict(state) == ([], [])
    assert target.head.weight is weight
    assert_array_equal(weight.numpy(), state["head.weight"])
    assert source.state_dict(keep_vars=False)["gain"].stop_gradient

    by_name = {each.name: naught.ones_like(each) for each in target.state_dict().values()}
    target.set_state_dict(by_name, use_structured_name=False)
    assert (target.gain.tolist(), target.steps.item()) == ([1, 1, 1], 1)


def test_set_state_dict_skips_other_shapes_and_refuses_other_dtypes():
    layer = nn.Linear(1, 1, init.Constant(5))
    with pytest.warns(UserWarning, match="skipped"):
        keys = layer.set_state_dict({"weight": naught.ones([2]), "extra": naught.ones([1])})
    assert keys == (["weight", "bias"], ["weight", "extra"])
    with pytest.raises(TypeError, match=r"bias.*float64"):
        layer.set_state_dict({"weight": naught.ones([1, 1]), "bias": np.ones(1)})
    assert layer.weight.item() == 5


def test_conversion_keeps_the_parameter_objects():
    model = Model()
    gain = model.gain
    model(naught.ones([1, 2])).backward()
    model.float16(excluded_layers=nn.Linear)
    assert (gain.dtype, gain.grad.dtype) == (naught.float16, naught.float16)
    assert (model.head.weight.dtype, model.steps.dtype) == (naught.float32, naught.int64)
    model.to("cpu", "float64")(naught.ones([1, 2], "float64")).backward()
    assert model.gain is gain
    assert {each.grad.dtype for each in model.parameters()} == {naught.float64}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_layer_is_equal_and_separate(duplicate):
    model, x = Model(), naught.randn([4, 2])
    model.tied = model.gain
    twin = duplicate(model)
    assert twin.tied is twin.gain is twin.parameters()[0]
    assert twin(x).tolist() == model(x).tolist()
    twin.gain.set_value(naught.zeros([3]))
    assert model.gain.any()


def test_a_layer_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        model = Model()
        model(naught.ones([1, 2])).backward()
        weight = weakref.ref(model.head.weight)
        del model
        assert weight() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("make", [nn.LayerList, lambda layers: nn.Sequential(*layers)])
def test_containers_behave_as_lists(make):
    expected = [nn.ReLU() for _ in range(4)]
    found, extra = make(expected), [nn.Tanh() for _ in range(4)]
    for each in found, expected:
        del each[1]
        each.append(extra[0])
        each.insert(-1, extra[1])
        each.extend(extra[2:3])
        each[-2] = extra[3]
        del each[:1]
    assert list(found) == found.sublayers() == expected
    assert (found[-1], list(found[::2])) == (expected[-1], expected[::2])


def test_sequential_takes_names_or_nothing():
    x = naught.to_tensor([-1.0])
    named = nn.Sequential(("first", nn.ReLU()), ("second", nn.Sigmoid()))
    assert named["second"] is named.second is named[1]
    assert named(x).tolist() == nn.Sequential(dict(named.named_children()))(x).tolist() == [0.5]
    assert nn.Sequential()(x) is x


@pytest.mark.parametrize(
    ("layer", "reference"),
    [
        (nn.ReLU(), lambda a: np.maximum(a, 0)),
        (nn.Sigmoid(), special.expit),
        (nn.Tanh(), np.tanh),
        (nn.Softmax(), lambda a: special.softmax(a, -1)),
        (nn.LogSoftmax(0), lambda a: special.log_softmax(a, 0)),
    ],
)
def test_activations(layer, reference):
    a = np.random.default_rng(0).normal(size=(3, 4))
    assert_allclose(layer(naught.to_tensor(a)).numpy(), reference(a))


@pytest.mark.parametrize(
    ("cls", "options", "reference"),
    [
        (nn.loss.L1Loss, {}, lambda x, y: abs(x - y)),
        (nn.MSELoss, {}, lambda x, y: (x - y) ** 2),
        (nn.KLDivLoss, {"log_target": True}, lambda x, y: np.exp(y) * (y - x)),
        (nn.HingeEmbeddingLoss, {"margin": 2}, lambda x, y: np.where(y > 0, x, (2 - x).clip(0))),
    ],
)
def test_losses(cls, options, reference):
    x, y = np.array([0.5, -1, 3, 1]), np.array([1.0, -1, -1, 1])
    for reduction, reduce in ("none", np.array), ("sum", np.sum), ("mean", np.mean):
        loss = cls(reduction=reduction, **options)(naught.to_tensor(x), naught.to_tensor(y))
        assert_allclose(loss.numpy(), reduce(reference(x, y)), strict=True)
    nothing = naught.zeros([0, 10, 5])
    assert cls(**options)(nothing, nothing).isnan()
    assert cls(**options, empty=7)(nothing, nothing).item() == 7


def symmetric(limit):
    return stats.uniform(-limit, 2 * limit)


@pytest.mark.parametrize(
    ("initializer", "shape", "distribution"),
    [
        (None, [100, 200], symmetric(sqrt(6 / 300))),
        (init.Normal(1, 2), [20000], stats.norm(1, 2)),
        (init.Uniform(2, 5), [20000], stats.uniform(2, 3)),
        (init.XavierNormal(gain=2), [50, 20, 4, 5], stats.norm(0, 2 * sqrt(2 / 1400))),
        (init.XavierUniform(4, 8), [20000], symmetric(sqrt(6 / 12))),
        (init.KaimingNormal(), [100, 200], stats.norm(0, sqrt(2 / 100))),
        (init.KaimingNormal(mode="fan_out"), [50, 20, 20], stats.norm(0, sqrt(2 / 1000))),
        (init.KaimingUniform(None, 2, "leaky_relu"), [50, 20, 20], symmetric(sqrt(1.2 / 400))),
    ],
)
def test_random_initializers(initializer, shape, distribution):
    naught.seed(0)
    drawn = naught.create_parameter(shape, "float32", default_initializer=initializer)
    assert stats.kstest(drawn.numpy().ravel(), distribution.cdf).pvalue > 1e-4
    for empty in [0], [0, 0], [0, 3], [3, 0], [2, 2, 0]:
        assert naught.create_parameter(empty, "float32", attr=initializer).shape == empty


def test_a_linear_layer_with_no_inputs():
    layer = nn.Linear(0, 15, naught.ParamAttr(initializer=init.Constant(3.0)))
    assert parameters_to_vector(iter(layer.parameters())).tolist() == [0] * 15
    vector_to_parameters(naught.arange(15), iter(layer.parameters()))
    assert [each.shape for each in layer.parameters()] == [[0, 15], [15]]
    assert layer(naught.zeros([2, 0])).tolist() == [list(range(15))] * 2
    assert parameters_to_vector([]).shape == [0]


def test_a_vector_is_copied_in_whole_or_not_at_all():
    layer, vector = nn.Linear(2, 2), naught.arange(6.0)
    vector_to_parameters(vector, layer.parameters())
    vector.zero_()
    for bad in naught.ones([5]), naught.ones([2, 3]):
        with pytest.raises(ValueError, match="at least 6"):
            vector_to_parameters(bad, layer.parameters())
    assert (layer.weight.tolist(), layer.bias.tolist()) == ([[0, 1], [2, 3]], [4, 5])
