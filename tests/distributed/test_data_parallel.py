import contextlib
import copy
import itertools
import warnings

import numpy as np
import pytest

import naught
import naught.distributed as dist
from distributed.support import assert_close, on_ranks, variable
from naught import nn
from naught.autograd import PyLayer

F = nn.functional


@on_ranks(2)
def test_a_rank_with_an_empty_batch():
    model = naught.DataParallel(layer := nn.Linear(3, 1))
    model(naught.ones([[2, 0][dist.get_rank()], 3])).sum().backward()
    assert layer.weight.grad.tolist() == [[1], [1], [1]]
    assert list(model.state_dict()) == ["weight", "bias"]


class Experts(nn.Layer):
    def __init__(self):
        super().__init__()
        self.experts = nn.LayerList([nn.Linear(2, 1) for _ in range(3)])

    def forward(self, x, choice):
        return x if choice is None else self.experts[choice](x)


@on_ranks(2)
def test_each_rank_uses_its_own_expert_or_none():
    rank = dist.get_rank()
    model = naught.DataParallel(layer := Experts(), comm_buffer_size=0, last_comm_buffer_size=0)
    for choices, expected in [
        ([0, 1], [0.5, 1, None]),
        ([1, 0], [1, 0.5, None]),
        ([None, 2], [None, None, 1]),
        ([0, 0], [1.5, None, None]),
    ]:
        model.clear_gradients(set_to_zero=False)
        model(naught.full([1, 2], rank + 1), choices[rank]).sum().backward()
        grads = [each.weight.grad for each in layer.experts]
        assert [None if each is None else each.item(0) for each in grads] == expected


