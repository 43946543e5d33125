"""The rules with state that are not kin of Adam."""

from collections.abc import Sequence
from typing import Any

from naught import _C, _ops
from naught._C import Tensor
from naught.nn.clip import ClipGradBase
from naught.optimizer._checks import as_count, as_number
from naught.optimizer._state import Slot
from naught.optimizer.optimizer import Decay, Group, Optimizer, Parameters, Rate


class Momentum(Optimizer):
    """Descent along velocity = momentum * velocity + rescale_grad * gradient.

    One operator updates all parameters, which satisfies both values of `use_multi_tensor`.
    """

    _rule = _ops.momentum_step

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        momentum: float = 0.9,
        parameters: Parameters | None = None,
        use_nesterov: bool = False,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        self._set_up(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            multi_precision,
            momentum=momentum,
            use_nesterov=bool(use_nesterov),
            rescale_grad=rescale_grad,
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [Slot("velocity")]


class Adagrad(Optimizer):
    """Divides each gradient by the root of the sum of its squares so far."""

    _rule = _ops.adagrad_step

    def __init__(
        self,
        learning_rate: Rate,
        epsilon: float = 1e-6,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        self._set_up(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            epsilon=epsilon,
            initial_accumulator_value=initial_accumulator_value,
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [Slot("moment", group["initial_accumulator_value"])]

    def _options(self, parameter: Tensor, group: Group) -> dict[str, Any]:
        options = super()._options(parameter, group)
        del options["initial_accumulator_value"]
        return options


class Adadelta(Optimizer):
    """Scales each gradient by the ratio of the recent sizes of changes and of gradients."""

    _rule = _ops.adadelta_step

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        self._set_up(
            learning_rate, parameters, weight_decay, grad_clip, name, epsilon=epsilon, rho=rho
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [
            Slot(f"_{name}", argument=name) for name in ("avg_squared_grad", "avg_squared_update")
        ]


class RMSProp(Optimizer):
    """Divides each gradient by its recent root mean square, or if `centered` its deviation."""

    _rule = _ops.rmsprop_step

    def __init__(
        self,
        learning_rate: Rate,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        self._set_up(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            rho=rho,
            epsilon=epsilon,
            momentum=momentum,
            centered=bool(centered),
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [Slot("momentum", argument="velocity"), Slot("mean_square"), Slot("mean_grad")]


class Rprop(Optimizer):
    """Moves each element by a step of its own, which starts at `learning_rate`. It is multiplied by
    etas[1] while the gradient keeps its sign, and by etas[0] when that turns. For full batches."""

    _rule = _ops.rprop_step

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: tuple[float, float] = (1e-5, 50),
        parameters: Parameters | None = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        (low, high), (shrink, grow) = learning_rate_range, etas
        self._first_rate = as_number(self, "learning_rate", learning_rate)
        if not 0 < low <= learning_rate <= high:
            raise ValueError(
                f"Rprop: learning_rate_range must be positive and hold {learning_rate}, "
                f"but is {learning_rate_range}"
            )
        if not 0 < shrink < 1 < grow:
            raise ValueError(f"Rprop: etas must be in (0, 1) and above 1, not {etas}")
        self._set_up(
            learning_rate,
            parameters,
            None,
            grad_clip,
            name,
            multi_precision,
            min_rate=low,
            max_rate=high,
            shrink=shrink,
            grow=grow,
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [Slot("prevs"), Slot("learning_rates", self._first_rate)]

    def _update(self, learning_rate: float, skip: Tensor | None, arguments: dict[str, Any]) -> None:
        _ops.rprop_step(skip=skip, **arguments)


class ASGD(Optimizer):
    """Descent along the mean of the last `batch_num` gradients."""

    _rule = _ops.asgd_step

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        batch_num: int = 1,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        self._batch_num = as_count(self, "batch_num", batch_num)
        self._set_up(learning_rate, parameters, weight_decay, grad_clip, name, multi_precision)

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [
            Slot("d", argument="total"),
            Slot("y", argument="history", shape=(self._batch_num, *parameter.shape)),
            Slot("m", argument="count", shape=(1,), dtype=_C.dtype.int64),
        ]
