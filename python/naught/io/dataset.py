"""Collections of samples."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, Generic, TypeVar

from naught import _ops
from naught._C import Tensor

Sample = TypeVar("Sample")


class Dataset(Generic[Sample]):
    """Samples by index. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: int) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")


class Unsized(TypeError, RuntimeError, ValueError):
    """`list(stream)` asks for a length, and forgives only the first. Paddle raises the others."""


class IterableDataset(Dataset[Sample]):
    """A stream of samples. A subclass defines `__iter__`, which each worker of a DataLoader runs
    for itself; `get_worker_info` tells it which share to take."""

    def __iter__(self) -> Iterator[Sample]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __getitem__(self, idx: int) -> Sample:
        raise Unsized(f"{type(self).__name__} is an IterableDataset, which has no indices")

    def __len__(self) -> int:
        raise Unsized(f"{type(self).__name__} is an IterableDataset, which has no length")


def _parts(owner: object, datasets: Iterable[Any], streams: bool) -> list[Any]:
    parts = list(datasets)
    for part in parts:
        if isinstance(part, IterableDataset) != streams:
            raise TypeError(
                f"{type(owner).__name__}: each dataset must {'be' if streams else 'not be'} an "
                f"IterableDataset, but one is a {type(part).__name__}"
            )
    return parts


def _check_lengths(owner: object, name: str, parts: Sequence[Any]) -> None:
    lengths = [len(part) for part in parts]
    if len(set(lengths)) != 1:
        raise ValueError(
            f"{type(owner).__name__}: expected one or more {name} of one length, not {lengths}"
        )


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample i holds row i of each tensor."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        _check_lengths(self, "tensors", tensors)
        self.tensors = tensors

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Sample i holds the fields of sample i of each dataset."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _parts(self, datasets, streams=False)
        _check_lengths(self, "datasets", self.datasets)

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        fields: list[Any] = []
        for dataset in self.datasets:
            sample = dataset[idx]
            fields += sample if isinstance(sample, list | tuple) else [sample]
        return tuple(fields)

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset[Sample]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[IterableDataset[Sample]]) -> None:
        self.datasets = _parts(self, datasets, streams=True)

    def __iter__(self) -> Iterator[Sample]:
        return chain.from_iterable(self.datasets)


class ConcatDataset(Dataset[Sample]):
    """Datasets, one after another."""

    def __init__(self, datasets: Iterable[Dataset[Sample]]) -> None:
        self.datasets: list[Dataset[Sample]] = _parts(self, datasets, streams=False)
        self.cumulative_sizes = list(accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> Sample:
        size = len(self)
        if not -size <= idx < size:
            raise IndexError(f"ConcatDataset: index {idx} is out of range for {size} samples")
        idx %= size
        part = bisect_right(self.cumulative_sizes, idx)
        return self.datasets[part][idx - self.cumulative_sizes[part - 1] if part else idx]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1] if self.datasets else 0


class Subset(Dataset[Sample]):
    """The samples of a dataset at `indices`."""

    def __init__(self, dataset: Dataset[Sample], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: int) -> Sample:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Dataset[Sample], lengths: Sequence[float], generator: None = None
) -> list[Subset[Sample]]:
    """Random subsets that share no sample, following `naught.seed`. `lengths` are counts that add
    up to the dataset's, or fractions that add up to 1."""
    if generator is not None:
        raise ValueError("random_split: generator is not supported; call naught.seed instead")
    size = len(dataset)
    counts = [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(size * fraction) for fraction in lengths]
        for turn in range(size - sum(counts)):
            counts[turn % len(counts)] += 1
    elif counts != list(lengths) or sum(counts) != size:
        raise ValueError(f"random_split: lengths must add up to {size} or to 1, but are {lengths}")
    if any(length < 0 for length in lengths):
        raise ValueError(f"random_split: lengths must not be negative, but are {lengths}")
    order = _ops.randperm(size).tolist()
    ends = accumulate(counts)
    return [Subset(dataset, order[end - n : end]) for n, end in zip(counts, ends, strict=True)]
