"""Static programs: building, running and training them, and keeping their state."""

import inspect
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

import naught
from naught import static

from . import scenarios
from .scenarios import batch, linear, regression, rows
from .support import static_mode

SIGNATURES = {
    "disable_static": "place",
    "enable_static": "",
    "in_dynamic_mode": "",
    "jit.TranslatedLayer": "",
    "jit.enable_to_static": "enable_to_static_bool",
    "jit.load": "path",
    "jit.not_to_static": "",
    "jit.save": "layer path input_spec",
    "jit.to_static": "function input_spec",
    "static.Executor": "place",
    "static.Executor.close": "",
    "static.Executor.run": "program feed fetch_list feed_var_name fetch_var_name scope "
    "return_numpy use_program_cache use_prune",
    "static.InputSpec": "shape dtype name stop_gradient",
    "static.Program.all_parameters": "",
    "static.Program.clone": "for_test",
    "static.Program.global_block": "",
    "static.Program.list_vars": "",
    "static.Program.set_state_dict": "state_dict scope",
    "static.Program.state_dict": "mode scope",
    "static.append_backward": "loss parameter_list no_grad_set callbacks",
    "static.cpu_places": "device_count",
    "static.cuda_places": "device_ids",
    "static.data": "name shape dtype lod_level",
    "static.default_main_program": "",
    "static.default_startup_program": "",
    "static.gradients": "targets inputs target_gradients no_grad_set",
    "static.load": "program model_path executor var_list",
    "static.load_inference_model": "path_prefix executor",
    "static.program_guard": "main_program startup_program",
    "static.save": "program model_path protocol",
    "static.save_inference_model": "path_prefix feed_vars fetch_vars executor",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_paddles_names_and_parameters(name):
    found, wanted = reduce(getattr, name.split("."), naught), SIGNATURES[name].split()
    assert callable(found)
    if wanted:
        assert [p for p in inspect.signature(found).parameters if p in wanted] == wanted


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scenario", scenarios.ALL)
def test_same_as_paddle(scenario, tmp_path):
    paddle = pytest.importorskip("paddle")

    def run(library):
        with static_mode(library) as (program, startup):
            executor = library.static.Executor()
            return scenario(library, executor, program, startup, str(tmp_path / library.__name__))

    for ours, theirs in zip(run(naught), run(paddle), strict=True):
        assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=1e-4, atol=1e-6, strict=True)


def test_modes_and_default_programs():
    outer = static.default_main_program()
    with static_mode() as (program, startup):
        assert not naught.in_dynamic_mode()
        assert static.default_main_program() is program
        assert static.default_startup_program() is startup
        with pytest.raises(KeyError), static.program_guard(static.Program()):
            raise KeyError
        assert static.default_main_program() is program
    assert naught.in_dynamic_mode()
    assert static.default_main_program() is outer
    assert (naught.ones([2]) + 1).tolist() == [2, 2]


def test_places():
    assert static.cpu_places(2) == [naught.CPUPlace()] * 2
    assert len(static.cpu_places()) >= 1


def test_a_variable_knows_its_shape_and_dtype():
    with static_mode():
        x = static.data("x", [None, 3], "float64")
        assert isinstance(x, static.Variable)
        assert (x.name, list(x.shape), x.dtype) == ("x", [-1, 3], naught.float64)
        assert list((x.t() @ x).shape) == [3, 3]
        assert list(x[x[:, 0] > 0].shape) == [-1, 3]
        assert list(naught.concat([x, x], 1).shape) == [-1, 6]
        assert list(static.data("fixed", [4]).nonzero().shape) == [-1, 1]
        assert x.argmax(1).dtype == naught.int64
        assert "x" in repr(x)


