"""Layers that compute a loss. In each, `empty` is the mean over no elements."""

# Each layer has its own inputs.
# mypy: disable-error-code="override"

from collections.abc import Callable
from math import nan
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught.nn import functional
from naught.nn._operator_layer import OperatorLayer

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "CTCLoss",
    "CosineEmbeddingLoss",
    "CrossEntropyLoss",
    "GaussianNLLLoss",
    "HingeEmbeddingLoss",
    "KLDivLoss",
    "L1Loss",
    "MSELoss",
    "MarginRankingLoss",
    "MultiLabelSoftMarginLoss",
    "MultiMarginLoss",
    "NLLLoss",
    "PoissonNLLLoss",
    "SmoothL1Loss",
    "SoftMarginLoss",
    "TripletMarginLoss",
    "TripletMarginWithDistanceLoss",
]


class _Loss(OperatorLayer):
    _reductions: tuple[str, ...] = ("none", "sum", "mean")

    def __init__(
        self, operator: Callable[..., Any], name: str | None, empty: float, **settings: Any
    ) -> None:
        if settings["reduction"] not in self._reductions:
            raise ValueError(
                f"{type(self).__name__}: reduction must be one of "
                f"{', '.join(map(repr, self._reductions))}, not {settings['reduction']!r}"
            )
        super().__init__(operator, name, **settings)
        self.empty = empty

    def forward(self, input: Tensor, label: Tensor) -> Any:
        return self._operator(input, label, *self._arguments, empty=self.empty)


class L1Loss(_Loss):
    """|input - label|."""

    def __init__(
        self, reduction: str = "mean", name: str | None = None, *, empty: float = nan
    ) -> None:
        super().__init__(_ops.l1_loss, name, empty, reduction=reduction)


class MSELoss(_Loss):
    """(input - label) squared."""

    def __init__(
        self, reduction: str = "mean", name: str | None = None, *, empty: float = nan
    ) -> None:
        super().__init__(_ops.mse_loss, name, empty, reduction=reduction)


class SmoothL1Loss(_Loss):
    """Huber's loss: half the squared gap up to `delta`, and linear beyond."""

    def __init__(
        self,
        reduction: str = "mean",
        delta: float = 1.0,
        is_huber: bool = True,
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.smooth_l1_loss, name, empty, reduction=reduction, delta=delta, is_huber=is_huber
        )


class KLDivLoss(_Loss):
    """The Kullback-Leibler divergence of `label` from the log-probabilities in `input`."""

    _reductions = (*_Loss._reductions, "batchmean")

    def __init__(
        self, reduction: str = "mean", log_target: bool = False, *, empty: float = nan
    ) -> None:
        super().__init__(_ops.kl_div, None, empty, reduction=reduction, log_target=log_target)


class CrossEntropyLoss(_Loss):
    """-log(softmax(input)) along `axis` at each label, or weighted by a soft label."""

    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.cross_entropy,
            name,
            empty,
            weight=weight,
            ignore_index=ignore_index,
            reduction=reduction,
            soft_label=soft_label,
            axis=axis,
            use_softmax=use_softmax,
            label_smoothing=label_smoothing,
        )


class NLLLoss(_Loss):
    """-weight[label] * input[:, label]."""

    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.nll_loss,
            name,
            empty,
            weight=weight,
            ignore_index=ignore_index,
            reduction=reduction,
        )


