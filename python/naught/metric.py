"""Measures of a classifier's quality, gathered over batches.

Their counts are tensors that change in place, so `update` may be part of a static function.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from naught import _C, _ops
from naught._C import Tensor

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]


def _hits(scores: Tensor, label: Tensor, k: int) -> Tensor:
    """Whether each of the k best classes, along the last axis, is the label."""
    best = _ops.topk(scores.detach(), k)[1]
    try:  # Comparing the shapes here would tie a graph to them.
        column = label.reshape([*scores.shape[:-1], 1])
    except ValueError:
        raise ValueError(
            f"accuracy: labels of shape {label.shape} do not fit scores of shape {scores.shape}"
        ) from None
    return best == column.cast("int64")


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The share of the rows of `input` whose label is among their k best classes, as float32; NaN
    for no rows. `correct` and `total` are overwritten with the two counts."""
    found = _hits(input, label, k).any(-1)
    if correct is not None:
        correct._overwrite(found.sum())
    if total is not None:
        total._overwrite(_ops.ones_like(found).sum())
    return found.cast("float32").mean()


class Metric(ABC):
    """`compute` turns a model's outputs and the labels into the arguments of `update`, which takes
    in a batch. `accumulate` gives the measure of all the batches since `reset`."""

    def compute(self, *args: Any) -> Any:
        return args

    @abstractmethod
    def update(self, *args: Any, **kwargs: Any) -> Any: ...

    @abstractmethod
    def accumulate(self) -> Any: ...

    @abstractmethod
    def reset(self) -> None: ...

    @abstractmethod
    def name(self) -> Any: ...


