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


def test_a_step_sees_what_has_changed_since_the_last():
    thawed, slowed, cast = with_gradient(), with_gradient(), with_gradient()
    thawed.trainable = False
    optimizer = Adam(0.5, epsilon=0, parameters=[thawed, slowed, cast])
    optimizer.step()
    thawed.trainable = True
    optimizer.step()
    slowed.optimize_attr["learning_rate"] = 0.5
    optimizer.step()
    cast.data = cast.astype("float32")
    optimizer.step()
    assert values(thawed, slowed, cast.astype("float64") + 1) == [0.5, 0.5, 1]
    assert optimizer.state_dict()[f"{cast.name}_moment1_0"].dtype == naught.float32


def test_a_state_dict_that_does_not_fit_changes_nothing():
    parameter = with_gradient()
    optimizer = Adam(parameters=[parameter])
    optimizer.step()
    key = f"{parameter.name}_moment2_0"
    zeros = {name: naught.zeros_like(each) for name, each in optimizer.state_dict().items()}
    for state in (zeros | {key: naught.zeros([2])}, {k: v for k, v in zeros.items() if k != key}):
        with pytest.raises(ValueError, match=key):
            optimizer.set_state_dict(state)
    assert all(optimizer.state_dict().values())
    # Paddle numbers the state of a second optimizer from 1.
    optimizer.set_state_dict({name[:-1] + "1": each for name, each in zeros.items()})
    assert not any(optimizer.state_dict().values())


def test_tensors_without_names_keep_their_own_state():
    tensors = [naught.ones([n], requires_grad=True) for n in (1, 2)]
    optimizer = Adam(parameters=tensors)
    optimizer.step()
    assert len(optimizer.state_dict()) == 8
    Adam(parameters=tensors).set_state_dict(optimizer.state_dict())


@pytest.mark.parametrize(
    ("order", "norm"), [(2, 5), (1, 7), (3, 91 ** (1 / 3)), ("inf", 4), (0, 2)]
)
def test_clip_grad_norm_returns_the_norm(order, norm):
    empty = naught.zeros([0], "float64", requires_grad=True)
    empty.sum().backward()
    parameters = [empty, with_gradient(gradient=3.0), with_gradient(gradient=-4.0)]
    assert nn.utils.clip_grad_norm_(iter(parameters), 1, order).item() == pytest.approx(norm)
    assert values(parameters[1].grad, parameters[2].grad) == [3 / norm, -4 / norm]
    assert nn.utils.clip_grad_norm_([], 1, order).item() == 0
    assert nn.utils.clip_grad_norm_(empty, 1, order).item() == 0


def test_clipping_by_hand():
    parameter = with_gradient(gradient=float("inf"))
    with pytest.raises(RuntimeError, match="norm is inf"):
        nn.utils.clip_grad_norm_(parameter, 1.0, error_if_nonfinite=True)
    nn.utils.clip_grad_value_(parameter, 3.0)
    ((same, clipped),) = nn.ClipGradByNorm(1.0)([(parameter, parameter.grad), (parameter, None)])
    assert (same is parameter, parameter.grad.item(), clipped.item()) == (True, 3, 1)


def test_a_clip_of_ones_own():
    class Doubled(nn.ClipGradByValue):
        def _dygraph_clip(self, params_grads):
            return [(p, 2 * g) for p, g in super()._dygraph_clip(params_grads)]

    parameter = with_gradient()
    SGD(1.0, [parameter], grad_clip=Doubled(0.25)).step()
    assert parameter.item() == 1.5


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
