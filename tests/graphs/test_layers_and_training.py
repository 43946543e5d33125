"""Layers, and whole training steps, under jit.to_static."""

import copy
import gc
import weakref

import pytest

import naught
import naught.nn.functional as F
from naught import jit, nn

from .support import (
    Classifier,
    assert_same,
    batches,
    falls_back,
    sample,
)

# Layers


class Tracker(Classifier):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", naught.zeros([3]))
        self.gain = 2.0
        self.shifts = [1.0]
        self.activation = nn.Tanh()

    def forward(self, x):
        if self.training:
            self.total.add_(x.sum(0))
            x = x * naught.rand(x.shape)
        return self.activation(super().forward(x + self.total)) * self.gain + sum(self.shifts)


def assign(name, make):
    return lambda layer: setattr(layer, name, make())


def rebind_weight(layer):
    layer.out.weight = layer.create_parameter([5, 2])


def freeze_weight(layer):
    layer.out.weight.stop_gradient = True


CHANGES = {
    "nothing": lambda layer: None,
    "eval": lambda layer: layer.eval(),
    "a number": assign("gain", lambda: 3.0),
    "a sublayer": assign("activation", nn.Sigmoid),
    "a sublayer with weights": assign("out", lambda: nn.Linear(5, 4)),
    "the dtype": lambda layer: layer.to(dtype="float64"),
    "an entry of a list": lambda layer: layer.shifts.append(0.5),
    "a buffer": assign("total", lambda: naught.ones([3])),
    "a parameter": rebind_weight,
    "a frozen parameter": freeze_weight,
    "set_value": lambda layer: layer.out.bias.set_value(naught.ones([2])),
    "set_state_dict": lambda layer: layer.set_state_dict(Tracker().state_dict()),
    "a hook": lambda layer: layer.out.register_forward_post_hook(lambda _, x, out: out + 1),
}


def history(layer, change, call=None):
    """What a few calls, a change and a few more calls give and leave behind."""
    naught.seed(1)
    results = []
    for step, (x,) in enumerate(batches(2, 0, 5, 1, 4, 0, 3)):
        if step == 3:
            change(layer)
        if step == 6:
            layer.train()
        results.append((call or layer)(x))
        results[-1].square().sum().backward()
    return results, layer.state_dict(), [parameter.grad for parameter in layer.parameters()]


@pytest.mark.parametrize("change", CHANGES)
def test_a_layer_follows_its_changes(change):
    layer = jit.to_static(Tracker())
    assert isinstance(layer, Tracker)
    assert_same(history(layer, CHANGES[change]), history(Tracker(), CHANGES[change]))
    assert layer.forward.get_traced_count() <= (1 if change == "nothing" else 2)


@pytest.mark.parametrize("change", CHANGES)
def test_a_function_follows_the_changes_of_a_layer_that_it_calls(change):
    layer = Tracker()
    traced = jit.to_static(lambda x: layer(x))
    assert_same(history(layer, CHANGES[change], traced), history(Tracker(), CHANGES[change]))