class BCELoss(_Loss):
    """The binary cross entropy of probabilities."""

    def __init__(
        self,
        weight: Tensor | None = None,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(_ops.binary_cross_entropy, name, empty, weight=weight, reduction=reduction)


class BCEWithLogitsLoss(_Loss):
    """The binary cross entropy of sigmoid(logit)."""

    def __init__(
        self,
        weight: Tensor | None = None,
        reduction: str = "mean",
        pos_weight: Tensor | None = None,
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.binary_cross_entropy_with_logits,
            name,
            empty,
            weight=weight,
            reduction=reduction,
            pos_weight=pos_weight,
        )

    def forward(self, logit: Tensor, label: Tensor) -> Any:
        return self._operator(logit, label, *self._arguments, empty=self.empty)


class PoissonNLLLoss(_Loss):
    """The negative log-likelihood of counts, given their rates or the rates' logarithms."""

    def __init__(
        self,
        log_input: bool = True,
        full: bool = False,
        epsilon: float = 1e-8,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.poisson_nll_loss,
            name,
            empty,
            log_input=log_input,
            full=full,
            epsilon=epsilon,
            reduction=reduction,
        )


class GaussianNLLLoss(_Loss):
    """The negative log-likelihood of labels, given their means and variances."""

    def __init__(
        self,
        full: bool = False,
        epsilon: float = 1e-6,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.gaussian_nll_loss, name, empty, full=full, epsilon=epsilon, reduction=reduction
        )

    def forward(self, input: Tensor, label: Tensor, variance: Tensor) -> Any:
        return self._operator(input, label, variance, *self._arguments, empty=self.empty)


class SoftMarginLoss(_Loss):
    """log(1 + exp(-label * input))."""

    def __init__(
        self, reduction: str = "mean", name: str | None = None, *, empty: float = nan
    ) -> None:
        super().__init__(_ops.soft_margin_loss, name, empty, reduction=reduction)


class MultiLabelSoftMarginLoss(_Loss):
    """BCEWithLogitsLoss, first averaged over the last axis."""

    def __init__(
        self,
        weight: Tensor | None = None,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.multi_label_soft_margin_loss, name, empty, weight=weight, reduction=reduction
        )


class MultiMarginLoss(_Loss):
    """The mean over the wrong classes j of max(0, margin - x[label] + x[j]) ** p."""

    def __init__(
        self,
        p: int = 1,
        margin: float = 1.0,
        weight: Tensor | None = None,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.multi_margin_loss,
            name,
            empty,
            p=p,
            margin=margin,
            weight=weight,
            reduction=reduction,
        )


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
        super().__init__(_ops.hinge_embedding_loss, name, empty, margin=margin, reduction=reduction)


class MarginRankingLoss(_Loss):
    """max(0, margin - label * (input - other))."""

    def __init__(
        self,
        margin: float = 0.0,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(_ops.margin_ranking_loss, name, empty, margin=margin, reduction=reduction)

    def forward(self, input: Tensor, other: Tensor, label: Tensor) -> Any:
        return self._operator(input, other, label, *self._arguments, empty=self.empty)


class CosineEmbeddingLoss(_Loss):
    """1 - cosine where the label is 1, and max(0, cosine - margin) where it is -1."""

    def __init__(
        self,
        margin: float = 0,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.cosine_embedding_loss, name, empty, margin=margin, reduction=reduction
        )

    def forward(self, input1: Tensor, input2: Tensor, label: Tensor) -> Any:
        return self._operator(input1, input2, label, *self._arguments, empty=self.empty)


class TripletMarginLoss(_Loss):
    """max(0, d(input, positive) - d(input, negative) + margin), for the p-norm distance d."""

    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2.0,
        epsilon: float = 1e-6,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.triplet_margin_loss,
            name,
            empty,
            margin=margin,
            p=p,
            epsilon=epsilon,
            swap=swap,
            reduction=reduction,
        )

    def forward(self, input: Tensor, positive: Tensor, negative: Tensor) -> Any:
        return self._operator(input, positive, negative, *self._arguments, empty=self.empty)


class TripletMarginWithDistanceLoss(_Loss):
    """TripletMarginLoss under any distance."""

    def __init__(
        self,
        distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
        margin: float = 1.0,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            functional.triplet_margin_with_distance_loss,
            name,
            empty,
            distance_function=distance_function,
            margin=margin,
            swap=swap,
            reduction=reduction,
        )

    def forward(self, input: Tensor, positive: Tensor, negative: Tensor) -> Any:
        return self._operator(input, positive, negative, *self._arguments, empty=self.empty)


class CTCLoss(_Loss):
    """Connectionist temporal classification, of logits of [time, batch, classes]."""

    def __init__(
        self,
        blank: int = 0,
        reduction: str = "mean",
        zero_infinity: bool = False,
        *,
        empty: float = nan,
    ) -> None:
        super().__init__(
            _ops.ctc_loss,
            None,
            empty,
            blank=blank,
            reduction=reduction,
            zero_infinity=zero_infinity,
        )

    def forward(
        self,
        log_probs: Tensor,
        labels: Tensor,
        input_lengths: Tensor,
        label_lengths: Tensor,
        norm_by_times: bool = False,
    ) -> Any:
        tensors = log_probs, labels, input_lengths, label_lengths
        settings = self.blank, self.reduction, norm_by_times, self.zero_infinity
        return self._operator(*tensors, *settings, empty=self.empty)
