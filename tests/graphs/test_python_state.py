"""What a traced function reads and changes in Python."""

import collections
import copy
import dataclasses
import pickle
import random

import numpy as np
import pytest

import naught
from naught import jit, nn
from naught.static import InputSpec
from naught.static.nn import cond, while_loop

from .support import Classifier, assert_same, batches, check_traced, falls_back, sample


class Settings:
    gain = 1

    def __init__(self):
        self._shift = 0
        self.slotted = Slotted(1)
        self.tags = {"a"}
        self.window = collections.deque([1, 2], maxlen=2)
        self.table = collections.UserDict(k=1)
        self.array = np.ones(3, "float32")

    @property
    def shift(self):
        return self._shift


@dataclasses.dataclass(slots=True)
class Slotted:
    gain: int


READS = {
    "class": (lambda s: s.gain, lambda s: setattr(type(s), "gain", 2)),
    "hidden": (lambda s: s.gain, lambda s: setattr(s, "gain", 2)),
    "getattr": (lambda s: getattr(s, "extra", 1), lambda s: setattr(s, "extra", 2)),
    "property": (lambda s: s.shift, lambda s: setattr(s, "_shift", 2)),
    "slot": (lambda s: s.slotted.gain, lambda s: setattr(s.slotted, "gain", 2)),
    "set": (lambda s: "b" in s.tags, lambda s: s.tags.add("b")),
    "deque": (lambda s: sum(s.window), lambda s: s.window.append(5)),
    "mapping": (lambda s: s.table["k"], lambda s: s.table.update(k=2)),
    "array": (lambda s: naught.to_tensor(s.array), lambda s: s.array.fill(2)),
}


@pytest.mark.parametrize("name", READS)
def test_state_that_changes_between_calls(name):
    read, change = READS[name]
    settings, x = type("Own", (Settings,), {"gain": 1})(), sample(3)
    traced = jit.to_static(lambda x: x + read(settings))
    traced(x)
    settings.unread = 1
    traced(x)
    change(settings)
    assert_same(traced(x), x + read(settings))
    assert traced.get_traced_count() == 2


def test_a_global_with_the_name_of_an_attribute_is_not_watched():
    scope = {}
    traced = jit.to_static(eval("lambda x: x.sum()", scope))
    for scope["sum"] in range(3):
        traced(sample(3))
    assert traced.get_traced_count() == 1


def counter():
    steps = 0

    def advance():
        nonlocal steps
        steps += 1
        return steps

    return advance


def epochs():
    schedule = naught.optimizer.lr.StepDecay(0.1, 1)
    return lambda: schedule.step() or schedule.last_epoch


def drawing(generator):
    return lambda: generator.random()


def taking(items):
    return lambda: next(items)


