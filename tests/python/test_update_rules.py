"""Each optimizer beside Paddle's; and traced, in a static program, sparse and in half precision."""

import warnings

import numpy as np
import pytest

import naught
from naught import nn, static
from naught.nn import functional as F

SHAPES = [(3, 70), (5,), ()]
RULES = [
    ("SGD", {"weight_decay": 0.1}),
    ("Momentum", {"weight_decay": 0.1}),
    ("Momentum", {"momentum": 0.5, "use_nesterov": True, "name": "mine"}),
    ("Adagrad", {"epsilon": 0.1, "initial_accumulator_value": 0.5}),
    ("Adadelta", {"rho": 0.8, "epsilon": 0.01}),
    ("RMSProp", {"momentum": 0.5, "epsilon": 0.1}),
    ("RMSProp", {"centered": True, "rho": 0.8}),
    ("Rprop", {"learning_rate_range": (0.02, 0.13)}),
    ("ASGD", {"batch_num": 3, "weight_decay": 0.1}),
    ("Adam", {"weight_decay": 0.1, "epsilon": 0.01}),
    ("Adam", {"amsgrad": True, "beta2": 0.5}),
    ("AdamW", {"weight_decay": 0.1, "apply_decay_param_fun": lambda name: name != "w1"}),
    ("Adamax", {"epsilon": 0.01}),
    ("Lamb", {"exclude_from_weight_decay_fn": lambda p: p.name == "w1"}),
    ("Lamb", {"lamb_weight_decay": 0.0, "always_adapt": True}),
    ("NAdam", {"momentum_decay": 0.5, "epsilon": 0.01}),
    ("RAdam", {"beta2": 0.9, "epsilon": 0.01}),
]
each_rule = pytest.mark.parametrize(("kind", "options"), RULES, ids=[kind for kind, _ in RULES])


@pytest.fixture(scope="module")
def paddle():
    return pytest.importorskip("paddle")


def noise(seed, shape):
    return np.asarray(np.random.default_rng(seed).normal(size=shape), "float32")


def weights(library, shapes=SHAPES, dtype="float32", **attributes):
    made = []
    for k, shape in enumerate(shapes):
        attr = library.ParamAttr(None, library.nn.initializer.Constant(0), **attributes)
        made.append(library.create_parameter(list(shape), dtype, attr=attr))
        made[-1].name = f"w{k}"
        made[-1].set_value(library.to_tensor(noise(k, shape)).astype(dtype))
    return made


def optimizer_for(library, kind, parameters, options, rate=0.1):
    return getattr(library.optimizer, kind)(learning_rate=rate, parameters=parameters, **options)


def train(library, optimizer, parameters, steps):
    for step in steps:
        for k, each in enumerate(parameters):
            (each * library.to_tensor(noise([step, k], each.shape))).sum().backward()
        optimizer.step()
        optimizer.clear_grad()


def assert_close(ours, theirs, tolerance=2e-5):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=tolerance, atol=tolerance)


@each_rule
def test_training_agrees_with_paddle_and_resumes_in_the_other(paddle, kind, options):
    def start(library):
        parameters = weights(library, SHAPES[:2])
        return library, optimizer_for(library, kind, parameters, options), parameters

    with paddle.utils.unique_name.guard():
        ours, theirs = start(naught), start(paddle)
        train(*ours, range(7))
        train(*theirs, range(7))
    assert_close(ours[2], theirs[2])
    state, expected = ours[1].state_dict(), theirs[1].state_dict()
    assert state.keys() == expected.keys()
    assert_close([state[key] for key in expected], expected.values())
    assert all(state[key].numpy().dtype == expected[key].numpy().dtype for key in state)

    with paddle.utils.unique_name.guard():
        resumed = [start(paddle), start(naught)]
        for (library, optimizer, parameters), source in zip(resumed, (ours, theirs), strict=True):
            for parameter, value in zip(parameters, source[2], strict=True):
                parameter.set_value(value.numpy())
            saved = source[1].state_dict().items()
            optimizer.set_state_dict({k: library.to_tensor(v.numpy()) for k, v in saved})
            train(library, optimizer, parameters, range(7, 10))
    train(*ours, range(7, 10))
    for _, _, parameters in resumed:
        assert_close(parameters, ours[2])


@pytest.mark.parametrize(
    "options_in",
    [
        lambda library: {"grad_clip": library.nn.ClipGradByGlobalNorm(3.0), "weight_decay": 0.1},
        lambda library: {"grad_clip": library.nn.ClipGradByNorm(3.0)},
        lambda library: {"grad_clip": library.nn.ClipGradByValue(0.5, -0.25)},
        lambda library: {"weight_decay": library.regularizer.L1Decay(0.1)},
    ],
)
def test_clipping_regularizers_and_groups_agree_with_paddle(paddle, options_in):
    results = []
    for library in (naught, paddle):
        own = weights(library, regularizer=library.regularizer.L2Decay(0.3), learning_rate=0.5)
        plain, grouped = weights(library), weights(library)
        plain[1].need_clip = False
        groups = [{"params": grouped[:1], "momentum": 0.5}, {"params": grouped[1:]}]
        groups[1]["learning_rate"] = 2.0
        for given, parameters in ((own, own), (plain, plain), (groups, grouped)):
            optimizer = optimizer_for(library, "Momentum", given, options_in(library))
            train(library, optimizer, parameters, range(3))
        results.append(own + plain + grouped)
    assert_close(*results)


def loss_of(parameters, x):
    return sum(((each * x.sum()).sin() * (k + 1)).sum() for k, each in enumerate(parameters))


