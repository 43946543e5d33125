"""DataLoader: its batches, and its workers' lives and deaths."""

import gc
import itertools
import multiprocessing
import os
import random
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from support import DTYPES, check, read, run_python

import naught
from graphs.support import static_mode
from naught import io
from naught.io.dataloader.collate import default_collate_fn

with_and_without_workers = pytest.mark.parametrize("workers", [0, 2])


@pytest.fixture(autouse=True)
def nothing_leaks():
    def held():
        files = [each.resolve().name for each in Path("/proc/self/fd").iterdir()]
        ours = [name for name in files if "naught-batch" in name]
        return ours, [each.pid for each in multiprocessing.active_children()]

    before = held()
    yield
    if held() != before:
        gc.collect()
    assert held() == before


def samples(function, count, library=naught):
    class Samples(library.io.Dataset):
        def __getitem__(self, index):
            return function(index)

        def __len__(self):
            return count

    return Samples()


def shards(count, library=naught):
    class Shards(library.io.IterableDataset):
        def __iter__(self):
            info = library.io.get_worker_info()
            share = range(count) if info is None else range(count)[info.id :: info.num_workers]
            return (np.array([each]) for each in share)

    return Shards()


def plain(batch):
    """Either library's batch, in a form that == compares."""
    if hasattr(batch, "stop_gradient"):
        return batch.numpy().dtype.name, list(batch.shape), batch.numpy().tolist()
    if isinstance(batch, dict):
        return {key: plain(each) for key, each in batch.items()}
    return [plain(each) for each in batch] if isinstance(batch, list) else batch


def mixed(i):
    image = np.full((2, 3), i, "float32")
    return image, i, {"weight": i / 2, "name": f"n{i}", "pair": (np.int32(i), image[0] > 2)}


def noisy(_):
    return np.random.rand(2), random.random()


def tensors(library):
    fields = np.arange(14.0).reshape(7, 2), np.arange(7)
    return library.io.TensorDataset([library.to_tensor(each, place="cpu") for each in fields])


LOADERS = {
    "fields": lambda x: (samples(mixed, 7, x), {"batch_size": 3}),
    "shuffled": lambda x: (samples(mixed, 7, x), {"batch_size": 2, "shuffle": True}),
    "noisy": lambda x: (samples(noisy, 4, x), {}),
    "bare": lambda x: (samples(np.float32, 7, x), {"batch_size": 3, "drop_last": True}),
    "unbatched": lambda x: (samples(mixed, 3, x), {"batch_size": None}),
    "collated": lambda x: (samples(mixed, 4, x), {"batch_size": 2, "collate_fn": tuple}),
    "sampler": lambda x: (samples(mixed, 5, x), {"batch_sampler": [[4, 0], [1]]}),
    "tensors": lambda x: (tensors(x), {"batch_size": 3}),
    "subset": lambda x: (x.io.Subset(tensors(x), [6, 2, 3]), {"batch_size": 2}),
    "stream": lambda x: (shards(9, x), {"batch_size": 2}),
    "whole stream": lambda x: (shards(9, x), {"batch_size": 2, "drop_last": True}),
    "unbatched stream": lambda x: (shards(3, x), {"batch_size": None}),
}


def batches_in(library, name, workers=0):
    np.random.seed(1)
    random.seed(1)
    dataset, options = LOADERS[name](library)
    return [plain(x) for x in library.io.DataLoader(dataset, num_workers=workers, **options)]


@pytest.mark.parametrize("name", LOADERS)
def test_batches_are_paddles(name):
    assert batches_in(naught, name) == batches_in(pytest.importorskip("paddle"), name)


@pytest.mark.parametrize(
    "name", sorted(LOADERS.keys() - {"shuffled", "noisy", "stream", "whole stream"})
)
def test_workers_change_no_batch(name):
    assert batches_in(naught, name, 2) == batches_in(naught, name)


