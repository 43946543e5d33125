"""auto_cast, decorate and GradScaler."""

import threading

import numpy as np
import pytest

import naught
from naught import amp, nn, static
from naught.nn import functional as F
from naught.optimizer import SGD, Adam

HALF, FULL = "bfloat16", "float32"


def dtypes_under(**settings):
    """Of a white operator, a symbol for one, a black one, and others on half, mixed and full."""
    x = naught.ones([2, 2])
    with amp.auto_cast(**{"dtype": HALF, **settings}):
        h = x.astype(HALF)
        results = F.linear(x, x, bias=x[0]), x @ x, h.exp(), h + h, naught.concat([h, x]), -x
    return [each.dtype.name for each in results]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [HALF, HALF, FULL, HALF, FULL, FULL]),
        ({"level": "O0"}, [FULL, FULL, HALF, HALF, FULL, FULL]),
        ({"enable": False}, [FULL, FULL, HALF, HALF, FULL, FULL]),
        ({"level": "OD"}, [HALF, HALF, FULL, FULL, FULL, FULL]),
        ({"level": "O2"}, [HALF, HALF, HALF, HALF, FULL, FULL]),
        ({"level": "O2", "use_promote": False}, [HALF] * 6),
        ({"custom_white_list": ["exp", "concat"]}, [HALF, HALF, HALF, HALF, HALF, FULL]),
        ({"custom_black_list": {"matmul_v2", "elementwise_add"}}, [HALF] + [FULL] * 5),
    ],
)
def test_the_policy_chooses_dtypes(settings, expected):
    assert dtypes_under(**settings) == expected


def test_what_the_policy_leaves_alone():
    x, seen = naught.ones([2, 2]), []
    with amp.auto_cast(level="O2", use_promote=False):
        thread = threading.Thread(target=lambda: seen.append(x @ x))
        thread.start()
        thread.join()
        with amp.auto_cast(enable=False):
            seen.append(x @ x)
        seen += [x.add_(x), naught.matmul(x, x, out=naught.empty([2, 2]))]
        wide = x.astype("float64")
        assert (wide @ wide).dtype == naught.float64
    assert [each.dtype.name for each in [*seen, x @ x]] == [FULL] * 5


def test_bad_settings_are_refused():
    for settings in ({"level": "O3"}, {"dtype": "float32"}):
        with pytest.raises(ValueError, match=next(iter(settings))):
            amp.auto_cast(**settings)
    with pytest.raises(ValueError, match="both"):
        amp.auto_cast(custom_white_list=["exp"], custom_black_list=["exp"])
    with pytest.warns(UserWarning, match="no_such_thing"):
        amp.auto_cast(custom_white_list=["no_such_thing"])


def test_a_static_function_has_a_trace_for_each_policy():
    square = naught.jit.to_static(lambda x: x @ x)
    for _ in range(2):
        assert square(naught.ones([2, 2])).dtype.name == FULL
        for dtype in ("float16", HALF):
            with amp.auto_cast(dtype=dtype):
                assert square(naught.ones([2, 2])).dtype.name == dtype
    assert square.get_traced_count() == 3


def train(level, dtype, wrap):
    naught.seed(0)
    model = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1))
    optimizer = Adam(0.03, parameters=model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))
    model, optimizer = amp.decorate(model, optimizer, level, dtype)
    scaler = amp.GradScaler(init_loss_scaling=2.0**20, incr_every_n_steps=20)

    @wrap
    def step(x):
        with amp.auto_cast(level=level, dtype=dtype):
            loss = F.mse_loss(model(x), x[:, :1] - x[:, 1:2], empty=0)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        return loss

    x = naught.randn([32, 4])
    losses = [step(x[: 0 if k == 30 else 32]).item() for k in range(80)]
    return losses, model, step


@pytest.mark.parametrize("dtype", ["float16", HALF])
@pytest.mark.parametrize("level", ["O1", "O2"])
def test_a_model_learns_eagerly_and_traced(level, dtype):
    for wrap in (lambda f: f, naught.jit.to_static):
        losses, model, step = train(level, dtype, wrap)
        assert losses[-1] < losses[0] / 50
        assert model[0].weight.dtype.name == (dtype if level == "O2" else FULL)
    assert step.replay_count == 78


def test_decorate_spares_layers_and_casts_what_is_saved():
    model = nn.Sequential(nn.Linear(2, 2), nn.Sequential(nn.Linear(2, 2)))
    assert amp.decorate(model, level="O2", excluded_layers=model[1], save_dtype=FULL) is model
    assert [each.dtype.name for each in model.parameters()] == ["float16"] * 2 + [FULL] * 2
    assert {each.dtype.name for each in model.state_dict().values()} == {FULL}


class WithOwnStep(SGD):
    def step(self):
        super().step()


@pytest.mark.parametrize("kind", [Adam, WithOwnStep])
def test_a_step_that_overflows_is_skipped_and_the_scale_follows(kind):
    x = naught.zeros([70], requires_grad=True)
    optimizer = kind(0.5, parameters=[x])
    scaler = amp.GradScaler(init_loss_scaling=8, incr_every_n_steps=2, decr_every_n_nan_or_inf=2)
    seen = []
    for slope in (1, np.inf, 1, np.nan, np.inf, 1, 1):
        loss = scaler.scale(x.sum() + x[69] * (slope - 1))
        loss.backward()
        scaler.minimize(optimizer, loss)
        optimizer.clear_grad()
        seen.append((round(x[0].item(), 3), scaler.state_dict()["scale"].item()))
    assert seen == [(-0.5, 8), (-0.5, 8), (-1, 8), (-1, 8), (-1, 4), (-1.5, 4), (-2, 8)]


def test_gradients_are_unscaled_once():
    table = naught.zeros([3, 2], requires_grad=True)
    optimizer, scaler = SGD(1.0, [table]), amp.GradScaler()
    scaler.scale(F.embedding(naught.to_tensor([1, 1]), table, sparse=True).sum()).backward()
    scaler.unscale_(optimizer)
    assert table.grad.to_dense().tolist() == [[0, 0], [2, 2], [0, 0]]
    with pytest.raises(RuntimeError, match="after unscale_"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    with pytest.raises(RuntimeError, match="after step"):
        scaler.step(optimizer)
    assert table.tolist() == [[0, 0], [-2, -2], [0, 0]]


def test_a_scaler_is_restored():
    state = amp.GradScaler(True, 4.0, 3.0, 0.25, 7, 2).state_dict() | {"incr_count": 5}
    scaler = amp.GradScaler()
    scaler.load_state_dict(state)
    assert scaler.state_dict() == state
    assert (scaler.get_init_loss_scaling(), scaler.get_incr_every_n_steps()) == (4, 7)
    assert amp.GradScaler(enable=False).state_dict() == {}


def test_a_static_program_holds_the_casts_and_the_scaler():
    main = static.Program()
    naught.enable_static()
    try:
        with static.program_guard(main, static.Program()):
            layer = nn.Linear(1, 1, nn.initializer.Constant(0), bias_attr=False)
            scaler = amp.GradScaler(init_loss_scaling=2.0**17)
            with amp.auto_cast():
                y = layer(static.data("x", [None, 1], "float32"))
                loss = y.sum()
            scaler.minimize(SGD(1.0), scaler.scale(loss))
    finally:
        naught.disable_static()
    for _ in range(3):
        static.Executor().run(main, {"x": np.ones([1, 1], "float32")})
    assert (y.dtype, layer.weight.item()) == (naught.float16, -1)
