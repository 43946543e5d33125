"""Every rank can make every rank's input, and so knows the right result."""

import functools

import numpy as np
import pytest

import naught
import naught.distributed as dist
from distributed.support import assert_close, assert_same, on_ranks, variable
from naught.distributed import ReduceOp, functional

DTYPES = list(naught.dtype)
COMBINE = {
    ReduceOp.SUM: naught.add,
    ReduceOp.PROD: naught.multiply,
    ReduceOp.MAX: naught.maximum,
    ReduceOp.MIN: naught.minimum,
}


def part(shape, dtype, *seed):
    """Small whole numbers, whose sums and products every dtype holds exactly."""
    values = np.random.default_rng(seed).integers(0, 4, [2, *shape])
    is_complex = dtype in (naught.complex64, naught.complex128)
    return naught.to_tensor(values[0] + 1j * values[1] if is_complex else values[0], dtype)


def strided(x):
    holder = naught.stack([x, x], -1)
    return holder[..., 0]


def length(source, destination):
    """Rank 1 receives nothing, and rank 2 sends nothing."""
    return 0 if destination == 1 or source == 2 else source + destination + 1


def finish(task):
    assert task.wait() and task.is_completed()


@pytest.mark.parametrize("ranks", [1, 3])
@on_ranks()
def test_reductions_and_broadcasts_of_every_dtype(ranks):
    rank = dist.get_rank()
    for dtype in DTYPES:
        for shape, layout in [([], naught.clone), ([0, 3], naught.clone), ([2, 5], strided)]:
            parts = [part(shape, dtype, each) for each in range(ranks)]
            for op, combine in COMBINE.items():
                if parts[0].is_complex() and op in (ReduceOp.MAX, ReduceOp.MIN):
                    with pytest.raises(TypeError, match="not defined for complex"):
                        dist.all_reduce(parts[rank], op)
                    continue
                x = layout(parts[rank])
                finish(dist.all_reduce(x, op, sync_op=False))
                assert_same(x, functools.reduce(combine, parts))
            x = layout(parts[rank])
            dist.reduce(x, ranks - 1)
            assert_same(
                x, functools.reduce(naught.add, parts) if rank == ranks - 1 else parts[rank]
            )
            x = layout(parts[rank])
            dist.broadcast(x, ranks // 2)
            assert_same(x, parts[ranks // 2])


@pytest.mark.parametrize("ranks", [1, 3])
@on_ranks()
def test_uneven_parts_of_every_dtype(ranks):
    rank, everyone = dist.get_rank(), range(ranks)
    for dtype in DTYPES:
        sent = [[part([length(s, d), 3], dtype, s, d) for d in everyone] for s in everyone]
        arriving = [sent[source][rank] for source in everyone]

        def check(results, expected):
            assert len(results) == len(expected)
            list(map(assert_same, results, expected))

        results = []
        finish(dist.all_gather(results, strided(sent[rank][0]), sync_op=False))
        check(results, [parts[0] for parts in sent])
        results = []
        dist.gather(sent[rank][0], results, dst=ranks - 1)
        check(results, [parts[0] for parts in sent] if rank == ranks - 1 else [])
        results = []
        dist.alltoall(results, sent[rank])
        check(results, arriving)
        room = [naught.zeros_like(each) for each in arriving]
        dist.alltoall(list(room), sent[rank])
        check(room, arriving)

        for layout in (naught.clone, strided):
            result = layout(naught.zeros_like(naught.concat(arriving)))
            sizes = list(map(len, sent[rank])), list(map(len, arriving))
            dist.alltoall_single(result, naught.concat(sent[rank]), *sizes)
            assert_same(result, naught.concat(arriving))
        result = naught.zeros_like(sent[0][rank])
        dist.scatter(result, sent[0] if rank == 0 else None)
        assert_same(result, sent[0][rank])
        terms = [[part([length(0, d), 3], dtype, s, d) for d in everyone] for s in everyone]
        dist.reduce_scatter(result, terms[rank])
        assert_same(result, functools.reduce(naught.add, [each[rank] for each in terms]))


@on_ranks(2)
def test_a_rank_that_receives_nothing_gets_no_rows():
    rank = dist.get_rank()
    result = naught.empty([[4, 0][rank], 3])
    dist.alltoall_single(result, naught.full([2, 3], rank), [2, 0], [[2, 2], [0, 0]][rank])
    assert result.shape == [[4, 3], [0, 3]][rank]
    result, sizes = functional.alltoall_single(naught.ones([2, 3]), [2, 0])
    assert (result.shape, sizes) == [([4, 3], [2, 2]), ([0, 3], [0, 0])][rank]


@on_ranks(2)
def test_the_mean_over_all_ranks_counts_elements():
    rank = dist.get_rank()
    losses = variable([[4], [1, 1, 1]][rank], "float32")
    mean = dist.mean(losses)
    assert_same(mean, naught.to_tensor(1.75))
    mean.backward()
    assert losses.grad.tolist() == [0.5] * len(losses)
    assert dist.mean(naught.to_tensor([[], [1.0, 1.0, 1.0]][rank])).item() == 1

    nothing = variable(np.zeros([0, 2]))
    assert dist.mean(nothing, empty=0).item() == 0
    mean = dist.mean(nothing)
    assert np.isnan(mean.item())
    mean.backward()
    assert nothing.grad.shape == [0, 2]
    assert dist.mean(naught.full([70000], rank, "float16")).item() == 0.5
    assert dist.mean(naught.to_tensor([rank])).item() == 0.5
    assert dist.mean(naught.to_tensor([rank * 1j])).item() == 0.5j


@on_ranks(2)
def test_special_cases_of_results_in_place():
    rank = dist.get_rank()
    for op, expected in [(ReduceOp.MAX, 3), (ReduceOp.MIN, 2), (ReduceOp.AVG, 2.5)]:
        x = naught.to_tensor([[np.nan, 1, 2], [1, np.nan, 3]][rank])
        dist.all_reduce(x, op)
        assert_close(x, [np.nan, np.nan, expected])

    x = naught.arange(400_000) + rank * 400_000
    dist.alltoall_single(x, x)
    assert x[::200_000].tolist() == [rank * 200_000, 400_000 + rank * 200_000]

    weight = variable([1.0])
    loss = weight * weight
    dist.all_reduce(weight)
    with pytest.raises(RuntimeError, match="in place"):
        loss.backward()
    with pytest.raises(ValueError, match="share memory"):
        dist.all_reduce(naught.ones([1]).as_strided([3], [0]))

    dist.all_gather(results := [naught.zeros([])] * 2, naught.full([], rank))
    assert naught.stack(results).tolist() == [0, 1]

    # One rank waits for these while the other is already in its next call.
    x, y = naught.ones([1 << 22]), naught.full([1 << 20], rank)
    dist.all_reduce(x, sync_op=False)
    task = dist.broadcast(y, 1, sync_op=False)
    if rank == 0:
        task.wait()
    dist.barrier()
    dist.wait(x)
    assert (x.min().item(), y.min().item()) == (2, 1)


@on_ranks(3)
def test_gradients_are_those_of_the_sum_of_all_losses():
    """To second order, against one process that computes what all ranks do."""
    rank, everyone = dist.get_rank(), range(3)

    def uneven(x):
        return x.split([4, 0, 2])

    def transposed(xs):
        return [[uneven(x)[d] for x in xs] for d in everyone]

    calls = [
        (lambda x: functional.all_gather(x[:rank]), lambda xs: [[xs[s][:s] for s in everyone]] * 3),
        (lambda x: functional.alltoall(uneven(x)), transposed),
        (
            lambda x: functional.alltoall_single(x, [4, 0, 2])[:1],
            lambda xs: [[naught.concat(each)] for each in transposed(xs)],
        ),
        (
            lambda x: [functional.reduce_scatter(uneven(x))],
            lambda xs: [[sum(each)] for each in transposed(xs)],
        ),
        (lambda x: [functional.all_reduce(x, ReduceOp.AVG)], lambda xs: [[sum(xs) / 3]] * 3),
        (
            lambda x: [functional.all_reduce(x, ReduceOp.MAX)],
            lambda xs: [[naught.stack(xs).max(0)]] * 3,
        ),
        (
            lambda x: [dist.mean(x[:rank])],
            lambda xs: [[naught.concat([xs[s][:s] for s in everyone]).mean()]] * 3,
        ),
    ]

    def loss(results, rank):
        return sum((each * (rank + k + 1)).sin().sum() for k, each in enumerate(results))

    def derivatives(total, xs):
        first = naught.grad(total, xs, create_graph=True)
        return first, naught.grad(sum(each.square().sum() for each in first), xs)

    for call, reference in calls:
        xs = [variable(np.random.default_rng(each).normal(size=[6, 2])) for each in everyone]
        expected = derivatives(sum(map(loss, reference(xs), everyone)), xs)
        for found, wanted in zip(
            derivatives(loss(call(xs[rank]), rank), [xs[rank]]), expected, strict=True
        ):
            assert_close(found[0].detach(), wanted[rank].detach())

    # A rank whose own part takes no gradient still serves the others' backward.
    x = variable([1.0, 2.0]) if rank == 0 else naught.zeros([0], "float64")
    naught.concat(functional.all_gather(x)).sum().backward()
    assert rank != 0 or x.grad.tolist() == [3, 3]


@on_ranks(3)
def test_groups_objects_and_messages():
    rank = dist.get_rank()
    assert (dist.ParallelEnv().rank, dist.ParallelEnv().device_id) == (rank, rank)
    outer = dist.new_group([2, 0])
    assert dist.get_rank(outer) == [0, -1, 1][rank] and dist.get_world_size(outer) == 2
    x = naught.to_tensor([rank + 1])
    if rank == 1:
        with pytest.warns(UserWarning, match="not in Group"):
            dist.broadcast(x, 2, outer)
    else:
        dist.broadcast(x, 2, outer)
    assert x.item() == [3, 2, 3][rank]
    dist.destroy_process_group(outer)
    with pytest.raises(ValueError, match="destroyed"):
        dist.barrier(outer)

    objects = []
    dist.all_gather_object(objects, {"boxes": naught.ones([rank, 4])})
    assert [each["boxes"].shape for each in objects] == [[0, 4], [1, 4], [2, 4]]
    dist.broadcast_object_list(objects := [rank, "text"], src=1)
    assert objects == [1, "text"]

    # Each sends first, and more than MPI would buffer.
    after, before = (rank + 1) % 3, (rank - 1) % 3
    shapes = [[1 << 20], [0, 3], []]
    for shape in shapes:
        dist.send(naught.full(shape, rank), after)
    dist.barrier()
    results = [naught.empty(shape) for shape in shapes]
    for task in reversed([dist.irecv(each, before) for each in results]):
        task.wait()
    for result, shape in zip(results, shapes, strict=True):
        assert_same(result, naught.full(shape, before))

    dist.destroy_process_group()
    assert not dist.is_initialized()


@on_ranks(2)
def test_messages_over_2_gib():
    rank, size = dist.get_rank(), (1 << 31) + 4097
    marks = slice(None, None, (1 << 27) + 256)
    x = naught.zeros([size], "uint8", device="cpu")
    x[marks] = numbers = naught.arange(17, dtype="uint8", device="cpu")
    dist.all_reduce(x)
    assert_same(x[marks], numbers * 2)
    x[marks] = numbers + rank
    dist.broadcast(x, 1)
    assert_same(x[marks], numbers + 1)
    x[marks] = numbers + 2 * rank
    if rank == 0:
        dist.alltoall_single(x, x[:0], [0, 0], [0, size])
    else:
        dist.alltoall_single(x[:0], x, [size, 0], [0, 0])
    assert_same(x[marks], numbers + 2)


@on_ranks(2)
def test_a_static_function_never_drops_a_collective():
    rank = dist.get_rank()

    @naught.jit.to_static
    def total(x):
        y = x * 1
        dist.all_reduce(y)
        return y + dist.mean(x[: x.shape[0] - 1])

    with pytest.warns(UserWarning, match="cannot hold a call of distributed.all_reduce"):
        for step in range(5):
            assert total(naught.full([2], step + rank)).tolist() == [3 * step + 1.5] * 2

    with naught.static.program_guard(naught.static.Program()):
        naught.enable_static()
        x = naught.static.data("x", [2])
        for call in (dist.all_reduce, lambda x: dist.alltoall([], [x, x])):
            with pytest.raises(ValueError, match=r"cannot hold a call of distributed|has no data"):
                call(x)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: dist.all_reduce([x]), TypeError, "tensor must be a dense Tensor, not list"),
        (lambda x: dist.all_reduce(x, "sum"), ValueError, "op must be a ReduceOp"),
        (lambda x: dist.all_reduce(x, ReduceOp.AVG), TypeError, "AVG is not defined for int64"),
        (lambda x: dist.all_reduce(x, group=0), TypeError, "group must be a Group"),
        (lambda x: dist.broadcast(x, 1), ValueError, r"src must be one of \[0\], not 1"),
        (lambda x: dist.alltoall([x], []), ValueError, "in_tensor_list must have a tensor for"),
        (lambda x: dist.alltoall_single(x, x, [3]), ValueError, "lengths that add up to 2"),
        (lambda x: dist.all_gather(x, x), TypeError, "tensor_list must be a list"),
        (lambda x: dist.send(x, 0), ValueError, "dst must be another rank"),
        (lambda x: dist.new_group([0, 0]), ValueError, "distinct"),
        (lambda x: dist.new_group(backend="nccl"), ValueError, "backend must be"),
        (lambda x: dist.spawn(print, gpus="0"), NotImplementedError, "gpus"),
        (lambda x: naught.DataParallel(x), TypeError, "layers must be a Layer"),
    ],
)
def test_bad_arguments(call, error, text):
    with pytest.raises(error, match=text):
        call(naught.to_tensor([1, 2]))
