"""Stochastic gradient descent."""

from naught._C import Tensor, sgd_step
from naught.optimizer.optimizer import Optimizer, Parameters


class SGD(Optimizer):
    """parameter -= learning_rate * (gradient + weight_decay * parameter)."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if multi_precision:
            raise NotImplementedError("SGD: multi_precision is not supported")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _update(self, parameters: list[Tensor], learning_rate: float, weight_decay: float) -> None:
        sgd_step(parameters, learning_rate, weight_decay)
