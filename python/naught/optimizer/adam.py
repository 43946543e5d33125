"""Adam and its kin."""

from collections.abc import Callable, Sequence
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught.nn.clip import ClipGradBase
from naught.optimizer._checks import as_number
from naught.optimizer._state import Slot
from naught.optimizer.optimizer import Decay, Group, Optimizer, Parameters, Rate

_MOMENTS = Slot("moment1"), Slot("moment2")


def _power(beta: str, group: Group) -> Slot:
    return Slot(f"{beta}_pow_acc", group[beta], f"{beta}_pow", shape=(1,))


def _products(*keys: str) -> list[Slot]:
    return [Slot(key, 1.0, shape=(1,), is_repeated=True) for key in keys]


class Adam(Optimizer):
    """Divides the recent mean of each gradient by its recent root mean square.

    In `lazy_mode` a SelectedRows gradient changes only its rows, decay included. One operator
    updates all parameters, which satisfies both values of `use_multi_tensor`.
    """

    _rule = _ops.adam_step

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        self._amsgrad = bool(amsgrad)
        self._set_up(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            multi_precision,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            lazy_mode=bool(lazy_mode),
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [
            *_MOMENTS,
            *[Slot("moment2_max")] * self._amsgrad,
            _power("beta1", group),
            _power("beta2", group),
        ]


class AdamW(Adam):
    """Adam, with each parameter also multiplied by 1 - learning_rate * weight_decay.

    `apply_decay_param_fun(name)` says whether a parameter decays, and `lr_ratio(parameter)` gives
    a factor of its learning rate; neither is asked again at each step. With
    `use_lowprecision_moment`, a parameter that has no master keeps its moments in its own dtype.
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        self._has_half_moments = bool(use_lowprecision_moment)
        self._amsgrad = bool(amsgrad)
        self._lr_ratio = lr_ratio
        self._apply_decay_param_fun = apply_decay_param_fun
        self._set_up(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            multi_precision,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            lazy_mode=bool(lazy_mode),
        )
        for group in (self._defaults, *self._param_groups):
            as_number(self, "weight_decay", group["weight_decay"])

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        slots = super()._slots(parameter, group)
        if not self._has_half_moments or self._multi_precision:
            return slots
        return [each if each.shape else each._replace(dtype=parameter.dtype) for each in slots]

    def _options(self, parameter: Tensor, group: Group) -> dict[str, Any]:
        options = super()._options(parameter, group | {"weight_decay": None})
        if self._apply_decay_param_fun is None or self._apply_decay_param_fun(parameter.name):
            options["decoupled_decay"] = group["weight_decay"]
        if self._lr_ratio is not None:
            options["learning_rate"] *= self._lr_ratio(parameter)
        return options


class Adamax(Optimizer):
    """Adam with a decaying maximum in place of the root mean square."""

    _rule = _ops.adamax_step

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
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
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [Slot("moment"), Slot("inf_norm"), _power("beta1", group)]


class Lamb(Optimizer):
    """AdamW with each parameter's step scaled to that parameter's norm, for large batches.

    Where `exclude_from_weight_decay_fn(parameter)` holds there is no decay, and no scaling either
    unless `always_adapt`.
    """

    _rule = _ops.lamb_step

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        parameters: Parameters | None = None,
        grad_clip: ClipGradBase | None = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        self._set_up(
            learning_rate,
            parameters,
            None,
            grad_clip,
            name,
            multi_precision,
            lamb_weight_decay=lamb_weight_decay,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            exclude_from_weight_decay_fn=exclude_from_weight_decay_fn,
            always_adapt=bool(always_adapt),
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [*_MOMENTS, _power("beta1", group), _power("beta2", group)]

    def _options(self, parameter: Tensor, group: Group) -> dict[str, Any]:
        options = super()._options(parameter, group)
        is_excluded = options.pop("exclude_from_weight_decay_fn")
        if is_excluded is not None and is_excluded(parameter):
            options["lamb_weight_decay"] = 0.0
        return options


class NAdam(Optimizer):
    """Adam with Nesterov's momentum, whose weight rises at a pace set by `momentum_decay`."""

    _rule = _ops.nadam_step

    def __init__(
        self,
        learning_rate: Rate = 0.002,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        momentum_decay: float = 0.004,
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
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            momentum_decay=momentum_decay,
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [*_products("momentum_decay_pow", "beta2_pow", "mu_product"), *_MOMENTS]


class RAdam(Optimizer):
    """Adam with short steps while its second moment is still unsteady."""

    _rule = _ops.radam_step

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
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
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
        )

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        return [*_products("beta1_pow", "beta2_pow", "rho"), *_MOMENTS]