@falls_back
def test_a_buffer_that_forward_rebinds():
    class Running(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("mean", naught.zeros([3]))

        def forward(self, x):
            self.mean = 0.9 * self.mean + 0.1 * x.sum(0)
            return x - self.mean

    traced, eager = jit.to_static(Running()), Running()
    for (x,) in batches(2, 0, 5, 1):
        assert_same((traced(x), traced.mean), (eager(x), eager.mean))


def test_switching_between_train_and_eval_takes_two_traces():
    layer = jit.to_static(Tracker())
    for (x,) in batches(*range(6)):
        layer.train()
        layer(x)
        layer.eval()
        layer(x)
    assert layer.forward.get_traced_count() == 2


class Decorated(Classifier):
    @jit.to_static
    def forward(self, x):
        return super().forward(x)


@pytest.mark.parametrize("make", [Decorated, lambda: jit.to_static(Classifier())])
def test_each_instance_and_copy_has_its_own_weights(make):
    first, x = make(), sample(2, 3)
    first(x)
    for other in (make(), copy.deepcopy(first)):
        other.out.bias.set_value(naught.ones([2]))
        assert_same(other(x), first(x) + 1)


@pytest.mark.parametrize("make", [Decorated, lambda: jit.to_static(Classifier())])
def test_a_traced_layer_can_be_collected(make):
    layer = make()
    for (x,) in batches(2, 3):
        layer(x)
    reference = weakref.ref(layer)
    del layer
    gc.collect()
    assert reference() is None


# Training steps

OPTIMIZERS = ("Momentum", "Adam", "AdamW", "Adamax", "Adagrad", "RMSProp", "Lamb", "NAdam", "RAdam")


def train(wrap, between=lambda step, optimizer: None, set_to_zero=True):
    model = Classifier()
    optimizer = naught.optimizer.SGD(0.1, model.parameters(), weight_decay=0.01)

    @wrap
    def step(x, y):
        loss = F.mse_loss(model(x), y, empty=0.0)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad(set_to_zero)
        return loss.detach()

    losses = []
    for index, rows in enumerate((4, 0, 1, 9, 4, 2, 0, 7)):
        between(index, optimizer)
        losses.append(step(sample(rows, 3), sample(rows, 2)))
    return step, (losses, model.state_dict(), [each.grad for each in model.parameters()])


@pytest.mark.parametrize("set_to_zero", [True, False])
def test_a_whole_training_step(set_to_zero):
    step, actual = train(jit.to_static, set_to_zero=set_to_zero)
    assert_same(actual, train(lambda step: step, set_to_zero=set_to_zero)[1])
    assert step.get_traced_count() == 1
    # The first step sets the optimizer up, and the second is recorded.
    assert step.replay_count >= 6


def test_a_new_learning_rate_needs_no_new_trace():
    def decay(index, optimizer):
        optimizer.set_lr(0.2 / (index + 1))

    step, actual = train(jit.to_static, decay)
    assert_same(actual, train(lambda step: step, decay)[1])
    assert step.get_traced_count() == 1


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_each_optimizer_with_a_schedule_and_clipping(name):
    def run(wrap):
        model, schedule = Classifier(), naught.optimizer.lr.ExponentialDecay(0.05, 0.9)
        optimizer = getattr(naught.optimizer, name)(
            schedule, parameters=model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0)
        )

        @wrap
        def step(x):
            model(x).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()

        for (x,) in batches(4, 0, 1, 9, 4, 2, 0, 7, 3, 5):
            step(x)
            schedule.step()
        return step, model.state_dict()

    step, actual = run(jit.to_static)
    assert_same(actual, run(lambda step: step)[1])
    assert step.replay_count >= 8


def test_gradients_accumulate_across_traced_steps():
    def run(wrap):
        model = Classifier()
        optimizer = naught.optimizer.SGD(0.1, model.parameters())
        accumulate = wrap(lambda x: model(x).square().sum().backward())
        for index, (x,) in enumerate(batches(2, 0, 5, 1, 3, 4, 2)):
            accumulate(x)
            if index % 3 == 2:
                optimizer.step()
                optimizer.clear_grad(index == 2)
        return model.state_dict(), [each.grad for each in model.parameters()]

    assert_same(run(jit.to_static), run(lambda step: step))


def test_a_step_that_reads_its_gradients():
    def run(wrap):
        model = Classifier()

        @wrap
        def step(x):
            model(x).square().sum().backward()
            with naught.no_grad():
                norm = sum(each.grad.square().sum() for each in model.parameters()).sqrt()
                for each in model.parameters():
                    each.subtract_(0.1 * each.grad / (norm + 1))
            model.clear_gradients()
            return norm

        return [step(x) for (x,) in batches(2, 0, 5, 1)], model.state_dict()

    assert_same(run(jit.to_static), run(lambda step: step))