@pytest.mark.parametrize(
    ("error", "name", "build"),
    [
        (ValueError, "matmul", lambda x: x @ static.data("y", [4, 2])),
        (ValueError, "add", lambda x: x + static.data("y", [-1, 2])),
        (ValueError, "concat", lambda x: naught.concat([x, static.data("y", [-1, 2])])),
        (ValueError, "sum", lambda x: x.sum(2)),
        (ValueError, "reshape", lambda x: static.data("y", [2, 3]).reshape([4])),
        (TypeError, "bitwise_and", lambda x: naught.bitwise_and(x, x)),
        (TypeError, "index_select", lambda x: x.index_select(static.data("y", [-1]))),
    ],
)
def test_errors_are_raised_while_building(error, name, build):
    with static_mode(), pytest.raises(error, match=rf"^{name}: "):
        build(static.data("x", [-1, 3]))


@pytest.mark.parametrize(
    ("shape", "build"),
    [
        ((7, 3), lambda x: x + static.data("y", [7, 3])),
        ((11, 3), lambda x: x.t() @ naught.ones([11, 2])),
        ((22, 3), lambda x: x.reshape([-1, 11])),
        ((26, 3), lambda x: naught.split(x, 13)[0]),
        ((101, 3), lambda x: x[100]),
        ((8, 3), lambda x: x[1:] + static.data("y", [-1, 3])),
    ],
)
def test_what_some_size_allows_can_be_built(shape, build):
    with static_mode() as (program, _):
        result = build(static.data("x", [-1, 3]))
    feed = {"x": np.ones(shape, "float32"), "y": np.ones((7, 3), "float32")}
    names = {variable.name for variable in program.list_vars()} & feed.keys()
    assert static.Executor().run(program, {name: feed[name] for name in names}, [result])[0].size


def test_one_program_runs_at_every_size():
    with static_mode() as (program, _):
        x = static.data("x", [-1, 3])
        x.stop_gradient = False
        kept = x[x[:, 0] > 0] * naught.shape(x)[0]
        fetched = [kept, kept.sum(0), *static.gradients(kept.sum(), x)]
    for count in (1, 0, 5, 0, 70):
        values = rows(count)
        mask = values[:, 0] > 0
        expected = [values[mask] * count, values[mask].sum(0) * count, np.outer(mask, [count] * 3)]
        for pair in zip(
            static.Executor().run(program, {"x": values}, fetched), expected, strict=True
        ):
            assert pair[0].shape == pair[1].shape
            assert_allclose(*pair, rtol=1e-5)


def test_an_empty_batch_trains_nothing():
    with static_mode() as (program, startup):
        loss = linear(naught, 3, 2)(static.data("x", [-1, 3])).square().mean()
        naught.optimizer.SGD(0.1).minimize(loss)
        executor = static.Executor()
        executor.run(startup)
        before = scenarios.state(program)
        assert np.isnan(executor.run(program, {"x": rows(0)}, [loss])[0])
        np.testing.assert_equal(scenarios.state(program), before)


def test_a_new_learning_rate_reaches_a_built_program():
    with static_mode() as (program, startup):
        loss = linear(naught, 3, 2)(static.data("x", [-1, 3])).square().mean()
        optimizer, executor = naught.optimizer.SGD(0.1), static.Executor()
        optimizer.minimize(loss)
        executor.run(startup)
        losses = [executor.run(program, {"x": rows(4)}, [loss])[0] for _ in range(2)]
        optimizer.set_lr(0.0)
        losses += [executor.run(program, {"x": rows(4)}, [loss])[0] for _ in range(2)]
    assert losses[0] > losses[1] > losses[2] == losses[3]


def test_each_run_draws_new_random_numbers():
    with static_mode() as (program, _):
        noise = naught.rand([4])
    naught.seed(1)
    drawn = [static.Executor().run(program, fetch_list=[noise])[0].tolist() for _ in range(2)]
    naught.seed(1)
    assert drawn == [naught.rand([4]).tolist() for _ in range(2)]


@pytest.mark.parametrize(
    "feed",
    [{}, {"pixels": rows(2)[:, :2]}, {"pixels": rows(2)[0]}, {"pixels": rows(2).astype("int64")}],
    ids=["missing", "size", "rank", "dtype"],
)
def test_a_bad_feed_is_named(feed):
    with static_mode() as (program, _):
        result = static.data("pixels", [-1, 3]) + 1
    with pytest.raises((ValueError, TypeError), match="pixels"):
        static.Executor().run(program, feed, [result])