def test_workers_shuffle_draw_and_take_turns_as_paddles_do():
    # As Paddle 3.3.1 gave them. Its workers are not run here, because they sometimes hang.
    assert [x[1][2] for x in batches_in(naught, "shuffled", 2)] == [[5, 2], [6, 3], [1, 0], [4]]
    draws = [(x[0][2][0][0], x[1][2][0]) for x in batches_in(naught, "noisy", 2)]
    expected = [(0.78092, 0.44959), (0.49401, 0.58588), (0.28197, 0.32095), (0.46568, 0.32063)]
    np.testing.assert_allclose(draws, expected, atol=1e-5)
    turns = [[[0], [2]], [[1], [3]], [[4], [6]], [[5], [7]], [[8]]]
    assert [x[2] for x in batches_in(naught, "stream", 2)] == turns
    assert [x[2] for x in batches_in(naught, "whole stream", 2)] == turns[:-1]


def test_workers_draw_differently_from_one_another_and_in_each_pass():
    loader = io.DataLoader(samples(lambda _: naught.rand([], "float64"), 4), num_workers=2)
    assert len({x.item() for _ in range(2) for x in loader}) == 8


@with_and_without_workers
def test_empty_arrays_and_every_dtype_pass(workers):
    def sample(i):
        kinds = {dtype: naught.full([2], i, dtype, device="cpu") for dtype in DTYPES}
        return np.zeros((0, 4), "float32"), np.zeros((4, 0), "int8"), kinds

    ((boxes, columns, kinds),) = io.DataLoader(
        samples(sample, 2), batch_size=2, num_workers=workers
    )
    check(boxes, np.zeros((2, 0, 4)), "float32")
    check(columns, np.zeros((2, 4, 0)), "int8")
    for dtype in DTYPES:
        check(kinds[dtype], [[0, 0], [1, 1]], dtype)
        assert kinds[dtype].place == naught.ones([]).place

    ragged = samples(lambda i: np.ones((i, 4)), 3)
    (batch,) = io.DataLoader(ragged, batch_size=3, collate_fn=list, num_workers=workers)
    assert [each.shape for each in batch] == [[0, 4], [1, 4], [2, 4]]


@with_and_without_workers
def test_no_batches_and_batches_of_no_samples(workers):
    for dataset in [], shards(0):
        assert list(io.DataLoader(dataset, batch_size=2, num_workers=workers)) == []
    ((image, label, rest),) = io.DataLoader(
        samples(mixed, 2), batch_sampler=[[]], num_workers=workers
    )
    check(image, np.zeros((0, 2, 3)), "float32")
    check(label, [], "int64")
    assert rest["name"] == []
    nothing = io.TensorDataset([np.zeros((0, 5))])
    ((rows,),) = io.DataLoader(nothing, batch_sampler=[[]], num_workers=workers)
    check(rows, np.zeros((0, 5)))


@with_and_without_workers
def test_a_batch_is_its_own(workers):
    buffer = np.zeros(2)

    def refill(batch):
        buffer[:] = batch
        return buffer

    batches = list(io.DataLoader(range(12), batch_size=2, collate_fn=refill, num_workers=workers))
    check(naught.concat(batches), np.arange(12))


@with_and_without_workers
def test_large_samples_of_any_layout_and_dtype_stack(workers):
    image = np.arange(4096, dtype="int32").reshape(64, 64)
    dataset = [image, image.T, image, image + 0.5, image.astype(">i4"), image.astype(">i4")]
    for k, batch in enumerate(io.DataLoader(dataset, batch_size=2, num_workers=workers)):
        check(batch, dataset[2 * k : 2 * k + 2], ["int32", "float64", "int32"][k])
    with pytest.raises(ValueError, match=r"\[64, 64\] and \[32, 128\]"):
        list(io.DataLoader([image, image.reshape(32, 128)], batch_size=2, num_workers=workers))


