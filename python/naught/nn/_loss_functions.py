"""The losses that take a function or nested lists, which an operator cannot."""

from collections.abc import Callable, Iterable, Sequence
from math import nan

from naught import _C, _ops
from naught._C import Tensor


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
    *,
    empty: float = nan,
) -> Tensor:
    """triplet_margin_loss under any distance; pairwise_distance by default."""
    # In a graph, comparing the sizes would fix them.
    if _C.get_tracer() is None and not input.shape == positive.shape == negative.shape:
        raise ValueError(
            "triplet_margin_with_distance_loss: input, positive and negative must have one shape, "
            f"not {input.shape}, {positive.shape} and {negative.shape}"
        )
    distance = _ops.pairwise_distance if distance_function is None else distance_function
    return _ops.triplet_loss_of_distances(
        distance(input, positive),
        distance(input, negative),
        distance(positive, negative) if swap else None,
        margin,
        reduction,
        name=name,
        empty=empty,
    )


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Iterable[Iterable[Tensor] | Tensor],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
    *,
    empty: float = nan,
) -> tuple[Tensor, Tensor]:
    """The log-probability of each label, and the mean of its negative.

    The head scores the classes below cutoffs[0], then a cluster for each further cutoff. Each
    cluster has a pair of tail_weights, which score its classes for its samples only.
    """
    flat = [w for pair in tail_weights for w in ([pair] if isinstance(pair, Tensor) else pair)]
    output, loss = _ops.adaptive_log_softmax_with_loss(
        input, label, head_weight, flat, cutoffs, head_bias, name=name, empty=empty
    )
    return output, loss