def test_a_variable_of_another_program_is_refused():
    with static_mode():
        foreign = static.data("x", [-1, 3]) + 1
    with static_mode() as (program, _):
        x = static.data("x", [-1, 3])
        with pytest.raises((ValueError, RuntimeError)):
            x + foreign
        with pytest.raises((ValueError, RuntimeError)):
            static.Executor().run(program, {"x": rows(2)}, [foreign])


def test_a_variable_used_eagerly_is_refused():
    with static_mode():
        x = static.data("x", [2, 3])
    with pytest.raises((ValueError, RuntimeError, TypeError)):
        (x + 1).numpy()


def test_a_variable_describes_itself_outside_static_mode():
    with static_mode():
        result = static.data("x", [-1, 3]) + 1
    assert list(result.shape) == [-1, 3]
    assert "[-1, 3]" in repr(result)


def test_fetching_by_name_and_as_tensors():
    with static_mode() as (program, _):
        result = static.data("x", [-1, 3]) * 2
        executor = static.Executor(naught.get_device())
        named, fed = executor.run(feed={"x": rows(2)}, fetch_list=[result.name, "x"])
    assert_allclose(named, 2 * fed)
    [tensor] = executor.run(program, {"x": rows(2)}, [result], return_numpy=False)
    assert_allclose(tensor.numpy(), named)
    executor.close()


def test_the_listing_and_the_variables():
    with static_mode() as (program, _):
        layer = linear(naught, 3, 2)
        result = naught.tanh(layer(static.data("pixels", [-1, 3]))).sum(axis=1)
    listing = str(program)
    assert listing.index("pixels") < listing.index("tanh") < listing.index("sum")
    assert all(part in listing for part in ("float32", "-1", layer.weight.name))
    assert {"pixels", result.name} <= {variable.name for variable in program.list_vars()}
    assert [each.name for each in program.all_parameters()] == [layer.weight.name, layer.bias.name]
    assert program.global_block().var("pixels").name == "pixels"


def test_a_clone_for_testing_shares_the_weights_and_trains_nothing():
    with static_mode() as (program, startup):
        loss, executor = regression(naught)[2], static.Executor()
        early = program.clone(for_test=True)
        naught.optimizer.SGD(0.1).minimize(loss)
        late = program.clone(for_test=True)
        executor.run(startup)
        order = (early, late, program, early, late, late)
        losses = [executor.run(each, batch(4), [loss])[0] for each in order]
    assert_allclose(losses, [losses[0]] * 3 + [losses[3]] * 3, rtol=1e-6)
    assert losses[3] < losses[0]


def test_setting_the_state():
    with static_mode() as (program, startup):
        prediction, executor = regression(naught)[1], static.Executor()
        executor.run(startup)
        program.set_state_dict({k: np.array(v) * 0 for k, v in program.state_dict().items()})
        assert not executor.run(program, batch(4), [prediction])[0].any()


def test_a_clone_grows_apart():
    with static_mode() as (program, _):
        x = static.data("x", [-1, 3])
        doubled = x * 2
        clone = program.clone()
        x.tanh()
    assert "tanh" not in str(clone)
    assert_allclose(static.Executor().run(clone, {"x": rows(2)}, [doubled])[0], rows(2) * 2)


def test_an_inference_model_loads_as_a_layer(tmp_path):
    with static_mode() as (program, startup):
        x, executor = static.data("x", [-1, 3]), static.Executor()
        result = linear(naught, 3, 2)(x)
        executor.run(startup)
        static.save_inference_model(str(tmp_path / "model"), [x], [result], executor)
        [expected] = executor.run(program, {"x": rows(4)}, [result])
    loaded = naught.jit.load(str(tmp_path / "model"))
    assert_allclose(loaded(naught.to_tensor(rows(4))).numpy(), expected, rtol=1e-6)
    assert loaded(naught.zeros([0, 3])).shape == [0, 2]