def test_lengths_subclasses_and_the_default_collate_fn():
    class Doubled(io.TensorDataset):
        def __getitem__(self, index):
            return super().__getitem__(index)[0] * 2

    loader = io.DataLoader(Doubled([naught.nn.Parameter(naught.ones([5]))]), batch_size=2)
    assert len(loader) == len(loader()) == 3
    assert [(x.tolist(), x.stop_gradient) for x in loader][-1] == ([2], True)
    with pytest.raises(ValueError, match="no length"):
        len(io.DataLoader(shards(1)))
    images, labels, _ = default_collate_fn([mixed(0), mixed(1)])
    assert (type(images), images.shape, labels.tolist()) == (np.ndarray, (2, 2, 3), [0, 1])
    check(
        next(iter(io.DataLoader([np.ones(1, "int8"), np.full(1, 0.5)], batch_size=2))), [[1], [0.5]]
    )


@with_and_without_workers
def test_batches_feed_a_static_program(workers):
    static = naught.static
    with static_mode() as (program, _):
        x = static.data("x", [None, 2], "float32")
        total, dataset = x.sum(), samples(lambda i: np.full(2, i, "float32"), 3)
        loader = io.DataLoader(dataset, [x], return_list=False, batch_size=2, num_workers=workers)
        sums = [static.Executor().run(program, feed, [total])[0] for feed in loader()]
    assert sums == [2, 4]


def test_large_requests_and_replies_cannot_block_each_other():
    def collate(indices):
        return [str(each) for each in indices], np.array(indices)

    loader = io.DataLoader(range(300_000), batch_size=100_000, collate_fn=collate, num_workers=1)
    assert [(text[0], read(ids)[-1]) for text, ids in loader][-1] == ("200000", 299_999)


def test_a_larger_buffer_reads_further_ahead():
    def asked_for(**options):
        requests = iter([[0]] * 20)
        next(iter(io.DataLoader([1], batch_sampler=requests, num_workers=1, **options)))
        return 20 - len(list(requests))

    assert asked_for(reader_buffer_size=7) == asked_for() + 5
    assert asked_for(reader_buffer_size=7, use_buffer_reader=False) == asked_for()


@pytest.mark.parametrize(
    ("dataset", "options", "error", "message"),
    [
        ([np.ones(1), np.ones(2)], {"batch_size": 2}, ValueError, r"\[1\] and \[2\].*collate_fn"),
        ([(1, 2), (1,)], {"batch_size": 2}, ValueError, r"\[1, 2\] fields"),
        ([None], {}, TypeError, "NoneType cannot be batched"),
        ([1], {"num_workers": -1}, ValueError, "num_workers"),
        ([1], {"prefetch_factor": 0}, ValueError, "prefetch_factor"),
        ([1], {"timeout": -1}, ValueError, "timeout"),
        ([1], {"batch_size": 0}, ValueError, "batch_size"),
        ([1], {"batch_size": None, "shuffle": True}, ValueError, "need a batch_size"),
        ([1], {"batch_sampler": [[0]], "shuffle": True}, ValueError, "batch_sampler"),
        ([1], {"places": ["cpu", "cpu"]}, ValueError, "places"),
        (shards(1), {"shuffle": True}, ValueError, "IterableDataset"),
    ],
)
def test_mistakes_are_named(dataset, options, error, message):
    with pytest.raises(error, match=message):
        list(io.DataLoader(dataset, **options))


# The workers' lives.


def until_third(action):
    return samples(lambda i: action() if i == 2 else i, 50)


def fail(error):
    raise error


