"""What a worker process knows of itself."""

from typing import Any, NamedTuple


class WorkerInfo(NamedTuple):
    """`dataset` is the worker's own copy. Its generators are seeded from `seed` and `id`."""

    id: int
    num_workers: int
    dataset: Any
    seed: int


current: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a DataLoader's worker process, its `id`, `num_workers`, `dataset` and `seed`; elsewhere,
    None."""
    return current