class _Counting(Metric):
    def __init__(self, name: Any, counters: int) -> None:
        from naught._tracing.tracer import tracing

        self._name = name
        with tracing(None):
            self._counts = _ops.zeros([counters], "int64")

    def reset(self) -> None:
        self._counts._overwrite(0)

    def name(self) -> Any:
        return self._name

    def _tensor(self, argument: str, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value.detach()._to(self._counts.place)
        if not hasattr(value, "__array__"):
            raise TypeError(
                f"{type(self).__name__}: {argument} must be a Tensor or an array, "
                f"not {type(value).__name__}"
            )
        return _C.to_tensor(value, place=self._counts.place)

    def _labels_for(self, scores: Tensor, labels: Any) -> Tensor:
        flat = self._tensor("labels", labels).flatten()
        if flat.shape != scores.shape:
            raise ValueError(
                f"{type(self).__name__}: there are {scores.size} predictions and {flat.size} labels"
            )
        return flat


def _share(part: float, whole: float) -> float:
    """0 for a measure that has nothing to go on, as in Paddle."""
    return part / whole if whole else 0.0


class Accuracy(_Counting):
    """The share of samples whose label is among their k best classes, for each k in `topk`."""

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        if min(topk, default=0) < 1:
            raise ValueError(f"Accuracy: topk must list positive integers, not {topk!r}")
        self.topk = topk
        self.maxk = max(topk)
        name = name or "acc"
        names = [name] if self.maxk == 1 else [f"{name}_top{k}" for k in topk]
        super().__init__(names, len(topk) + 1)

    @property
    def total(self) -> list[int]:
        """The samples that were right, for each k."""
        return [int(each) for each in self._counts[:-1]]

    @property
    def count(self) -> list[int]:
        return [int(self._counts[-1])] * len(self.topk)

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """float32 1 where the class of that rank is the label, which is an index or one-hot."""
        if label.ndim == pred.ndim and label.shape[-1] != 1:
            label = label.argmax(-1)
        return _hits(pred, label, min(self.maxk, pred.shape[-1])).cast("float32")

    def update(self, correct: Any, *args: Any) -> Any:
        """Takes what `compute` gave, and returns the batch's accuracy, or a list of them."""
        hits = self._tensor("correct", correct).cast("int64")
        samples = _ops.ones(hits.shape[:-1], "int64", device=hits.place)
        counts = _ops.stack([*(hits[..., :k].sum() for k in self.topk), samples.sum()])
        self._counts.add_(counts)
        return self._one_or_all((counts[:-1].cast("float64") / counts[-1]).tolist())

    def accumulate(self) -> Any:
        *hits, samples = self._counts.tolist()
        return self._one_or_all([_share(each, samples) for each in hits])

    def _one_or_all(self, values: list[float]) -> Any:
        return values[0] if len(self.topk) == 1 else values


class _Binary(_Counting):
    """Counts the true positives, and the mistakes of one kind."""

    def __init__(self, name: str) -> None:
        super().__init__(name, 2)

    @property
    def tp(self) -> int:
        return int(self._counts[0])

    def update(self, preds: Any, labels: Any) -> None:
        """`preds` are the probabilities of the label 1."""
        scores = self._tensor("preds", preds).flatten()
        chosen, right = self._judge(scores, self._labels_for(scores, labels) == 1)
        self._counts.add_(_ops.stack([(chosen & right).sum(), (chosen & ~right).sum()]))

    @abstractmethod
    def _judge(self, scores: Tensor, is_positive: Tensor) -> tuple[Tensor, Tensor]:
        """Which samples count, and which of those were got right."""

    def accumulate(self) -> float:
        right, wrong = self._counts.tolist()
        return _share(right, right + wrong)


class Precision(_Binary):
    """Of the samples with a probability of at least a half, the share whose label is 1."""

    def __init__(self, name: str = "precision") -> None:
        super().__init__(name)

    @property
    def fp(self) -> int:
        return int(self._counts[1])

    def _judge(self, scores: Tensor, is_positive: Tensor) -> tuple[Tensor, Tensor]:
        return scores >= 0.5, is_positive


class Recall(_Binary):
    """Of the samples whose label is 1, the share with a probability above a half."""

    def __init__(self, name: str = "recall") -> None:
        super().__init__(name)

    @property
    def fn(self) -> int:
        return int(self._counts[1])

    def _judge(self, scores: Tensor, is_positive: Tensor) -> tuple[Tensor, Tensor]:
        return is_positive, scores > 0.5


class Auc(_Counting):
    """The area under the ROC curve, with probabilities rounded down to `num_thresholds` steps."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        if curve != "ROC":
            raise ValueError(f"Auc: curve must be 'ROC', not {curve!r}")
        if num_thresholds < 1:
            raise ValueError(f"Auc: num_thresholds must be positive, not {num_thresholds}")
        self._steps = num_thresholds
        # The negatives and the positives of each step.
        super().__init__(name, 2 * (num_thresholds + 1))

    def update(self, preds: Any, labels: Any) -> None:
        """Column 1 of `preds` has the probabilities of a label other than 0."""
        preds = self._tensor("preds", preds)
        if preds.ndim != 2 or preds.shape[1] < 2:
            raise ValueError(f"Auc: preds must have the shape [samples, 2], not {preds.shape}")
        scores = preds[:, 1].cast("float64" if preds.dtype == _C.dtype.float64 else "float32")
        if not ((scores >= 0) & (scores <= 1)).all():
            raise ValueError("Auc: preds must be probabilities, from 0 to 1")
        is_positive = self._labels_for(scores, labels) != 0
        slots = 2 * (scores * self._steps).cast("int64") + is_positive.cast("int64")
        self._counts.index_add_(slots, 0, _ops.ones_like(slots))

    def accumulate(self) -> float:
        counts = self._counts.cast("float64")
        negatives, positives = counts[0::2], counts[1::2]
        # The pairs that are in the right order, with a half for each tie.
        ordered = (positives * (negatives.cumsum(0) - negatives / 2)).sum()
        return _share(ordered.item(), (positives.sum() * negatives.sum()).item())
