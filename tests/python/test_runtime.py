"""The CPU backend's threads and memory, and what importing the package costs."""

import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import check, default_device, leaf, run_python, thread_count

import naught
import naught.nn.functional as F

MIB = 1 << 20


@pytest.fixture(autouse=True)
def _on_cpu():
    with default_device("cpu"):
        yield


def test_import_starts_no_thread_and_leaves_numpy_unloaded():
    output = run_python("""
        import os, sys
        import naught

        print(len(os.listdir("/proc/self/task")), "numpy" in sys.modules)
    """)
    assert output == "1 False"


def threads_in_use(prelude="", **environment):
    """The thread count that naught reports, and the size of the process after parallel work."""
    source = f"""
        import os
        {prelude}
        import naught

        x = naught.ones([1024, 1024])
        x.exp().sum(), x[:256] @ x, x[:256].cast("float64") @ x.cast("float64")
        print(naught.get_num_threads(), len(os.listdir("/proc/self/task")))
    """
    return tuple(map(int, run_python(source, **environment).split()))


@pytest.mark.parametrize("count", [1, 3])
def test_the_environment_sets_the_thread_count(count):
    assert threads_in_use(NAUGHT_NUM_THREADS=str(count)) == (count, count)


def test_threads_respect_affinity():
    assert threads_in_use(f"os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])") == (1, 1)


@pytest.mark.parametrize("count", [0, -1])
def test_a_thread_count_must_be_positive(count):
    with pytest.raises(ValueError, match=f"^set_num_threads.*{count}"):
        naught.set_num_threads(count)


@pytest.mark.parametrize(
    "compute",
    [
        naught.sum,
        lambda x: x.sum(0),
        lambda x: x.t().mean(1),
        lambda x: x.cumsum(),
        lambda x: x.sinc(),
        lambda x: x[x > 0.5],
        lambda x: F.kl_div(x, x.flip(0)),
        lambda x: F.log_softmax(x),
        lambda x: naught.pdist(x[:100]),
        lambda x: x[np.arange(2000) % 7],
    ],
)
def test_results_and_gradients_have_the_same_bits_for_any_thread_count(compute):
    x = leaf(np.random.default_rng(0).random([701, 733]), "float32")
    results = set()
    for count in [1, 2, 5]:
        with thread_count(count):
            out = compute(x)
            (gradient,) = naught.grad(out, x, out.detach())
            results.add(out.numpy().tobytes() + gradient.numpy().tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "while another thread computes"])
def test_threads_work_in_a_forked_child_and_afterwards_in_the_parent(busy):
    source = f"""
        import os, signal, threading
        import naught

        def work():
            x = naught.ones([512, 512])
            wide = x.cast("float64")
            return (x + x).sum().item(), (x @ x).mean().item(), (wide @ wide).mean().item()

        def keep_busy():
            while {busy} and not done:
                work()

        done, expected = False, (2 * 512 * 512, 512, 512)
        assert work() == expected
        threading.Thread(target=keep_busy).start()
        statuses = []
        while len(statuses) < 12 and not any(statuses):
            if os.fork() == 0:
                signal.alarm(20)  # A child that hangs must not outlive the test.
                os._exit(work() != expected)
            statuses.append(os.wait()[1])
        done = True
        print(max(statuses), work() == expected)
    """
    assert run_python(source, NAUGHT_NUM_THREADS="2") == "0 True"


@pytest.mark.parametrize(
    "call",
    [
        lambda x, out: x.sin(),
        lambda x, out: x * x,
        lambda x, out: x @ x,
        lambda x, out: out.backward(retain_graph=True),
    ],
    ids=["method", "python operator", "matmul", "backward"],
)
def test_a_long_call_releases_the_gil(call):
    x = leaf(np.ones([1024, 1024]), "float32")
    out, start, ran = x.sin(), threading.Event(), []
    bystander = threading.Thread(target=lambda: ran.append(start.wait()))
    interval = sys.getswitchinterval()
    # The interpreter now never takes the GIL from us, so only a call can let the bystander run.
    sys.setswitchinterval(1e6)
    try:
        bystander.start()
        start.set()
        for _ in range(200):
            call(x, out)
            if ran:
                break
        ran_during_a_call = bool(ran)
    finally:
        sys.setswitchinterval(interval)
    bystander.join()
    assert ran_during_a_call


