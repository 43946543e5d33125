"""A softmax over very many classes, which spends less on the rare ones."""

from collections.abc import Sequence
from itertools import pairwise
from math import nan
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught.nn import functional
from naught.nn.container import LayerList, ParameterList
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttrLike

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class AdaptiveLogSoftmaxWithLoss(Layer):
    """A head scores the classes below cutoffs[0], and a cluster for each later range of classes.

    Each cluster works on `div_value` times fewer features than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
        *,
        empty: float = nan,
    ) -> None:
        if any(start >= stop for start, stop in pairwise([0, *cutoffs, n_classes])):
            raise ValueError(
                "AdaptiveLogSoftmaxWithLoss: cutoffs must rise from above 0 to below "
                f"n_classes {n_classes}, but are {list(cutoffs)}"
            )
        super().__init__()
        self.in_features, self.n_classes, self.div_value = in_features, n_classes, div_value
        self.cutoffs = [*cutoffs, n_classes]
        self.shortlist_size, self.n_clusters = self.cutoffs[0], len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.name, self.empty = name, empty
        self.head_weight = self.create_parameter([in_features, self.head_size], weight_attr)
        self.head_bias = self.create_parameter(
            [self.head_size], bias_attr if head_bias else False, is_bias=True
        )
        self.tail_weights: Any = LayerList()
        for depth, (start, stop) in enumerate(pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            shapes = [in_features, width], [width, stop - start]
            self.tail_weights.append(
                ParameterList(self.create_parameter(shape, weight_attr) for shape in shapes)
            )

    def forward(self, input: Tensor, label: Tensor) -> Any:
        """The log-probability of each label, and the mean of its negative."""
        return functional.adaptive_log_softmax_with_loss(
            input,
            label,
            self.head_weight,
            self.tail_weights,
            self.cutoffs,
            self.head_bias,
            self.name,
            empty=self.empty,
        )

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities of all the classes."""
        head = _ops.log_softmax(_ops.linear(input, self.head_weight, self.head_bias))
        parts = [head[..., : self.shortlist_size]]
        for cluster, (narrow, score) in enumerate(self.tail_weights, self.shortlist_size):
            parts.append(_ops.log_softmax(input @ narrow @ score) + head[..., cluster, None])
        return _ops.concat(parts, -1)

    def predict(self, input: Tensor) -> Tensor:
        """The most probable class of each row."""
        return _ops.argmax(self.log_prob(input), -1)