def scheduled(kind, options, parameters):
    schedule = naught.optimizer.lr.ExponentialDecay(0.1, 0.8)
    options = {"grad_clip": nn.ClipGradByGlobalNorm(5.0), **options}
    rate = 0.1 if kind == "Rprop" else schedule
    return schedule, optimizer_for(naught, kind, parameters, options, rate)


def train_with(wrap, kind, options):
    parameters = weights(naught, [*SHAPES, (0, 2)])
    schedule, optimizer = scheduled(kind, options, parameters)

    @wrap
    def step(x):
        loss_of(parameters, x).backward()
        optimizer.step()
        optimizer.clear_grad()

    for k in range(6):
        step(naught.full([k % 3], 0.5))
        schedule.step()
    return parameters, step


@each_rule
def test_a_traced_step_replays_with_a_changing_rate(kind, options):
    with warnings.catch_warnings(action="error"):
        traced, step = train_with(naught.jit.to_static, kind, options)
    assert (step.get_traced_count(), step.replay_count) == (1, 4)
    assert_close(traced, train_with(lambda f: f, kind, options)[0])


@each_rule
def test_a_static_program_trains_and_resumes(kind, options, tmp_path):
    main, startup = static.Program(), static.Program()
    naught.enable_static()
    try:
        with static.program_guard(main, startup):
            parameters = [
                naught.create_parameter(
                    shape,
                    "float32",
                    attr=naught.ParamAttr(f"w{k}", nn.initializer.Assign(noise(k, shape))),
                )
                for k, shape in enumerate([*SHAPES, (0, 2)])
            ]
            schedule, optimizer = scheduled(kind, options, None)
            optimizer.minimize(loss_of(parameters, static.data("x", [None], "float32")))
    finally:
        naught.disable_static()
    executor = static.Executor()
    for k in range(6):
        if k == 3:
            static.save(main, tmp_path / "model")
            executor.run(startup)
            assert not any(v.any() for key, v in main.state_dict("opt").items() if "moment1" in key)
            static.load(main, tmp_path / "model")
        executor.run(main, {"x": np.full([k % 3], 0.5, "float32")})
        schedule.step()
    assert bool(main.state_dict("opt")) == (kind != "SGD")
    assert_close(parameters, train_with(lambda f: f, kind, options)[0])


def train_table(kind, options, sparse, batches=([1, 4, 1], [], [4, 0, 4, 4]), wrap=lambda f: f):
    (table,) = weights(naught, [(6, 3)])
    optimizer = optimizer_for(naught, kind, [table], options)

    @wrap
    def step(ids):
        (F.embedding(ids, table, sparse=sparse) ** 2).sum().backward()
        optimizer.step()
        optimizer.clear_grad()

    for ids in batches:
        step(naught.to_tensor(ids, "int64"))
    return table


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *RULES,
        ("SGD", {}),
        ("SGD", {"grad_clip": nn.ClipGradByGlobalNorm(0.5)}),
        ("SGD", {"grad_clip": nn.ClipGradByNorm(0.5)}),
        ("SGD", {"grad_clip": nn.ClipGradByValue(0.5)}),
        ("SGD", {"grad_clip": nn.ClipGradByValue(0.5, 0.25)}),
    ],
)
def test_a_sparse_gradient_acts_as_its_dense_form(kind, options):
    dense = train_table(kind, options, False)
    assert_close([train_table(kind, options, True)], [dense])
    assert_close([train_table(kind, options, True, wrap=naught.jit.to_static)], [dense])


@pytest.mark.parametrize("kind", ["Adam", "AdamW"])
def test_lazy_mode_changes_only_the_rows_in_the_batch(kind):
    lazy = {"lazy_mode": True}
    once, twice = (train_table(kind, lazy, True, [[1, 4, 1], [4]][:n]) for n in (1, 2))
    dense = train_table(kind, {}, False, [[1, 4, 1], [4]])
    assert_close([twice[4], twice[1]], [dense[4], once[1]])
    assert twice[0].tolist() == noise(0, (6, 3))[0].tolist()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("kind", ["SGD", "Momentum", "Adam", "AdamW", "Lamb", "ASGD"])
def test_master_weights_keep_steps_that_half_precision_would_lose(kind, dtype):
    def run(dtype, steps, state=None):
        parameter = naught.ones([70], dtype, requires_grad=True)
        parameter.name = "w"
        optimizer = optimizer_for(naught, kind, [parameter], {"multi_precision": True}, 1e-4)
        optimizer.set_state_dict(state or {})
        parameter.grad = naught.ones([70], dtype)
        for _ in range(steps):
            optimizer.step()
        return parameter, optimizer.state_dict()

    expected, _ = run("float32", 40)
    parameter, state = run(dtype, 20, run(dtype, 20)[1])
    assert state["master_weights"]["w"].tolist() == expected.tolist()
    assert parameter.tolist() == expected.astype(dtype).tolist() != [1] * 70
    assert all(key.startswith("w_fp32_master_0_") for key in state if key != "master_weights")


def test_adamw_can_keep_its_moments_in_half_precision():
    half, full = weights(naught, dtype="bfloat16"), weights(naught)
    for parameters in (full, half):
        optimizer = optimizer_for(naught, "AdamW", parameters, {"use_lowprecision_moment": True})
        train(naught, optimizer, parameters, range(3))
    assert_close([each.astype("float32") for each in half], full, 0.02)
    dtypes = [each.dtype.name for each in optimizer.state_dict().values()]
    assert dtypes[:4] == ["bfloat16"] * 2 + ["float32"] * 2
