"""SGD, and the groups and options that it inherits."""

import pytest

import naught
from naught import nn
from naught.optimizer import SGD, Adam, AdamW
from naught.regularizer import L1Decay


def with_gradient(value=2.0, gradient=1.0, **attributes):
    attr = naught.ParamAttr(initializer=nn.initializer.Constant(value), **attributes)
    parameter = naught.create_parameter([1], "float64", attr=attr)
    parameter.grad = naught.full([1], gradient, "float64")
    return parameter


def values(*parameters):
    return pytest.approx([parameter.item() for parameter in parameters])


def test_a_step_follows_the_rule():
    plain, frozen, unused = with_gradient(), with_gradient(), with_gradient()
    slow = with_gradient(learning_rate=0.5)
    frozen.trainable = False
    unused.clear_grad(set_to_zero=False)
    SGD(0.1, iter([plain, slow, frozen, unused]), weight_decay=0.25).step()
    assert values(plain, slow, frozen, unused) == [2 - 0.1 * 1.5, 2 - 0.05 * 1.5, 2, 2]
    assert plain.is_leaf


def test_groups_have_their_own_factor_and_decay():
    a, b, c = with_gradient(), with_gradient(), with_gradient()
    groups = [
        {"params": [a]},
        {"params": b, "learning_rate": 2.0},
        {"params": iter([c]), "weight_decay": None},
        {"params": []},
    ]
    SGD(0.1, groups, weight_decay=0.25).step()
    assert values(a, b, c) == [2 - 0.1 * 1.5, 2 - 0.2 * 1.5, 2 - 0.1]


def test_a_plain_tensor_can_be_optimized():
    x = naught.to_tensor([3.0], stop_gradient=False)
    optimizer = SGD(0.1, [x])
    (x * x).backward()
    optimizer.set_lr(0.25)
    optimizer.step()
    assert (optimizer.get_lr(), x.item()) == (0.25, 1.5)


def test_an_empty_batch_moves_nothing():
    model = nn.Sequential(nn.Linear(3, 0), nn.Linear(0, 2), nn.Linear(2, 1))
    before = nn.utils.parameters_to_vector(model.parameters()).tolist()
    model(naught.zeros([0, 3])).mean().backward()
    SGD(0.1, model.parameters()).step()
    assert nn.utils.parameters_to_vector(model.parameters()).tolist() == before


def test_minimize_steps_with_the_gradients_at_hand():
    a, b, c = with_gradient(), with_gradient(), with_gradient()
    optimizer = SGD(0.5, [{"params": [a, b, c], "weight_decay": 0.5}])
    _, stepped = optimizer.minimize(a + b + c, parameters=[a, b], no_grad_set={b})
    assert [(each is a, grad.item()) for each, grad in stepped] == [(True, 1)]
    assert values(a, b, c) == [1, 2, 2]


def test_clear_grad_leaves_zeros_or_nothing():
    parameter = with_gradient()
    optimizer = SGD(0.1, [parameter])
    optimizer.clear_grad()
    assert parameter.grad.tolist() == [0]
    optimizer.clear_grad(set_to_zero=False)
    assert parameter.grad is None


def test_sgd_keeps_no_state():
    optimizer = SGD(0.1, [with_gradient()])
    assert optimizer.state_dict() == {}
    optimizer.set_state_dict({})
    with pytest.raises(ValueError, match="w_moment1_0"):
        optimizer.set_state_dict({"w_moment1_0": naught.zeros([1])})


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda p: SGD(0.1), TypeError, "parameters"),
        (lambda p: SGD(0.1, p), TypeError, "parameters"),
        (lambda p: SGD(0.1, [p, "w"]), TypeError, "str"),
        (lambda p: SGD(0.1, [p * 2]), ValueError, "computed"),
        (lambda p: SGD("0.1", [p]), TypeError, "learning_rate"),
        (lambda p: SGD(float("nan"), [p]), ValueError, "learning_rate"),
        (lambda p: SGD(0.1, [p], weight_decay=object()), TypeError, "weight_decay"),
        (lambda p: SGD(0.1, [p], grad_clip=object()), TypeError, "grad_clip"),
        (lambda p: Adam(0.1, 1.0, parameters=[p]), ValueError, "beta1"),
        (lambda p: Adam(parameters=[{"params": [p], "epsilon": -1}]), ValueError, "epsilon"),
        (lambda p: AdamW(parameters=[p], weight_decay=L1Decay(1)), TypeError, "weight_decay"),
        (lambda p: SGD(0.1, [{"params": [p], "lr": 1.0}]), ValueError, "'lr'"),
        (lambda p: SGD(0.1, [{"weights": [p]}]), TypeError, "'params'"),
        (lambda p: SGD(0.1, [{"params": [p]}, {"params": [p]}]), ValueError, "more than one"),
    ],
)
def test_bad_arguments_are_refused_by_name(make, error, message):
    with pytest.raises(error, match=message):
        make(with_gradient())
