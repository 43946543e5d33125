"""The orders in which samples are taken.

Those that Paddle draws from NumPy's global generator make the same draws here, so that a script
that calls `numpy.random.seed` sees the same batches in both.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Any, Generic, TypeVar, cast

from naught import _ops
from naught.io._checks import flag, integer
from naught.io.dataset import IterableDataset

Item = TypeVar("Item")


class Sampler(Generic[Item]):
    """Indices into a dataset. A subclass defines `__iter__`, and `__len__` if it can."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Item]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")


class SequenceSampler(Sampler[int]):
    """Every index, in order."""

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` random indices, by default as many as there are samples. They come from
    NumPy's global generator, or from `generator`, which is an iterator of indices."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        super().__init__(data_source)
        self.replacement = flag(self, "replacement", replacement)
        self.generator = generator
        self._num_samples = num_samples
        size = len(data_source)
        if integer(self, "num_samples", self.num_samples, 0) > size and not (replacement and size):
            raise ValueError(
                f"RandomSampler: {num_samples} samples cannot be drawn from {size} "
                f"with replacement={replacement}"
            )

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return islice(self.generator, self.num_samples)
        import numpy as np

        drawn = np.random.choice(len(self.data_source), self.num_samples, self.replacement)
        return iter(cast(list[int], drawn.tolist()))

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices drawn in proportion to `weights`, or to each of its rows in turn, from
    NumPy's global generator."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        self.weights = weights
        self.num_samples = integer(self, "num_samples", num_samples, 0)
        self.replacement = flag(self, "replacement", replacement)
        self._rows()

    def _rows(self) -> Any:
        import numpy as np

        rows = np.atleast_2d(np.asarray(self.weights, "float64"))
        if rows.ndim != 2:
            raise ValueError(f"WeightedRandomSampler: weights has {rows.ndim} axes, not 1 or 2")
        if not (np.isfinite(rows) & (rows >= 0)).all():
            raise ValueError("WeightedRandomSampler: weights must be finite and not negative")
        needed = min(self.num_samples, 1) if self.replacement else self.num_samples
        if ((rows > 0).sum(1) < needed).any():
            raise ValueError(f"WeightedRandomSampler: at least {needed} weights must be positive")
        return rows

    def __iter__(self) -> Iterator[int]:
        import numpy as np

        # Weights that are all 0 are fine if nothing is drawn, but not for NumPy.
        for row in self._rows() if self.num_samples else ():
            drawn = np.random.choice(len(row), self.num_samples, self.replacement, row / row.sum())
            yield from drawn.tolist()

    def __len__(self) -> int:
        return self.num_samples * len(self._rows())


class SubsetRandomSampler(Sampler[int]):
    """`indices` in a random order, following `naught.seed`."""

    def __init__(self, indices: Sequence[int]) -> None:
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return map(self.indices.__getitem__, _ops.randperm(len(self.indices)).tolist())

    def __len__(self) -> int:
        return len(self.indices)


def batches_of(items: Iterable[Item], size: int, drop_last: bool) -> Iterator[list[Item]]:
    """Lists of `size` items, and then the rest unless `drop_last`."""
    remaining = iter(items)
    while len(batch := list(islice(remaining, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


class BatchSampler(Sampler[list[int]]):
    """Lists of `batch_size` indices: those of `sampler`, or all those of `dataset`."""

    def __init__(
        self,
        dataset: Sized | None = None,
        sampler: Iterable[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        self.shuffle = flag(self, "shuffle", shuffle)
        self.batch_size = integer(self, "batch_size", batch_size, 1)
        self.drop_last = flag(self, "drop_last", drop_last)
        owner = type(self).__name__
        if (dataset is None) == (sampler is None):
            raise ValueError(f"{owner}: give either dataset or sampler")
        if isinstance(dataset, IterableDataset):
            raise TypeError(f"{owner}: dataset must have indices, and an IterableDataset has none")
        if dataset is not None:
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        elif shuffle:
            raise ValueError(f"{owner}: shuffle must be False when sampler gives the order")
        if not isinstance(sampler, Iterable):
            raise TypeError(f"{owner}: sampler must be iterable, not {type(sampler).__name__}")
        self.sampler = sampler

    def __iter__(self) -> Iterator[list[int]]:
        return batches_of(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        whole, rest = divmod(len(cast(Sized, self.sampler)), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)
