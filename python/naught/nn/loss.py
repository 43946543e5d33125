"""Layers that compute a loss. In each, `empty` is the mean over no elements."""

from math import nan

from naught import _ops
from naught._C import Tensor
from naught.nn.layer import Layer


class _Loss(Layer):
    _reductions: tuple[str, ...] = ("none", "sum", "mean")

    def __init__(
        self, reduction: str = "mean", name: str | None = None, *, empty: float = nan
    ) -> None:
        if reduction not in self._reductions:
            raise ValueError(
                f"{type(self).__name__}: reduction must be one of "
                f"{', '.join(map(repr, self._reductions))}, not {reduction!r}"
            )
        super().__init__()
        self.reduction = reduction
        self.name = name
        self.empty = empty


class L1Loss(_Loss):
    """|input - label|."""

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return _ops.l1_loss(input, label, self.reduction, name=self.name, empty=self.empty)


class MSELoss(_Loss):
    """(input - label) squared."""

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return _ops.mse_loss(input, label, self.reduction, name=self.name, empty=self.empty)


class KLDivLoss(_Loss):
    """The Kullback-Leibler divergence of `label` from the log-probabilities in `input`."""

    _reductions = (*_Loss._reductions, "batchmean")

    def __init__(
        self, reduction: str = "mean", log_target: bool = False, *, empty: float = nan
    ) -> None:
        super().__init__(reduction, empty=empty)
        self.log_target = log_target

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return _ops.kl_div(input, label, self.reduction, self.log_target, empty=self.empty)


class HingeEmbeddingLoss(_Loss):
    """input where the label is 1, and max(0, margin - input) where it is -1."""

    def __init__(
        self,
        margin: float = 1.0,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(reduction, name, empty=empty)
        self.margin = margin

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return _ops.hinge_embedding_loss(
            input, label, self.margin, self.reduction, name=self.name, empty=self.empty
        )