def test_eight_caller_threads_get_their_own_results():
    def work(seed):
        array = np.random.default_rng(seed).integers(-3, 4, [300, 300]).astype("float32")
        expected_gradient = array.sum(0)[:, None] + array.sum(1)
        for _ in range(5):
            x = leaf(array, "float32")
            check(x[x > 0].sum(), array[array > 0].sum())
            (x @ x).sum().backward()
            check(x.grad, expected_gradient)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_caller_threads_share_the_workers():
    source = """
        import os, threading
        import naught

        x = naught.ones([1024, 1024])
        sizes = []
        finished = threading.Barrier(8, lambda: sizes.append(len(os.listdir("/proc/self/task"))))

        def work():
            for _ in range(10):
                x.exp().sum(), x[:128] @ x
            finished.wait()

        for _ in range(8):
            threading.Thread(target=work).start()
        for thread in threading.enumerate()[1:]:
            thread.join()
        print(sizes[0])
    """
    workers = int(run_python(source, NAUGHT_NUM_THREADS="2")) - 8 - 1
    assert workers <= 2


def peak_growth(compute):
    """The most bytes of large buffers that `compute` held at once."""
    gc.collect()
    naught.cpu.reset_peak_memory()
    before = naught.cpu.memory_stats()["live"]
    compute()
    return naught.cpu.memory_stats()["peak"] - before


def test_the_peak_counts_temporaries():
    x = naught.ones([MIB])
    assert peak_growth(lambda: (x - 1).abs().sum()) >= 8 * MIB


def test_a_freed_buffer_is_reused():
    naught.cpu.empty_cache()
    address = naught.empty([MIB]).data_ptr()
    assert naught.cpu.memory_stats()["cached"] >= 4 * MIB
    assert naught.empty([MIB]).data_ptr() == address
    naught.cpu.empty_cache()
    assert naught.cpu.memory_stats()["cached"] == 0


def test_the_cache_stays_within_its_limit():
    # Without poison these buffers are never touched, so they take no real memory.
    source = """
        import naught

        for mebibytes in range(1, 100):
            naught.empty([mebibytes << 20], "uint8")
            stats = naught.cpu.memory_stats()
            assert 0 < stats["cached"] <= stats["cache_limit"] <= stats["peak"] + (64 << 20), stats
        print(stats["live"])
    """
    assert run_python(source, NAUGHT_POISON="0") == "0"


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("reduction", ["sum", "mean"])
@pytest.mark.parametrize("loss", ["kl_div", "hinge_embedding_loss", "l1_loss", "mse_loss"])
def test_a_fused_loss_allocates_no_full_size_temporary(loss, reduction, dtype):
    x, label, out = naught.zeros([2048, 1024], dtype), naught.ones([2048, 1024], dtype), []
    x.stop_gradient = False
    full_size = x.size * x.dtype.itemsize
    forward = peak_growth(lambda: out.append(getattr(F, loss)(x, label, reduction=reduction)))
    assert forward < full_size / 8
    assert full_size <= peak_growth(out[0].backward) < full_size * 9 / 8  # The gradient itself.


def test_log_loss_allocates_only_its_result_and_its_gradient():
    p, label = leaf(np.full([2 * MIB, 1], 0.5), "float32"), naught.ones([2 * MIB, 1])
    assert peak_growth(lambda: F.log_loss(p, label)) < 9 * MIB
    assert peak_growth(F.log_loss(p, label).sum().backward) < 9 * MIB


@pytest.mark.parametrize("p", [0, 1, 2, 2.5, np.inf])
def test_pdist_needs_little_more_memory_than_its_output(p):
    rows = 1024
    x = leaf(np.random.default_rng(0).random([rows, 8]), "float32")
    output_size = 4 * rows * (rows - 1) // 2
    assert peak_growth(lambda: naught.pdist(x, p)) < 1.25 * output_size
    assert peak_growth(naught.pdist(x, p).sum().backward) < 1.25 * output_size


def test_a_chain_of_gradients_shares_one_buffer_but_never_the_callers():
    x, seed = leaf(np.ones(MIB), "float32"), naught.ones([MIB])
    out = F.relu(x * 2) * 3
    assert peak_growth(lambda: out.backward(seed)) < 5 * MIB
    assert (x.grad == 6).all() and (seed == 1).all()
