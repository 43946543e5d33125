"""Penalties on the size of weights, for an optimizer's `weight_decay` or a ParamAttr."""

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    """The base class. The optimizer's rule adds the penalty's gradient, after any clipping."""

    def __init__(self, coeff: float = 0.0) -> None:
        if isinstance(coeff, bool) or not hasattr(coeff, "__float__"):
            raise TypeError(f"{type(self).__name__}: coeff must be a number, not {coeff!r}")
        self._coeff = float(coeff)

    def __str__(self) -> str:
        return f"{type(self).__name__}, coeff={self._coeff:f}"


class L1Decay(WeightDecayRegularizer):
    """coeff * sum(|w|)."""


class L2Decay(WeightDecayRegularizer):
    """coeff / 2 * sum(w^2)."""
