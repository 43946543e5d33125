"""Learning-rate schedules and L-BFGS, beside Paddle's."""

import numpy as np
import pytest

import naught
from naught.optimizer import LBFGS, SGD, lr

SCHEDULES = [
    lambda lr: lr.NoamDecay(16, 4, 2.0),
    lambda lr: lr.PiecewiseDecay([2, 5], [0.3, 0.2, 0.1]),
    lambda lr: lr.NaturalExpDecay(0.5, 0.1),
    lambda lr: lr.InverseTimeDecay(0.5, 0.1, last_epoch=3),
    lambda lr: lr.ExponentialDecay(0.5, 0.9),
    lambda lr: lr.PolynomialDecay(0.5, 6, 0.01, 2.0),
    lambda lr: lr.PolynomialDecay(0.5, 6, cycle=True),
    lambda lr: lr.LinearWarmup(0.5, 4, 0.0, 0.4),
    lambda lr: lr.LinearWarmup(lr.CosineAnnealingDecay(0.5, 7), 4, 0.1, 0.5),
    lambda lr: lr.MultiStepDecay(0.5, [2, 4, 12], 0.5),
    lambda lr: lr.StepDecay(0.5, 3, 0.5),
    lambda lr: lr.LambdaDecay(0.5, lambda epoch: 0.9**epoch),
    lambda lr: lr.MultiplicativeDecay(0.5, lambda epoch: epoch / (epoch + 2)),
    lambda lr: lr.CosineAnnealingDecay(0.5, 6, 0.1),
    lambda lr: lr.CosineAnnealingWarmRestarts(0.5, 3),
    lambda lr: lr.CosineAnnealingWarmRestarts(0.5, 2, 3, 0.1),
    lambda lr: lr.LinearLR(0.5, 7, 0.2, 0.9),
    lambda lr: lr.OneCycleLR(0.5, 20),
    lambda lr: lr.OneCycleLR(0.5, 20, 10, 0.01, 0.2, "linear", three_phase=True),
    lambda lr: lr.CyclicLR(0.1, 0.5, 3),
    lambda lr: lr.CyclicLR(0.1, 0.5, 2, 4, "triangular2"),
    lambda lr: lr.CyclicLR(0.1, 0.5, 2, 3, "exp_range", 0.9),
    lambda lr: lr.CyclicLR(0.1, 0.5, 2, scale_fn=lambda cycle: 1 / cycle),
    lambda lr: lr.ReduceOnPlateau(0.5, factor=0.5, patience=1, cooldown=2, min_lr=0.1),
    lambda lr: lr.ReduceOnPlateau(0.5, "max", patience=2, threshold=0.3, threshold_mode="abs"),
]


def rates(schedule, steps):
    found = []
    for step in steps:
        found.append(schedule())
        schedule.step(*[np.sin(step)] * (type(schedule).__name__ == "ReduceOnPlateau"))
    return found


@pytest.mark.parametrize("make", SCHEDULES)
def test_a_schedule_agrees_with_paddles_and_resumes_from_it(make):
    paddle = pytest.importorskip("paddle")
    ours, theirs, resumed = make(lr), make(paddle.optimizer.lr), make(lr)
    assert rates(ours, range(9)) == pytest.approx(rates(theirs, range(9)))
    assert ours.state_dict().keys() == theirs.state_dict().keys()
    resumed.set_state_dict(theirs.state_dict())
    expected = pytest.approx(rates(theirs, range(9, 20)))
    assert rates(ours, range(9, 20)) == expected
    assert rates(resumed, range(9, 20)) == expected


def descending(schedule):
    x = naught.zeros([], "float64", requires_grad=True)
    return x, SGD(schedule, [x])


