"""The DataLoader, and its passes over a dataset."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat, takewhile
from math import ceil
from typing import TYPE_CHECKING, Any

from naught import _C
from naught._C import Tensor
from naught.device.places import PlaceLike, as_place
from naught.framework import in_dynamic_mode
from naught.io._checks import flag, integer
from naught.io.dataset import IterableDataset, Unsized
from naught.io.sampler import BatchSampler

if TYPE_CHECKING:
    from naught.io.dataloader.pool import Pool


class DataLoader:
    """The batches of a dataset, with arrays turned into tensors on `places`, by default the device
    that is current when a pass begins.

    `batch_sampler` gives the indices of each batch; or else `batch_size`, `shuffle` and `drop_last`
    do, and a `batch_size` of None passes each sample on by itself. `collate_fn` joins a list of
    samples; by default each field is stacked. In static mode, `return_list=False` gives what
    `Executor.run` takes to feed the variables of `feed_list`.

    `num_workers` forked processes each keep `prefetch_factor` batches ready, and batches come in
    the sampler's order. A worker first calls `worker_init_fn` with its id, and with
    `persistent_workers` it serves the next pass too. Its exception is raised here; so is a
    RuntimeError if it dies, or keeps the caller waiting for `timeout` seconds, unless that is 0.

    With `use_buffer_reader`, the workers together keep at least `reader_buffer_size` batches ready.
    Nothing is put in /dev/shm, which satisfies both values of `use_shared_memory`.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Tensor] | None = None,
        places: PlaceLike | Sequence[PlaceLike] | None = None,
        return_list: bool = True,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        self.dataset = dataset
        self.feed_list = feed_list
        self.return_list = return_list or in_dynamic_mode()
        if not self.return_list and feed_list is None:
            raise ValueError("DataLoader: return_list=False needs feed_list")
        listed: Any = places if isinstance(places, list | tuple) else [places]
        if len(listed) != 1:
            raise ValueError(f"DataLoader: places must be one device, not {len(listed)}")
        self._place = None if places is None else as_place(listed[0])

        is_stream = isinstance(dataset, IterableDataset)
        if is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("DataLoader: an IterableDataset takes no shuffle or batch_sampler")
        if batch_sampler is not None and (batch_size != 1 or shuffle or drop_last):
            raise ValueError("DataLoader: batch_sampler excludes batch_size, shuffle and drop_last")
        if batch_size is None and (shuffle or drop_last):
            raise ValueError("DataLoader: shuffle and drop_last need a batch_size")
        self.batch_size = None
        self.drop_last = flag(self, "drop_last", drop_last)
        if batch_sampler is None and batch_size is not None:
            self.batch_size = integer(self, "batch_size", batch_size, 1)
            if not is_stream:
                batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        self.batch_sampler: Any = batch_sampler
        self.collate_fn = collate_fn

        self.num_workers = integer(self, "num_workers", num_workers, 0)
        self.prefetch_factor = integer(self, "prefetch_factor", prefetch_factor, 1)
        buffered = integer(self, "reader_buffer_size", reader_buffer_size, 1)
        if flag(self, "use_buffer_reader", use_buffer_reader) and self.num_workers > 0:
            self.prefetch_factor = max(self.prefetch_factor, ceil(buffered / self.num_workers))
        if not timeout >= 0:
            raise ValueError(f"DataLoader: timeout must not be negative, but is {timeout}")
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self._keeps_workers = persistent_workers
        self._idle_pool: Pool | None = None

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            raise Unsized("DataLoader: an IterableDataset has no length")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    @partial(_C.traceable, "DataLoader")
    def __iter__(self) -> Iterator[Any]:
        from naught.io.dataloader.fetch import END, Source

        source = Source(
            self.dataset,
            self.batch_size is not None or self.batch_sampler is not None,
            self.batch_size,
            self.drop_last,
            self.collate_fn,
        )
        place = as_place(self._place)
        if self.num_workers == 0:
            fetch = source.open(place)
            return _Pass(
                self, takewhile(lambda x: x is not END, (fetch(r) for r in self._requests()))
            )
        import numpy as np

        from naught.io.dataloader.pool import Pool

        # A pass takes the pool for itself, so that another that overlaps it makes its own.
        pool, self._idle_pool = self._idle_pool, None
        if pool is None or not pool.is_open():
            seed = np.random.randint(0, sys.maxsize)  # Paddle's draw, so its shuffles follow.
            pool = Pool(source, self.num_workers, self.prefetch_factor, seed, self.worker_init_fn)
        return _Pass(
            self, self._then_release(pool, pool.run(self._requests(), self.timeout, place))
        )

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def _requests(self) -> Iterable[Any]:
        if isinstance(self.dataset, IterableDataset):
            return repeat(None)
        return range(len(self.dataset)) if self.batch_sampler is None else self.batch_sampler

    def _then_release(self, pool: Pool, batches: Iterator[Any]) -> Iterator[Any]:
        try:
            yield from batches
        finally:
            if self._keeps_workers:
                self._idle_pool = pool
            else:
                pool.close()


class _Pass(Iterator[Any]):
    def __init__(self, loader: DataLoader, batches: Iterator[Any]) -> None:
        self._loader = loader
        self._batches = batches

    def __len__(self) -> int:
        return len(self._loader)

    @partial(_C.traceable, "DataLoader")
    def __next__(self) -> Any:
        batch = next(self._batches)
        if self._loader.return_list:
            return batch
        names = [variable.name for variable in self._loader.feed_list or ()]
        fields = batch if isinstance(batch, list) else [batch]
        if len(fields) != len(names):
            raise ValueError(f"DataLoader: a batch has {len(fields)} fields, for the feeds {names}")
        return [dict(zip(names, fields, strict=True))]
