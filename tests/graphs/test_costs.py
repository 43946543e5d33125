"""What a graph saves in launches, compilations and memory, and that its caches are bounded."""

import gc
import resource

import numpy as np
import pytest

import naught
import naught.nn.functional as F
from naught import jit

from .support import Classifier, batches, sample, with_gradients


@pytest.fixture
def accelerator():
    if naught.get_device() == "cpu":
        pytest.skip("only an accelerator counts its launches and compilations")


@pytest.fixture
def cpu():
    if naught.get_device() != "cpu":
        pytest.skip("only the CPU counts its memory")


def counted(counter, action):
    before = naught.device.stats()[counter]
    action()
    return naught.device.stats()[counter] - before


def chain(x):
    return 0.5 * x * (1 + naught.tanh(0.8 * (x + 0.04 * x**3)))


def test_a_new_size_costs_no_compilation(accelerator):
    model = Classifier()
    traced = jit.to_static(lambda x: F.log_softmax(chain(model(x))).mean(0) * x.shape[0])
    inputs = batches(*range(200))
    # The second call is the first replay, and adds to the parameters' gradients.
    for _ in range(2):
        with_gradients(traced, sample(7, 3))
    assert counted("compilations", lambda: [with_gradients(traced, *x) for x in inputs]) == 0
    assert traced.get_traced_count() == 1


def launches_of_a_replay(function, x):
    traced = jit.to_static(function)
    traced(x)
    return counted("launches", lambda: traced(x))


def test_a_chain_is_one_launch(accelerator):
    assert launches_of_a_replay(chain, sample(50, 30)) == 1


def test_a_chain_joins_its_reduction(accelerator):
    x = sample(50, 30)
    alone = counted("launches", lambda: x.sum(1))
    assert launches_of_a_replay(lambda x: chain(x).sum(1), x) == alone


def test_the_gradient_of_a_chain_is_one_launch(accelerator):
    traced, x, seed = jit.to_static(chain), sample(50, 30, tracked=True), sample(50, 30)
    traced(x)
    result = traced(x)
    assert counted("launches", lambda: naught.grad(result, x, seed)) == 1


def test_dead_code_launches_nothing(accelerator):
    assert launches_of_a_replay(lambda x: ((x @ x.t()).sort(), x + 1)[1], sample(50, 30)) == 1


def peak_of_a_replay(function, x):
    """The most memory in use at once, in multiples of the input's."""
    traced = jit.to_static(function)
    traced(x)
    naught.cpu.reset_peak_memory()
    before = naught.cpu.memory_stats()["live"]
    traced(x)
    return (naught.cpu.memory_stats()["peak"] - before) / (4 * x.size)


def test_a_chain_stores_only_its_result(cpu):
    x = sample(512, 512)
    assert peak_of_a_replay(chain, x) < 1.1
    assert peak_of_a_replay(lambda x: chain(x).sum(1), x) < 0.1


def test_dead_code_takes_no_memory(cpu):
    assert peak_of_a_replay(lambda x: (x.tile([8, 1]).cumsum(0), x + 1)[1], sample(512, 512)) < 1.1


def test_buffers_are_reused(cpu):
    def deep(x):
        for _ in range(20):
            x = (x.cumsum(1) / 512).tanh()
        return x

    assert peak_of_a_replay(deep, sample(512, 512)) < 3.1


def live_bytes():
    gc.collect()
    return naught.cpu.memory_stats()["live"]


def test_a_trace_keeps_no_input_or_result(cpu):
    traced, before = jit.to_static(chain), live_bytes()
    for _ in range(2):
        with_gradients(traced, sample(512, 512))
    assert live_bytes() - before < 100_000


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("varied", ["argument", "guard"])
def test_the_traces_are_bounded(cpu, varied):
    def function(x, number):
        # Each trace holds its own constant.
        return x + naught.to_tensor(np.full(10_000, float(number), "float32")).mean()

    traced, live = jit.to_static(function), []
    for number in range(600):
        given = number if varied == "argument" else naught.to_tensor(number)
        assert traced(naught.zeros([]), given).item() == number
        if number % 300 == 299:
            live.append(live_bytes())
    assert live[1] <= live[0] + 100_000


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize()


def test_what_is_kept_for_each_size_is_bounded(cpu):
    traced, resident = jit.to_static(lambda x: F.softmax(chain(x)).sum(0) * x.shape[0]), []
    for start in (0, 10_000):
        for rows in range(start, start + 10_000):
            traced(naught.empty([rows, 0]))
        resident.append(resident_bytes())
    assert resident[1] - resident[0] < 2_000_000
    assert traced.get_traced_count() == 1


def test_tracing_an_update_keeps_no_copy_of_its_target(cpu):
    state = naught.zeros([1 << 20])
    count = jit.to_static(lambda step: state.add_(step)[0] + 0)
    before = live_bytes()
    naught.cpu.reset_peak_memory()
    assert [count(naught.ones([])).item() for _ in range(3)] == [1, 2, 3]
    assert count.get_traced_count() == 1
    assert naught.cpu.memory_stats()["peak"] - before < state.size
