"""Stochastic gradient descent."""

from typing import Any

from naught import _ops
from naught.nn.clip import ClipGradBase
from naught.optimizer.optimizer import Decay, Optimizer, Parameters, Rate


class SGD(Optimizer):
    """parameter -= learning_rate * gradient."""

    _rule = _ops.sgd_step

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        self._set_up(learning_rate, parameters, weight_decay, grad_clip, name, multi_precision)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_defaults" not in state:
            # A pickle of version 1 holds only the rate and the groups.
            groups, decay = state.pop("_param_groups"), state.pop("_weight_decay")
            SGD.__init__(self, state["_learning_rate"], [], decay)
            self._param_groups = [self._as_group(group) for group in groups]
        vars(self).update(state)
