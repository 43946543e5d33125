"""What all optimizers share: parameter groups, the learning rate and the state."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any, TypeAlias

from naught._C import Tensor, traceable
from naught.framework import in_dynamic_mode

Parameters: TypeAlias = Iterable[Tensor] | Iterable[Mapping[str, Any]]

_GROUP_OPTIONS = ("params", "learning_rate", "weight_decay", "grad_clip")

# A graph reads such an attribute on each run.
_attribute = traceable("attribute", getattr)


class Optimizer:
    """The base class of optimizers. A subclass defines `_update`.

    `parameters` holds tensors, or groups: dicts with "params" and, if wanted, a "weight_decay" of
    their own and a "learning_rate" that multiplies the optimizer's. As in Paddle, a group's factor
    replaces the one from a parameter's ParamAttr, and is 1 if the group gives none.
    """

    def __init__(
        self,
        learning_rate: float,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: None = None,
        name: str | None = None,
    ) -> None:
        self._name = name or type(self).__name__
        self._learning_rate = self._as_rate("learning_rate", learning_rate)
        self._weight_decay = self._as_decay(weight_decay, grad_clip)
        if parameters is None and not in_dynamic_mode():
            parameters = []
        if parameters is None or isinstance(parameters, Tensor | Mapping):
            raise TypeError(
                f"{self._name}: parameters must be a list of tensors or of groups, "
                f"not {type(parameters).__name__}"
            )
        entries: list[Any] = list(parameters)
        is_grouped = any(isinstance(entry, Mapping) for entry in entries)
        groups = entries if is_grouped else [{"params": entries}]
        self._param_groups = [self._as_group(group) for group in groups]
        self._parameter_list = [each for group in self._param_groups for each in group["params"]]
        if sum(len(set(group["params"])) for group in self._param_groups) != len(
            set(self._parameter_list)
        ):
            raise ValueError(f"{self._name}: a parameter is in more than one group")
        for group in self._param_groups if is_grouped else ():
            for parameter in group["params"]:
                parameter.optimize_attr = {"learning_rate": group["learning_rate"]}

    def _as_rate(self, argument: str, value: Any) -> float:
        if isinstance(value, bool) or not hasattr(value, "__float__"):
            raise TypeError(
                f"{self._name}: {argument} must be a number, not {type(value).__name__}; "
                "schedulers and regularizers are not supported"
            )
        if not 0 <= float(value) < inf:
            raise ValueError(f"{self._name}: {argument} must be finite and at least 0, not {value}")
        return float(value)

    def _as_decay(self, weight_decay: Any, grad_clip: object) -> float:
        if grad_clip is not None:
            raise NotImplementedError(f"{self._name}: grad_clip is not supported")
        return 0.0 if weight_decay is None else self._as_rate("weight_decay", weight_decay)

    def _as_group(self, group: Any) -> dict[str, Any]:
        if not isinstance(group, Mapping) or "params" not in group:
            raise TypeError(f"{self._name}: each group must be a dict with 'params'")
        for option in group:
            if option not in _GROUP_OPTIONS:
                raise ValueError(f"{self._name}: a group has the unknown option {option!r}")
        members = group["params"]
        members = [members] if isinstance(members, Tensor) else list(members)
        for member in members:
            if not isinstance(member, Tensor):
                raise TypeError(f"{self._name}: a parameter is a {type(member).__name__}")
            if not member.is_leaf:
                raise ValueError(f"{self._name}: a parameter was computed from other tensors")
        return {
            "params": members,
            "learning_rate": self._as_rate("learning_rate", group.get("learning_rate", 1.0)),
            "weight_decay": self._as_decay(
                group.get("weight_decay", self._weight_decay), group.get("grad_clip")
            ),
        }

    def _update(self, parameters: list[Tensor], learning_rate: float, weight_decay: float) -> None:
        """Updates those of `parameters` that have a gradient."""
        raise NotImplementedError(f"{type(self).__name__} must define _update")

    def step(self) -> None:
        """Updates every trainable parameter that has a gradient."""
        for group in self._param_groups:
            self._step(group["params"], group["weight_decay"])

    def _step(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        by_factor: dict[float, list[Tensor]] = {}
        for parameter in parameters:
            if not parameter.stop_gradient:
                options = getattr(parameter, "optimize_attr", {})
                by_factor.setdefault(options.get("learning_rate", 1.0), []).append(parameter)
        for factor, alike in by_factor.items():
            self._update(alike, _attribute(self, "_learning_rate") * factor, weight_decay)

    def minimize(
        self,
        loss: Tensor,
        startup_program: Any = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor] | None = None,
    ) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        """A step over `parameters` (by default, all) but for `no_grad_set`.

        As in Paddle, call loss.backward() first; a static program gets its backward pass from
        this. The result is ([], [(parameter, gradient), ...]).
        """
        if not isinstance(loss, Tensor):
            raise TypeError(f"minimize: loss must be a Tensor, not {type(loss).__name__}")
        if not in_dynamic_mode():
            from naught.static.backward import append_update

            chosen = self._parameter_list or None if parameters is None else parameters
            return [], append_update(loss, startup_program, chosen, no_grad_set, self._step_each)
        if startup_program is not None:
            raise ValueError("minimize: startup_program is for static programs")
        skipped = set(no_grad_set or ())
        stepped = [
            (each, each.grad)
            for each in (self._parameter_list if parameters is None else parameters)
            if each not in skipped and not each.stop_gradient and each.grad is not None
        ]
        self._step_each([parameter for parameter, _ in stepped])
        return [], stepped

    def _step_each(self, parameters: Iterable[Tensor]) -> None:
        decays = {each: g["weight_decay"] for g in self._param_groups for each in g["params"]}
        for parameter in parameters:
            self._step([parameter], decays.get(parameter, self._weight_decay))

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Zeroes, or drops, the gradient of every trainable parameter."""
        for parameter in self._parameter_list:
            if not parameter.stop_gradient:
                parameter.clear_grad(set_to_zero)

    clear_gradients = clear_grad

    def get_lr(self) -> float:
        """The learning rate."""
        return self._learning_rate

    def set_lr(self, value: float) -> None:
        """Sets the learning rate."""
        self._learning_rate = self._as_rate("learning_rate", value)

    def state_dict(self) -> dict[str, Tensor]:
        """What the rule remembers between steps, which for SGD is nothing."""
        return {}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores what state_dict returned."""
        if state_dict:
            raise ValueError(f"{self._name}: keeps no state named {', '.join(state_dict)}")
