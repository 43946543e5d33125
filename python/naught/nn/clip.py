"""Limits on gradients: objects for an optimizer's `grad_clip`, and functions to call yourself."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from naught import _ops
from naught._C import Tensor

Pairs: TypeAlias = list[tuple[Tensor, Tensor]]


class ClipGradBase:
    """Clips gradients, but for those of parameters whose `need_clip` is False.

    As in Paddle, your own subclass defines `_dygraph_clip`, from pairs to pairs.
    """

    def __call__(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> Pairs:
        """The (parameter, gradient) pairs that have a gradient, with a clipped copy of it."""
        return self._dygraph_clip([(p, g) for p, g in params_grads if g is not None])

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        holders = {}
        for k, (parameter, gradient) in enumerate(params_grads):
            if gradient is not None and _needs_clip(parameter):
                holders[k] = parameter.detach()
                holders[k].grad = gradient
        self._clip(list(holders.values()))
        clipped = {k: g for k, holder in holders.items() if (g := holder.grad) is not None}
        return [(p, clipped.get(k, g)) for k, (p, g) in enumerate(params_grads)]

    def _clip(self, parameters: list[Tensor]) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _dygraph_clip")

    def _apply(self, parameters: Sequence[Tensor]) -> None:
        """Clips the parameters' gradients in place."""
        if type(self)._dygraph_clip is ClipGradBase._dygraph_clip:
            self._clip([each for each in parameters if _needs_clip(each)])
            return
        for parameter, gradient in self((each, each.grad) for each in parameters):
            parameter.grad = gradient


def _needs_clip(parameter: Tensor) -> bool:
    return getattr(parameter, "need_clip", True)


def _as_limit(owner: object, argument: str, value: float) -> float:
    if not float(value) >= 0:
        raise ValueError(f"{type(owner).__name__}: {argument} must be at least 0, not {value}")
    return float(value)


class ClipGradByValue(ClipGradBase):
    """Moves each element into [min, max]. `min` is -max by default."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max = float(max)
        self.min = -_as_limit(self, "max", max) if min is None else float(min)
        _as_limit(self, "max - min", self.max - self.min)

    def _clip(self, parameters: list[Tensor]) -> None:
        _ops.clip_grad_by_value(parameters, self.min, self.max)

    def __str__(self) -> str:
        return f"Clip Gradient By Value, min = {self.min:f}, max={self.max:f}"


class ClipGradByNorm(ClipGradBase):
    """Scales each gradient whose 2-norm is above `clip_norm` down to that."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = _as_limit(self, "clip_norm", clip_norm)

    def _clip(self, parameters: list[Tensor]) -> None:
        _ops.clip_grad_by_norm(parameters, self.clip_norm)

    def __str__(self) -> str:
        return f"Gradient Clip By Norm, clip_norm={self.clip_norm:f}"


class ClipGradByGlobalNorm(ClipGradBase):
    """Scales the gradients of a parameter group, as one vector, to a 2-norm of at most `clip_norm`.

    `group_name` is a label. Both values of `auto_skip_clip` give the same numbers; the CPU always
    skips a scaling by 1.
    """

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False
    ) -> None:
        self.clip_norm = _as_limit(self, "clip_norm", clip_norm)
        self.group_name = group_name
        self.auto_skip_clip = auto_skip_clip

    def _clip(self, parameters: list[Tensor]) -> None:
        _ops.clip_grad_by_global_norm(parameters, self.clip_norm)

    def __str__(self) -> str:
        return f"Gradient Clip By GlobalNorm, global_norm={self.clip_norm:f}"


def _listed(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [parameters] if isinstance(parameters, Tensor) else list(parameters)


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Scales the gradients in place so that their joint norm is at most `max_norm`. Returns that
    norm as it was."""
    return _ops.clip_grad_norm(_listed(parameters), max_norm, float(norm_type), error_if_nonfinite)


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    """Moves each element of the gradients into [-clip_value, clip_value], in place."""
    _ops.clip_grad_by_value(_listed(parameters), -clip_value, clip_value)