class Network(nn.Layer):
    """Each branch is skipped where no sample takes it, and one parameter is never used."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(9, 3, sparse=True)
        self.convolution = nn.Conv1D(3, 4, 2, bias_attr=False)
        self.norm = nn.BatchNorm1D(4)
        self.branches = nn.LayerList([nn.Linear(8, 3) for _ in range(3)])
        self.spare = nn.Linear(0, 2)

    def forward(self, ids, routes):
        features = (
            self.norm(self.convolution(self.table(ids).transpose([0, 2, 1]))).tanh().flatten(1)
        )
        losses = [features[:0, 0]]
        for route in sorted(set(routes.tolist())):
            logits = self.branches[route](features[routes == route])
            losses.append(F.cross_entropy(logits, ids[routes == route, 0] % 3, reduction="none"))
        return naught.concat([each.flatten() for each in losses])


OPTIMIZERS = [
    lambda parameters: naught.optimizer.Adam(0.01, epsilon=1e-4, parameters=parameters),
    lambda parameters: naught.optimizer.Adam(
        0.01, epsilon=1e-4, parameters=parameters, lazy_mode=True
    ),
    lambda parameters: naught.optimizer.Momentum(
        0.1, parameters=parameters, grad_clip=nn.ClipGradByGlobalNorm(0.5)
    ),
]


def random_shard(rng, size, ranks):
    """About a third of the ranks get nothing."""
    takers = [rank for rank in range(ranks) if rng.random() > 0.35] or [rng.integers(ranks)]
    return naught.to_tensor(np.flatnonzero(rng.choice(takers, size) == dist.get_rank()))


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
@on_ranks()
def test_any_split_of_the_batches_matches_one_process(ranks):
    naught.set_default_dtype("float64")
    for seed in range(6):
        rng = np.random.default_rng([ranks, seed])
        naught.seed(seed)
        alone = Network()
        naught.seed(seed + dist.get_rank())
        layer = nn.SyncBatchNorm.convert_sync_batchnorm(Network())
        buffer_size = rng.choice([0, 2e-4, 25])
        model = naught.DataParallel(layer, None, buffer_size, buffer_size)
        optimizers = [OPTIMIZERS[seed % 3](each.parameters()) for each in (alone, model)]
        for _ in range(5):
            for is_last in [False] * rng.integers(2) + [True]:
                size = rng.choice([0, 1, 2, 5, 11])
                ids = naught.to_tensor(rng.integers(0, 9, [size, 3]))
                routes = naught.to_tensor(rng.integers(0, 3, [size]))
                own = random_shard(rng, size, ranks)
                expected = alone(ids, routes).mean()
                expected.backward()
                with contextlib.nullcontext() if is_last else model.no_sync():
                    loss = dist.mean(model(ids[own], routes[own]))
                    loss.backward()
                assert_close(loss.detach(), expected.detach())
            assert layer.table.weight.grad.is_selected_rows() and layer.spare.bias.grad is None
            set_to_zero = bool(rng.integers(2))
            for optimizer in optimizers:
                optimizer.step()
                optimizer.clear_grad(set_to_zero)
        for wanted, found in [(alone, model), optimizers]:
            states = (each.state_dict().values() for each in (found, wanted))
            for pair in zip(*states, strict=True):
                assert_close(*(each.detach() for each in pair), tolerance=1e-8)


@on_ranks(2)
def test_buckets_travel_during_backward():
    from naught.distributed._reducer import _Bucket

    events, start = [], _Bucket.start
    _Bucket.start = lambda *arguments: events.append("bucket") or start(*arguments)
    layers = nn.Sequential(*(nn.Linear(2, 2, bias_attr=False) for _ in range(3)))
    model = naught.DataParallel(layers, comm_buffer_size=0, last_comm_buffer_size=0)
    for _ in range(2):
        events.clear()
        x = variable([[1, 2]], "float32") * 1
        x.register_hook(lambda _: events.append("input"))
        model(x).sum().backward()
    assert events == ["bucket", "bucket", "bucket", "input"]


class Recomputed(PyLayer):
    @staticmethod
    def forward(ctx, x, layer):
        ctx.x, ctx.layer = x.detach(), layer
        return layer(x)

    @staticmethod
    def backward(ctx, grad):
        ctx.x.stop_gradient = False
        with naught.enable_grad():
            ctx.layer(ctx.x).backward(grad)
        return ctx.x.grad


class Tied(nn.Layer):
    """Its gradients come from nested passes and the outer one, and sparse on only some ranks."""

    def __init__(self):
        super().__init__()
        self.table, self.linear = nn.Embedding(4, 2, sparse=True), nn.Linear(2, 2)

    def forward(self, rank):
        x = self.linear(Recomputed.apply(self.table(naught.to_tensor([rank, 3])), self.linear))
        return (x @ self.table.weight.T if rank == 0 else x).square().sum()


@on_ranks(2)
def test_nested_passes_and_mixed_gradients():
    naught.set_default_dtype("float64")
    model = naught.DataParallel(layer := Tied(), comm_buffer_size=0, last_comm_buffer_size=0)
    alone = copy.deepcopy(layer)
    for _ in range(3):
        model(dist.get_rank()).backward()
        ((alone(0) + alone(1)) / 2).backward()
        for found, wanted in zip(model.parameters(), alone.parameters(), strict=True):
            assert_close(found.grad, wanted.grad)


@on_ranks(2)
def test_two_models_and_changes_between_steps():
    rank = dist.get_rank()
    first, second = (nn.Linear(1, 1, nn.initializer.Constant(1), False) for _ in range(2))
    second.own = second.create_parameter([1], default_initializer=nn.initializer.Constant(rank))
    second.own.no_sync = True
    generator, critic = naught.DataParallel(first), naught.DataParallel(second)
    for dtype in ("float32", "float32", "bfloat16", "float64"):
        for each in (generator, critic):
            each.to(dtype=dtype).clear_gradients(set_to_zero=False)
        made = generator(naught.full([1, 1], rank + 1, dtype))
        (critic(made.detach()) + second.own * rank).backward()
        assert first.weight.grad is None and second.weight.grad.item() == 1.5
        assert (second.own.item(), second.own.grad.item()) == (rank, rank)
        critic(made).backward()
        assert (first.weight.grad.item(), second.weight.grad.item()) == (1.5, 3)
        assert first.weight.grad.dtype == first.weight.dtype
    if rank == 0:
        naught.grad(generator(naught.ones([1, 1], "float64")), first.weight)


@on_ranks(2)
def test_a_whole_step_is_traced_with_its_averaging():
    warnings.simplefilter("error")
    rank = dist.get_rank()
    model = naught.DataParallel(layer := nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)))
    alone = copy.deepcopy(layer)
    own, reference = (naught.optimizer.SGD(0.1, each.parameters()) for each in (model, alone))

    @naught.jit.to_static
    def step(first, second):
        with model.no_sync():
            model(first).sum().backward()
        model(second).sum().backward()
        own.step()
        own.clear_grad()

    for size in [2, 0, 3, 1, 0, 4]:
        naught.seed(size)
        x = naught.randn([2, size + 1, 3])
        step(*(x[:, :size] if rank == 0 else x[:, size:]))
        (alone(x).sum() / 2).backward()
        reference.step()
        reference.clear_grad()
    assert step.replay_count >= 3
    for found, wanted in zip(layer.parameters(), alone.parameters(), strict=True):
        assert_close(found.detach(), wanted.detach(), 1e-5)


@on_ranks(2)
def test_a_wrapped_model_is_traced_and_saved(tmp_path):
    warnings.simplefilter("error")
    rank = dist.get_rank()
    model = naught.jit.to_static(naught.DataParallel(layer := Experts()))
    for _ in range(4):
        model.clear_gradients(set_to_zero=False)
        model(naught.ones([1, 2]), [0, None][rank]).sum().backward()
        assert layer.experts[0].bias.grad.item() == 0.5
    assert model.forward.replay_count >= 2

    model, path = naught.DataParallel(nn.Linear(2, 1)), str(tmp_path / str(rank))
    naught.jit.save(model, path, [naught.static.InputSpec([None, 2])])
    assert naught.jit.load(path)(naught.ones([0, 2])).shape == [0, 1]


@on_ranks(3)
def test_ranks_that_run_out_of_data_early():
    rank = dist.get_rank()
    model = naught.DataParallel(layer := nn.Linear(1, 1, nn.initializer.Constant(0), False))
    optimizer = naught.optimizer.SGD(1.0, model.parameters())
    batch = {"x": naught.full([2, 1], rank), "more": (np.ones([2, 5]), ["a", "b"])}
    sizes = []
    for each in dist.in_lockstep([batch] * [0, 3, 1][rank]):
        assert each["more"][0].shape == (len(each["x"]), 5) and len(each["more"][1]) == len(
            each["x"]
        )
        sizes.append(len(each["x"]))
        dist.mean(model(each["x"])).backward()
        optimizer.step()
        optimizer.clear_grad()
    assert sizes == [[0, 0, 0], [2, 2, 2], [2, 0, 0]][rank]
    assert_close(layer.weight.detach(), [[-3.5]], 1e-6)
    assert list(dist.in_lockstep([1] * rank, empty=0)) == [[0, 0], [1, 0], [1, 1]][rank]


@on_ranks(2)
def test_sync_batch_norm_in_every_layout():
    naught.set_default_dtype("float64")
    rank = dist.get_rank()
    for layout, shape in [("NC", [3]), ("NHWC", [2, 4, 3]), ("NCDHW", [3, 2, 1, 2])]:
        synced, alone = nn.SyncBatchNorm(3, data_format=layout), nn.BatchNorm(3, data_layout=layout)
        alone.to(dtype="float64")
        for size, cut in [(5, 1), (3, 0), (0, 0)]:
            own = [slice(cut), slice(cut, None)][rank]
            data = np.random.default_rng(size).normal(1000, 1, [size, *shape])
            x, whole = variable(data[own]), variable(data)
            before = synced._variance.tolist()
            found, wanted = synced(x), alone(whole)
            found.sin().sum().backward()
            wanted.sin().sum().backward()
            assert_close(found.detach(), wanted[own].detach(), 1e-8)
            assert_close(x.grad, whole.grad[own], 1e-8)
            assert_close(synced._variance, alone._variance, 1e-8)
        assert synced._variance.tolist() == before
        assert synced(naught.ones([rank, *shape], "bfloat16")).dtype == naught.bfloat16
        if rank == 0:
            synced.eval()(naught.ones([1, *shape]))


@pytest.mark.parametrize("workers", [0, 2])
@on_ranks(2)
def test_a_loader_yields_the_samplers_empty_batch(workers):
    tensors = naught.arange(15.0).reshape([5, 3]), naught.arange(5)
    dataset = naught.io.TensorDataset([each.cpu() for each in tensors])  # Workers have no device.
    sampler = naught.io.DistributedBatchSampler(dataset, 2, exactly_once=True)
    loader = naught.io.DataLoader(dataset, batch_sampler=sampler, num_workers=workers)
    seen = [(x.shape, dist.mean(y).item()) for x, y in loader]
    assert seen == [([2, 3], 1.5), ([1 - dist.get_rank(), 3], 4)]


@pytest.mark.parametrize("size", [0, 1, 7, 12, 23])
@pytest.mark.parametrize("shuffle", [False, True])
def test_the_sampler_can_deal_every_sample_once(size, shuffle):
    samplers = [
        naught.io.DistributedBatchSampler(range(size), 2, 3, rank, shuffle, exactly_once=True)
        for rank in range(3)
    ]
    for _ in range(2):
        dealt = list(map(list, samplers))
        assert {len(each) for each in dealt + samplers} == {-(-size // 6)}
        assert sorted(i for each in dealt for batch in each for i in batch) == list(range(size))


def test_the_sampler_deals_as_paddles_does():
    import paddle

    for size, rank, shuffle, drop_last in itertools.product(
        [1, 7, 11, 12], [0, 2], *[[False, True]] * 2
    ):
        ours, theirs = (
            each.io.DistributedBatchSampler(range(size), 2, 3, rank, shuffle, drop_last)
            for each in (naught, paddle)
        )
        assert [len(ours), *ours, *ours] == [len(theirs), *theirs, *theirs]