class Unpicklable(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: {}["key"], KeyError, "(?s)'key'.*worker 0.*in <lambda>"),
        (lambda: fail(Unpicklable(1, 2)), RuntimeError, "Unpicklable: 1 and 2"),
        (lambda: fail(StopIteration), RuntimeError, "StopIteration"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), RuntimeError, "worker 0 .* by signal 9"),
        (lambda: os._exit(0), RuntimeError, "worker 0 .* exited with code 0"),
        (lambda: fail(SystemExit(3)), RuntimeError, "exited with code 3"),
    ],
)
def test_a_workers_end_reaches_the_caller_after_the_batches_before_it(action, error, message):
    batches = iter(io.DataLoader(until_third(action), num_workers=2))
    assert next(batches).item() == 0
    with pytest.raises(error, match=message):
        list(batches)
    assert not multiprocessing.active_children()


def test_stop_iteration_in_a_dataset_does_not_end_the_pass_quietly():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(io.DataLoader(until_third(lambda: fail(StopIteration))))


def test_faults_in_worker_init_fn_and_in_pickling_a_batch_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(io.DataLoader(range(4), num_workers=2, worker_init_fn=lambda id: 1 / id))
    with pytest.raises(TypeError, match="pickle"):
        list(io.DataLoader(range(4), num_workers=1, collate_fn=lambda _: threading.Lock()))


def test_a_stuck_worker_times_out():
    with pytest.raises(RuntimeError, match="worker 0 timed out"):
        list(io.DataLoader(samples(lambda _: time.sleep(60), 1), num_workers=1, timeout=0.05))


def test_a_death_is_noticed_while_another_worker_is_awaited():
    dataset = samples(lambda i: os._exit(1) if i else time.sleep(60), 2)
    with pytest.raises(RuntimeError, match="worker 1"):
        list(io.DataLoader(dataset, num_workers=2))


def test_leaving_a_pass_ends_its_workers_and_closes_their_files():
    loader = io.DataLoader(range(100), num_workers=2)
    gc.collect()
    files = os.listdir("/proc/self/fd")
    iter(loader)
    for _ in loader:
        break
    assert not multiprocessing.active_children()
    assert os.listdir("/proc/self/fd") == files


def test_persistent_workers_serve_passes_that_are_left_or_overlap():
    def tagged(batch):
        return os.getpid(), np.concatenate(batch)

    options = {"collate_fn": tagged, "num_workers": 2, "persistent_workers": True}
    loader = io.DataLoader(shards(9), batch_size=2, **options)
    whole = plain(list(loader))
    assert len({pid for pid, _ in whole}) == 2 and len(whole) == 5
    assert plain(list(itertools.islice(loader, 1))) == whole[:1]
    assert plain(list(loader)) == whole
    for one, other in zip(loader, loader, strict=True):
        assert plain(one[1]) == plain(other[1])


def test_a_worker_knows_itself():
    def describe(_):
        info = io.get_worker_info()
        return info.id, info.num_workers, info.dataset.tag, naught.get_num_threads()

    def tag(id):
        io.get_worker_info().dataset.tag = 10 + id

    loader = io.DataLoader(samples(describe, 3), batch_size=None, num_workers=2, worker_init_fn=tag)
    assert list(loader) == [[0, 2, 10, 1], [1, 2, 11, 1], [0, 2, 10, 1]]
    assert io.get_worker_info() is None


@pytest.mark.parametrize(
    "ending",
    ["pass", "os.kill(os.getpid(), signal.SIGKILL)", "os.killpg(0, signal.SIGINT); next(batches)"],
)
def test_stuck_workers_end_with_their_parent(ending):
    # The output is complete only when every process that holds the pipe has ended.
    output = run_python(f"""
        import os, signal, time, naught
        if os.fork() == 0:
            os.setsid()
            os.dup2(1, 2)
            wait = lambda batch: batch if batch[0] < 2 else time.sleep(600)
            batches = iter(naught.io.DataLoader(range(9), num_workers=2, collate_fn=wait))
            print(next(batches), next(batches), flush=True)
            {ending}
        else:
            os.wait()
    """)
    assert output.startswith("[0] [1]") and output.count("Traceback") <= 1