SOURCES = {
    "counter": counter,
    "epochs": epochs,
    "random": lambda: random.seed(0) or (lambda: random.random()),
    "numpy": lambda: np.random.seed(0) or (lambda: np.random.beta(1, 1)),
    "generator": lambda: drawing(np.random.default_rng(0)),
    "iterator": lambda: taking(iter(range(9))),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_number_that_each_call_advances(name):
    def results(wrap):
        source = SOURCES[name]()
        function = wrap(lambda x: x * source())
        return [function(x) for (x,) in batches(2, 2, 2, 2, 2)]

    with pytest.warns(UserWarning, match="runs eagerly"):
        assert_same(results(jit.to_static), results(lambda function: function))


@falls_back
def test_an_attribute_that_was_added_to_an_argument():
    traced = jit.to_static(lambda x: x * x.gain)
    for gain in (1, 2):
        x = sample(3)
        x.gain = gain
        assert_same(traced(x), x * gain)


def test_an_update_through_data():
    def train(wrap):
        layer = Classifier()

        @wrap
        def step(x):
            layer(x).square().sum().backward()
            for each in layer.parameters():
                each.data = each.data - 0.1 * each.grad
                each.clear_grad()

        for (x,) in batches(2, 0, 5, 3):
            step(x)
        return layer.parameters()

    assert_same(train(jit.to_static), train(lambda function: function))


def test_a_size_on_the_right_of_an_operator():
    check_traced(lambda x: x * (1 << x.shape[0]) + divmod(7, x.shape[0])[1], batches(2, 3))


def test_assign_keeps_sizes_dynamic():
    check_traced(lambda x: naught.assign([x.shape[0], 1]), batches(2, 0, 3), traces=1)


def test_branches_that_change_python_variables():
    def function(x):
        gain, taken = 1, []

        def double():
            nonlocal gain
            gain = 2

        cond(x.sum() > 0, double, lambda: taken.append(3))
        return x * gain + sum(taken)

    check_traced(function, [(naught.full([2], value),) for value in (1.0, -1.0, 2.0)], traces=2)


def test_a_loop_that_appends_to_a_list():
    def function(x):
        rows = []
        start = [naught.zeros([], "int64")]
        while_loop(lambda i: i < x.shape[0], lambda i: rows.append(x[i] * 2) or i + 1, start)
        return naught.stack(rows)

    check_traced(function, batches(2, 3, 2), traces=2)


@jit.to_static
def doubled(x):
    return x * 2


def test_a_decorated_function_can_be_pickled():
    assert pickle.loads(pickle.dumps(doubled)) is doubled


def test_a_method_called_through_its_class():
    class Base(nn.Layer):
        @jit.to_static(input_spec=[InputSpec([None, 3])])
        def forward(self, x):
            return x * 2

    assert_same(Base.forward(Base(), sample(2, 3)), sample(2, 3) * 2)


def reloaded(function, folder, spec=None):
    jit.save(function, folder / "model", spec)
    return jit.load(folder / "model")


def test_a_loaded_model_takes_a_dict_in_any_order(tmp_path):
    spec, x, y = InputSpec([None]), sample(2), sample(2, seed=1)
    loaded = reloaded(lambda d: d["y"] - d["x"], tmp_path, [{"y": spec, "x": spec}])
    assert_same([loaded({"x": x, "y": y}), loaded({"y": y, "x": x}), loaded(x, y)], [y - x] * 3)


def test_a_loaded_model_takes_tensors_in_the_order_of_the_parameters(tmp_path):
    traced, x, y = jit.to_static(lambda y, x, k: y - x * k), sample(2), sample(2, seed=1)
    traced(k=3, x=x, y=y)
    loaded = reloaded(traced, tmp_path)
    assert_same(loaded(y, x), y - x * 3)
    with pytest.raises(TypeError, match="only tensors, not 5"):
        loaded(y, x, 5)


@falls_back
def test_a_loaded_model_checks_its_input_inside_a_trace(tmp_path):
    loaded = reloaded(lambda x: x / x.shape[1], tmp_path, [InputSpec([None, 3])])
    traced = jit.to_static(lambda x: loaded(x))
    for _ in range(2):
        with pytest.raises(ValueError, match=r"\[-1, 3\]"):
            traced(sample(2, 4))
        traced(sample(2, 3))


def test_saving_leaves_no_cache_and_loading_takes_any_names(tmp_path):
    class Wrapper(nn.Layer):
        def __init__(self):
            super().__init__()
            self._model, self.program, self.cache = Classifier(), nn.Linear(2, 2), {}

        def forward(self, x):
            shift = self.cache.setdefault("shift", naught.arange(2.0))
            return self.program(self._model(x)) + shift

    layer, x = Wrapper(), sample(2, 3)
    loaded = reloaded(layer, tmp_path, [InputSpec([None, 3])])
    assert layer.training and not layer.cache
    assert list(loaded.state_dict()) == list(layer.state_dict())
    assert_same(loaded(x), layer(x))


def test_a_copy_of_a_loaded_model_has_its_own_weights(tmp_path):
    loaded, x = reloaded(Classifier(), tmp_path, [InputSpec([None, 3])]), sample(2, 3)
    twin = copy.deepcopy(loaded)
    twin.out.bias.set_value(naught.ones([2]))
    assert_same(twin(x), loaded(x) + 1)
