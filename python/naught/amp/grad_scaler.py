"""Scaling of the loss, so that small gradients survive float16."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from naught import _C, _ops
from naught._C import Tensor, traceable
from naught.amp.casting import auto_cast
from naught.optimizer import Optimizer
from naught.optimizer._checks import as_count, as_number

# A graph reads such an attribute on each run.
_attribute = traceable("attribute", getattr)
_SETTINGS = ("incr_ratio", "decr_ratio", "incr_every_n_steps", "decr_every_n_nan_or_inf")


class GradScaler:
    """Multiplies the loss by a scale, divides the gradients by it, and skips a step in which one of
    them is not finite. The host never waits for that decision, and graphs hold it.

    With `use_dynamic_loss_scaling` the scale is multiplied by `incr_ratio` after
    `incr_every_n_steps` good steps in a row, and by `decr_ratio` after `decr_every_n_nan_or_inf`
    skipped ones.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        from naught._tracing.tracer import tracing

        self._enable = bool(enable)
        self._is_dynamic = self._enable and bool(use_dynamic_loss_scaling)
        with tracing(None):
            self._scale = _ops.ones([1], "float32")
            self._counts = _ops.zeros([1], "int64"), _ops.zeros([1], "int64")
            self.set_init_loss_scaling(init_loss_scaling if enable else 1.0)
        self.set_incr_ratio(incr_ratio)
        self.set_decr_ratio(decr_ratio)
        self.set_incr_every_n_steps(incr_every_n_steps)
        self.set_decr_every_n_nan_or_inf(decr_every_n_nan_or_inf)
        # Since the last update: what unscaling found for each optimizer, and those that stepped.
        self._found_inf: dict[int, Tensor] = {}
        self._stepped: set[int] = set()

    def scale(self, var: Tensor) -> Tensor:
        """The loss times the scale, in at least float32."""
        if not isinstance(var, Tensor):
            raise TypeError(f"GradScaler.scale: var must be a Tensor, not {type(var).__name__}")
        with auto_cast(enable=False):
            return var * self._scale._to(var.place) if self._enable else var

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divides the gradients now, for you to read or clip them before `step`."""
        if id(optimizer) in self._found_inf:
            earlier = "step" if id(optimizer) in self._stepped else "unscale_"
            raise RuntimeError(f"GradScaler: unscale_ comes after {earlier} with no update between")
        if self._enable:
            self._unscale(optimizer, None)

    def _unscale(self, optimizer: Optimizer, parameters: list[Tensor] | None) -> Tensor:
        if id(optimizer) not in self._found_inf:
            own = optimizer._parameter_list if parameters is None else parameters
            self._found_inf[id(optimizer)] = _ops.unscale_grads(own, self._scale)
        return self._found_inf[id(optimizer)]

    def step(self, optimizer: Optimizer) -> None:
        """Unscales the gradients if that is still to do, and steps if they are all finite."""
        if self._enable:
            self._step(optimizer, None)
        else:
            optimizer.step()

    def _step(self, optimizer: Optimizer, parameters: list[Tensor] | None) -> None:
        if id(optimizer) in self._stepped:
            raise RuntimeError("GradScaler: step comes after step with no update between")
        found_inf = self._unscale(optimizer, parameters)
        if parameters is not None or getattr(type(optimizer), "step", None) is Optimizer.step:
            optimizer._step(parameters, skip=found_inf)
        elif not found_inf:
            optimizer.step()
        self._stepped.add(id(optimizer))
        if not self._is_dynamic:
            self._stepped.clear()
            del self._found_inf[id(optimizer)]

    def update(self) -> None:
        """Adjusts the scale. Call it after the steps of all optimizers."""
        found = list(self._found_inf.values())
        self._found_inf.clear()
        self._stepped.clear()
        if self._is_dynamic and found:
            found_inf = found[0] if len(found) == 1 else _ops.any(_ops.stack(found))
            settings = [_attribute(self, f"_{name}") for name in _SETTINGS]
            _ops.update_loss_scaling(self._scale, *self._counts, found_inf, *settings)

    def minimize(
        self, optimizer: Optimizer, *args: Any, **kwargs: Any
    ) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        """`step` and `update`, with the arguments and the result of the optimizer's `minimize`."""
        if not self._enable:
            return optimizer.minimize(*args, **kwargs)
        return optimizer._minimize(partial(self._step_and_update, optimizer), *args, **kwargs)

    def _step_and_update(self, optimizer: Optimizer, parameters: list[Tensor] | None) -> None:
        self._step(optimizer, parameters)
        self.update()

    def state_dict(self) -> dict[str, Any]:
        """The scale, the counts and the settings, under Paddle's keys; nothing if it is off."""
        if not self._enable:
            return {}
        return {
            "scale": self._scale.numpy(),
            **{name: getattr(self, f"_{name}") for name in _SETTINGS},
            "incr_count": self._counts[0].item(),
            "decr_count": self._counts[1].item(),
            "use_dynamic_loss_scaling": self._is_dynamic,
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores what `state_dict` returned."""
        if not self._enable:
            return
        if missing := [key for key in self.state_dict() if key not in state_dict]:
            raise RuntimeError(f"GradScaler: the state dict lacks {', '.join(missing)}")
        self.set_init_loss_scaling(float(_C.to_tensor(state_dict["scale"])))
        for name in _SETTINGS:
            getattr(self, f"set_{name}")(state_dict[name])
        for count, key in zip(self._counts, ("incr_count", "decr_count"), strict=True):
            count._overwrite(int(state_dict[key]))
        self._is_dynamic = bool(state_dict["use_dynamic_loss_scaling"])

    def is_enable(self) -> bool:
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        return self._is_dynamic

    def get_init_loss_scaling(self) -> float:
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Also sets the current scale."""
        self._init_loss_scaling = as_number(self, "init_loss_scaling", new_init_loss_scaling)
        self._scale._overwrite(self._init_loss_scaling)

    def get_incr_ratio(self) -> float:
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        if not as_number(self, "incr_ratio", new_incr_ratio) > 1:
            raise ValueError(f"GradScaler: incr_ratio must be above 1, not {new_incr_ratio}")
        self._incr_ratio = float(new_incr_ratio)

    def get_decr_ratio(self) -> float:
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        self._decr_ratio = as_number(self, "decr_ratio", new_decr_ratio, below=1)

    def get_incr_every_n_steps(self) -> int:
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        self._incr_every_n_steps = as_count(self, "incr_every_n_steps", new_incr_every_n_steps)

    def get_decr_every_n_nan_or_inf(self) -> int:
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        count = as_count(self, "decr_every_n_nan_or_inf", new_decr_every_n_nan_or_inf)
        self._decr_every_n_nan_or_inf = count
