"""One rank of two_ranks.py. The first prints its times as JSON."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

ELEMENTS = 64 << 18
WIDTH, HEADS, VOCABULARY = 128, 4, 256
# A rank's batch, and the steps in each timed round. All ranks must take the same number.
MLP_BATCH, TOKENS = 32, [16, 64]
STEPS = {"mlp": 200, "transformer": 2}
ROUNDS = 9


def seconds(call: Callable[[], Any], count: int, barrier: Callable[[], Any]) -> float:
    """The median over rounds, after two to warm up."""
    rounds = []
    for _ in range(2 + ROUNDS):
        barrier()
        start = time.perf_counter()
        for _ in range(count):
            call()
        rounds.append((time.perf_counter() - start) / count)
    return statistics.median(rounds[2:])


def problem(name: str, library: Any, encoder_layer: Callable[[], Any]) -> tuple[Any, Any, Any]:
    """A model, inputs and labels. Both libraries spell these alike."""
    nn = library.nn
    if name == "mlp":
        layers = [nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)]
        inputs, labels = library.randn([MLP_BATCH, 64]), library.randint(0, 10, [MLP_BATCH])
    else:
        layers = [nn.Embedding(VOCABULARY, WIDTH), encoder_layer(), encoder_layer()]
        layers += [nn.Linear(WIDTH, VOCABULARY), nn.Flatten(0, 1)]
        inputs = library.randint(0, VOCABULARY, TOKENS)
        labels = inputs.flatten()
    return nn.Sequential(*layers), inputs, labels


def time_naught() -> tuple[int, dict[str, float]]:
    import numpy as np

    import naught
    import naught.distributed as dist

    def encoder_layer() -> Any:
        return naught.nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0.0)

    def time_steps(name: str, wrap: Callable[[Any], Any]) -> float:
        layers, inputs, labels = problem(name, naught, encoder_layer)
        model = naught.DataParallel(layers)
        optimizer = naught.optimizer.Adam(1e-3, parameters=model.parameters())

        @wrap
        def step(inputs: Any, labels: Any) -> Any:
            loss = naught.nn.functional.cross_entropy(model(inputs), labels)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            return loss

        first_loss = step(inputs, labels).item()
        result = seconds(lambda: step(inputs, labels), STEPS[name], dist.barrier)
        dist.all_gather(copies := [], naught.nn.utils.parameters_to_vector(model.parameters()))
        assert step(inputs, labels).item() < first_loss and naught.equal_all(*copies)
        return result

    naught.seed(dist.get_rank())
    times = {name: time_steps(name, naught.jit.to_static) for name in STEPS}
    times |= {f"{name} eager": time_steps(name, lambda step: step) for name in STEPS}

    from mpi4py import MPI

    x = naught.zeros([ELEMENTS])
    array = np.from_dlpack(x)
    calls = {
        "MPI_Allreduce": lambda: MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, array),
        "all_reduce": lambda: dist.all_reduce(x),
    }
    return dist.get_rank(), times | {k: seconds(call, 1, dist.barrier) for k, call in calls.items()}


def time_torch(rank: int, size: int, folder: str) -> tuple[int, dict[str, float]]:
    import torch
    import torch.distributed as dist

    def encoder_layer() -> Any:
        return torch.nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0.0, batch_first=True)

    def time_steps(name: str) -> float:
        layers, inputs, labels = problem(name, torch, encoder_layer)
        model = torch.nn.parallel.DistributedDataParallel(layers, gradient_as_bucket_view=True)
        optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)

        def step() -> None:
            torch.nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
            optimizer.zero_grad()

        return seconds(step, STEPS[name], dist.barrier)

    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=size)
    torch.manual_seed(rank)
    times = {name: time_steps(name) for name in STEPS}
    x = torch.zeros(ELEMENTS)
    times["all_reduce"] = seconds(lambda: dist.all_reduce(x), 1, dist.barrier)
    dist.barrier()
    return rank, times


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["torch", rank, size, folder]:
            own, measured = time_torch(int(rank), int(size), folder)
        case _:
            own, measured = time_naught()
    if own == 0:
        print(json.dumps(measured), flush=True)
    if "torch" in sys.modules:
        os._exit(0)  # Gloo's threads sometimes abort the process while it shuts down.
