"""Deals the samples of a dataset to the ranks of a job."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from itertools import cycle, islice

from naught.io._checks import flag, integer
from naught.io.sampler import BatchSampler, batches_of


class DistributedBatchSampler(BatchSampler):
    """This rank's share of each batch of `batch_size * num_replicas` samples.

    All ranks get the same number of batches. As in Paddle, the first samples are repeated to make
    the last shares equal; with `exactly_once` none is, and a last share may be short or empty.
    The order of a shuffle depends only on `epoch`, which each pass advances.
    """

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
        *,
        exactly_once: bool = False,
    ) -> None:
        from naught.distributed._environment import placement

        super().__init__(dataset, None, shuffle, batch_size, drop_last)
        own_rank, size, _ = placement()
        self.dataset = dataset
        self.exactly_once = flag(self, "exactly_once", exactly_once)
        self.nranks = (
            size if num_replicas is None else integer(self, "num_replicas", num_replicas, 1)
        )
        self.local_rank = own_rank if rank is None else integer(self, "rank", rank, 0)
        if self.local_rank >= self.nranks:
            raise ValueError(
                f"DistributedBatchSampler: rank must be below {self.nranks}, not {self.local_rank}"
            )
        self.epoch = 0

    @property
    def total_size(self) -> int:
        """The samples of all ranks in one pass, before `drop_last`."""
        size = len(self.dataset)
        return size if self.exactly_once else size + -size % self.nranks

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next shuffle."""
        self.epoch = integer(self, "epoch", epoch, 0)

    def __iter__(self) -> Iterator[list[int]]:
        indices = list(islice(cycle(range(len(self.dataset))), self.total_size))
        if self.shuffle:
            import numpy as np

            np.random.RandomState(self.epoch).shuffle(indices)
            self.epoch += 1
        for batch in batches_of(indices, self.batch_size * self.nranks, self.drop_last):
            share, longer = divmod(len(batch), self.nranks)
            start = self.local_rank * share + min(self.local_rank, longer)
            yield batch[start : start + share + (self.local_rank < longer)]

    def __len__(self) -> int:
        whole, rest = divmod(self.total_size, self.batch_size * self.nranks)
        return whole + (rest > 0 and not self.drop_last)