def test_a_static_function_may_step_its_schedule():
    schedule = lr.ExponentialDecay(1.0, 0.5)
    x, optimizer = descending(schedule)

    @naught.jit.to_static
    def step():
        x.backward()
        optimizer.step()
        optimizer.clear_grad()
        rate = schedule.last_lr
        schedule.step()
        return rate

    assert [step() for _ in range(5)] == [1, 0.5, 0.25, 0.125, 0.0625]
    assert (x.item(), schedule.last_epoch, step.replay_count) == (-1.9375, 5, 3)


def test_a_rate_that_is_read_after_its_step_makes_a_static_function_eager():
    schedule = lr.ExponentialDecay(1.0, 0.5)
    step = naught.jit.to_static(lambda: (schedule.step(), schedule())[1])
    with pytest.warns(UserWarning, match="after its scheduler's step"):
        assert [step() for _ in range(4)] == [0.5, 0.25, 0.125, 0.0625]


def test_an_optimizer_carries_its_schedule():
    _, optimizer = descending(0.1)
    optimizer.set_lr_scheduler(lr.StepDecay(1.0, 1, 0.5))
    optimizer.set_state_dict({"LR_Scheduler": {"last_epoch": 2, "last_lr": 0.25}})
    assert optimizer.get_lr() == optimizer.state_dict()["LR_Scheduler"]["last_lr"] == 0.25
    with pytest.raises(RuntimeError, match="scheduler"):
        optimizer.set_lr(0.1)
    with pytest.raises(ValueError, match="LR_Scheduler"):
        optimizer.set_state_dict({})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lr.StepDecay(-1, 2), "learning_rate"),
        (lambda: lr.StepDecay(0.1, 0), "step_size"),
        (lambda: lr.StepDecay(0.1, 2, 1.0), "gamma"),
        (lambda: lr.MultiStepDecay(0.1, [3, 3]), "milestones"),
        (lambda: lr.PiecewiseDecay([1], [0.1]), "boundaries"),
        (lambda: lr.OneCycleLR(0.1, 5, phase_pct=0.5, three_phase=True), "phase_pct"),
        (lambda: lr.OneCycleLR(0.1, 5).step(6), "total_steps"),
        (lambda: lr.CyclicLR(0.1, 0.2, 5, mode="square"), "mode"),
    ],
)
def test_bad_arguments_are_refused_by_name(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def rosenbrock(library, start=(-1.2, 1.0, 0.5), wrap=lambda f: f, **options):
    x = library.to_tensor(start, "float64", stop_gradient=False)
    optimizer = library.optimizer.LBFGS(parameters=[x], **options)

    @wrap
    def closure():
        optimizer.clear_grad()
        loss = (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
        loss.backward()
        return loss

    return x, optimizer, closure


@pytest.mark.parametrize(
    "options",
    [
        {"learning_rate": 0.1, "max_iter": 4},
        {"line_search_fn": "strong_wolfe", "max_iter": 6, "history_size": 3},
    ],
)
def test_lbfgs_follows_paddles_path_and_resumes(options):
    paddle = pytest.importorskip("paddle")
    x, optimizer, closure = rosenbrock(naught, **options)
    expected, theirs, their_closure = rosenbrock(paddle, **options)
    for _ in range(3):
        assert optimizer.step(closure).item() == pytest.approx(theirs.step(their_closure).item())
        assert x.tolist() == pytest.approx(expected.tolist())
        state = optimizer.state_dict()
        x, optimizer, closure = rosenbrock(naught, x.tolist(), **options)
        optimizer.set_state_dict(state)


def test_lbfgs_converges_with_a_static_closure():
    x, optimizer, closure = rosenbrock(
        naught, wrap=naught.jit.to_static, line_search_fn="strong_wolfe", max_iter=100
    )
    optimizer.step(closure)
    assert x.tolist() == pytest.approx([1, 1, 1], abs=1e-4)
    assert closure.get_traced_count() == 1


def test_lbfgs_has_nothing_to_do_for_an_empty_parameter():
    x = naught.zeros([0], requires_grad=True)
    assert LBFGS(parameters=[x]).step(x.sum).item() == 0
