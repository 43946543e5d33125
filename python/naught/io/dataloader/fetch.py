"""Making the batch that a request asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from naught import _C
from naught._C import Place
from naught.io.dataloader.collate import as_tensor, collate, map_fields, stack_on_host
from naught.io.dataset import IterableDataset, Subset, TensorDataset
from naught.io.sampler import batches_of


class _Mark(Enum):
    END = 0


END = _Mark.END


class Source(NamedTuple):
    """All that a worker needs of a DataLoader."""

    dataset: Any
    is_batched: bool
    batch_size: int | None
    drop_last: bool
    collate_fn: Callable[[Any], Any] | None

    def open(self, place: Place) -> Callable[[Any], Any]:
        """The function that answers the requests of one pass. A request is a batch's indices or a
        sample's index; a stream answers any with what comes next, or END."""
        deliver = partial(map_fields, partial(as_tensor, place))
        if not isinstance(self.dataset, IterableDataset):
            return lambda request: deliver(self._look_up(request))
        stream: Iterable[Any] = self.dataset
        if self.batch_size is not None:
            stream = batches_of(stream, self.batch_size, self.drop_last)
        batches = (deliver(self._join(each)) for each in stream)
        return lambda _: next(batches, END)

    def _look_up(self, request: Any) -> Any:
        dataset = self.dataset
        if not self.is_batched:
            return self._join(dataset[request])
        if self.collate_fn is None and (rows := _gather(dataset, request)) is not None:
            return rows
        return self._join([dataset[index] for index in request])

    def _join(self, samples: Any) -> Any:
        if self.collate_fn is not None:
            return self.collate_fn(samples)
        if not self.is_batched:
            return samples
        # A batch of no samples still has the dataset's fields.
        return collate(samples, samples[0] if samples else self.dataset[0], stack_on_host)


def _gather(dataset: Any, indices: Sequence[Any]) -> list[Any] | None:
    """A batch of a TensorDataset, or of a Subset of one, by one lookup in each tensor."""
    look_up = type(dataset).__getitem__
    if look_up is Subset.__getitem__:
        return _gather(dataset.dataset, [dataset.indices[index] for index in indices])
    if look_up is not TensorDataset.__getitem__:
        return None
    rows = np.array(indices, None if len(indices) else "int64")
    if rows.ndim != 1 or rows.dtype.kind != "i":
        return None
    if not all(isinstance(each, _C.Tensor | np.ndarray) for each in dataset.tensors):
        return None
    return [each[rows] for each in dataset.tensors]
