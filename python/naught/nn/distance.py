"""Layers that compare vectors."""

# Each layer has its own inputs.
# mypy: disable-error-code="override"

from typing import Any

from naught import _ops
from naught._C import Tensor
from naught.nn._operator_layer import OperatorLayer, also_named

__all__ = ["CosineSimilarity", "PairwiseDistance"]


class CosineSimilarity(OperatorLayer):
    """The cosine of the angle between x1 and x2 along `axis`."""

    @also_named(dim="axis")
    def __init__(self, axis: int = 1, eps: float = 1e-8) -> None:
        super().__init__(_ops.cosine_similarity, None, axis=axis, eps=eps)

    def forward(self, x1: Tensor, x2: Tensor) -> Any:
        return self._operator(x1, x2, *self._arguments)


class PairwiseDistance(OperatorLayer):
    """The p-norm of x - y + epsilon along the last axis."""

    @also_named(eps="epsilon")
    def __init__(
        self, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None
    ) -> None:
        super().__init__(_ops.pairwise_distance, name, p=p, epsilon=epsilon, keepdim=keepdim)

    def forward(self, x: Tensor, y: Tensor) -> Any:
        return self._operator(x, y, *self._arguments)
