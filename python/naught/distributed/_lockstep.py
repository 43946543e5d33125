"""Keeps ranks that have run out of data in step with the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from naught import _C
from naught._C import Tensor
from naught.distributed.groups import Group, resolve

Batch = TypeVar("Batch")


def _without_samples(batch: Any, move: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(batch, Tensor):
        return move(batch.detach()[:0] if batch.ndim else batch.detach())
    if getattr(batch, "ndim", 0):
        return batch[:0]
    if isinstance(batch, Mapping):
        return {key: _without_samples(value, move) for key, value in batch.items()}
    if isinstance(batch, list | tuple):
        is_column = all(isinstance(item, str | bytes) for item in batch)
        items = [] if is_column else [_without_samples(item, move) for item in batch]
        return getattr(type(batch), "_make", type(batch))(items)
    return batch


def in_lockstep(
    batches: Iterable[Batch], group: Group | None = None, *, empty: Batch | None = None
) -> Iterator[Batch]:
    """Yields this rank's batches, and then empty ones for as long as another member has any.

    That is `empty` if given, or else like that member's batch, with no rows in its tensors, arrays
    and lists of strings.
    """
    group = resolve("in_lockstep", group)
    if not group.is_member():
        raise ValueError(f"in_lockstep: this rank is not in {group}")
    remaining, end = iter(batches), object()
    while True:
        batch: Any = next(remaining, end)
        has_batch = group._agree("in_lockstep()", batch is not end)
        if not any(has_batch):
            return
        if not all(has_batch):
            donor = has_batch.index(True)
            note = _without_samples(batch, lambda x: x.cpu()) if group.rank == donor else None
            model = group._agree("in_lockstep()", note)[donor]
            if batch is end and empty is not None:
                batch = empty
            elif batch is end:
                batch = _without_samples(model, lambda x: x.to(_C.get_device()))
        yield batch
