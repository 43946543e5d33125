"""What all optimizers share: parameter groups, the learning rate, clipping and the state."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import Any, ClassVar, NamedTuple, TypeAlias

from naught._C import Tensor, signature, traceable
from naught.framework import in_dynamic_mode
from naught.nn.clip import ClipGradBase
from naught.optimizer._checks import as_number
from naught.optimizer._state import HALF_DTYPES, Slot, State
from naught.optimizer.lr import LRScheduler, as_rate
from naught.regularizer import L1Decay, WeightDecayRegularizer

Parameters: TypeAlias = Iterable[Tensor] | Iterable[Mapping[str, Any]]
Rate: TypeAlias = float | LRScheduler
Decay: TypeAlias = float | WeightDecayRegularizer | None
Group: TypeAlias = dict[str, Any]

# A graph reads such an attribute on each run.
_attribute = traceable("attribute", getattr)
_NO_ATTRIBUTES: dict[str, float] = {}


class _Plan(NamedTuple):
    """The calls of a step."""

    clips: tuple[tuple[ClipGradBase, tuple[Tensor, ...]], ...]
    # The factor of the learning rate, and the rule's other arguments.
    updates: tuple[tuple[float, dict[str, Any]], ...]


class Optimizer:
    """The base class of optimizers. Your own subclass defines `step`.

    `parameters` holds tensors, or groups: dicts with "params" and, if wanted, a "weight_decay", a
    "grad_clip" and options of the rule of their own, and a "learning_rate" that multiplies the
    optimizer's. As in Paddle, a group's factor replaces the one from a parameter's ParamAttr, and
    is 1 if the group gives none. A number for `weight_decay` means L2Decay, and a parameter's own
    regularizer comes first.
    """

    # The operator that updates a list of parameters.
    _rule: ClassVar[Callable[..., Any]]

    def __init__(
        self,
        learning_rate: Rate,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        self._set_up(learning_rate, parameters, weight_decay, grad_clip, name)

    def _set_up(
        self,
        learning_rate: Rate,
        parameters: Parameters | None,
        weight_decay: Decay,
        grad_clip: ClipGradBase | None,
        name: str | None,
        multi_precision: bool = False,
        **options: Any,
    ) -> None:
        """`options` are those of the rule, which a group may override."""
        self._name = type(self).__name__
        self._learning_rate = as_rate(self, learning_rate)
        self._multi_precision = multi_precision
        self._state = State(name)
        self._planned: tuple[Any, _Plan] = None, _Plan((), ())
        shared = {"learning_rate": 1.0, "weight_decay": weight_decay, "grad_clip": grad_clip}
        self._defaults: Group = shared | options
        self._defaults = self._as_group({"params": ()})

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
        if len(self._parameter_list) != len(set(self._parameter_list)):
            raise ValueError(f"{self._name}: a parameter is in more than one group")
        for group in self._param_groups if is_grouped else ():
            for parameter in group["params"]:
                parameter.optimize_attr = {"learning_rate": group["learning_rate"]}

    def _as_group(self, given: Any) -> Group:
        if not isinstance(given, Mapping) or "params" not in given:
            raise TypeError(f"{self._name}: each group must be a dict with 'params'")
        if unknown := given.keys() - self._defaults.keys() - {"params", "name"}:
            raise ValueError(f"{self._name}: a group has the unknown option {min(unknown)!r}")
        return {
            key: self._checked(key, value) for key, value in {**self._defaults, **given}.items()
        }

    def _checked(self, option: str, value: Any) -> Any:
        if option == "params":
            members = [value] if isinstance(value, Tensor) else list(value)
            for member in members:
                if not isinstance(member, Tensor):
                    raise TypeError(f"{self._name}: a parameter is a {type(member).__name__}")
                if not member.is_leaf:
                    raise ValueError(f"{self._name}: a parameter was computed from other tensors")
            return list(dict.fromkeys(members))
        if option == "grad_clip" and not isinstance(value, ClipGradBase | None):
            raise TypeError(f"{self._name}: grad_clip must be a ClipGradBase, not {value!r}")
        if option == "weight_decay" and isinstance(value, WeightDecayRegularizer | None):
            return value
        if option in ("grad_clip", "name") or option.endswith("_fn"):
            return value
        if isinstance(self._defaults[option], bool):
            return bool(value)
        return as_number(self, option, value, below=1 if option in ("beta1", "beta2") else inf)

    # What differs between rules.

    def _slots(self, parameter: Tensor, group: Group) -> Sequence[Slot]:
        """The parameter's state."""
        return ()

    def _options(self, parameter: Tensor, group: Group) -> dict[str, Any]:
        """The rule's plain arguments, with the factor of the learning rate in that one's place."""
        options = {key: group[key] for key in self._defaults if key not in ("params", "grad_clip")}
        decay = getattr(parameter, "regularizer", None) or group["weight_decay"] or 0.0
        coefficient = decay._coeff if isinstance(decay, WeightDecayRegularizer) else decay
        is_l1 = isinstance(decay, L1Decay)
        options["l1_decay"], options["weight_decay"] = (
            (coefficient, 0) if is_l1 else (0, coefficient)
        )
        factor = getattr(parameter, "optimize_attr", _NO_ATTRIBUTES).get("learning_rate", 1.0)
        return options | {"learning_rate": factor}

    def _update(self, learning_rate: float, skip: Tensor | None, arguments: dict[str, Any]) -> None:
        type(self)._rule(learning_rate=learning_rate, skip=skip, **arguments)

    # Steps.

    def _groups_of(self, parameters: Iterable[Tensor]) -> dict[Tensor, Group]:
        groups = {each: group for group in self._param_groups for each in group["params"]}
        return {each: groups.get(each, self._defaults) for each in parameters}

    def _plan(self, parameters: Iterable[Tensor]) -> _Plan:
        """Gathers the parameters that one call can serve, and makes their state."""
        from naught._tracing.tracer import tracing

        if not hasattr(self, "_rule"):
            raise NotImplementedError(f"{self._name} must define step")
        clipped: dict[int, tuple[ClipGradBase, list[Tensor]]] = {}
        alike: dict[Any, dict[str, list[Tensor]]] = {}
        with tracing(None):
            for parameter, group in self._groups_of(parameters).items():
                if parameter.stop_gradient:
                    continue
                if group["grad_clip"] is not None:
                    clipped.setdefault(id(group), (group["grad_clip"], []))[1].append(parameter)
                tensors = self._tensors(parameter, group)
                kind = tuple(self._options(parameter, group).items()), tuple(tensors)
                for argument, tensor in tensors.items():
                    alike.setdefault(kind, {}).setdefault(argument, []).append(tensor)
        calls: list[dict[str, Any]] = [
            dict(options) | {argument: tuple(tensors) for argument, tensors in lists.items()}
            for (options, _), lists in alike.items()
        ]
        return _Plan(
            tuple((clip, tuple(members)) for clip, members in clipped.values()),
            tuple((call.pop("learning_rate"), call) for call in calls),
        )

    def _tensors(self, parameter: Tensor, group: Group) -> dict[str, Tensor]:
        """The parameter's element of each list that the rule takes."""
        tensors = {"parameters": parameter}
        for slot in self._slots(parameter, group):
            tensors[slot.argument or slot.key] = self._state.tensor(parameter, slot)
        if self._multi_precision and parameter.dtype in HALF_DTYPES:
            tensors["masters"] = self._state.master(parameter)
        else:
            self._state.drop_master(parameter)
        return tensors

    def _step(self, parameters: list[Tensor] | None = None, skip: Tensor | None = None) -> None:
        """By default over all parameters. They and the state stay if the bool `skip` holds."""
        plan = self._whole_plan() if parameters is None else self._plan(parameters)
        for clip, clipped in plan.clips:
            clip._apply(clipped)
        rate = self.get_lr()
        for factor, arguments in plan.updates:
            self._update(rate if factor == 1 else rate * factor, skip, arguments)

    def _whole_plan(self) -> _Plan:
        """It is kept until a parameter is frozen, moved, cast or given other options."""
        parameters = self._parameter_list
        facts = (
            signature(parameters),
            [getattr(p, "optimize_attr", _NO_ATTRIBUTES).get("learning_rate") for p in parameters],
            [getattr(p, "regularizer", None) for p in parameters],
            self._multi_precision,
        )
        if facts != self._planned[0]:
            self._planned = facts, self._plan(parameters)
        return self._planned[1]

    def step(self) -> Any:
        """Clips the gradients in place, and updates every trainable parameter that has one."""
        self._step()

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

        def step(chosen: list[Tensor] | None) -> None:
            self.step() if chosen is None else self._step(chosen)

        return self._minimize(step, loss, startup_program, parameters, no_grad_set)

    def _minimize(
        self,
        step: Callable[[list[Tensor] | None], None],
        loss: Tensor,
        startup_program: Any = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor] | None = None,
    ) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        if not isinstance(loss, Tensor):
            raise TypeError(f"minimize: loss must be a Tensor, not {type(loss).__name__}")
        if not in_dynamic_mode():
            from naught.static.backward import append_update

            chosen = self._parameter_list or None if parameters is None else parameters
            return [], append_update(loss, startup_program, chosen, no_grad_set, step, self._state)
        if startup_program is not None:
            raise ValueError("minimize: startup_program is for static programs")
        skipped = set(no_grad_set or ())
        stepped = [
            (each, gradient)
            for each in (self._parameter_list if parameters is None else parameters)
            if each not in skipped and not each.stop_gradient
            if (gradient := each.grad) is not None
        ]
        step([each for each, _ in stepped] if parameters is not None or skipped else None)
        return [], stepped

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Zeroes, or drops, the gradient of every trainable parameter."""
        for parameter in self._parameter_list:
            if not parameter.stop_gradient:
                parameter.clear_grad(set_to_zero)

    clear_gradients = clear_grad

    def zero_grad(self, set_to_none: bool = True) -> None:
        """`clear_grad` with PyTorch's name and default."""
        self.clear_grad(not set_to_none)

    # The learning rate and the state.

    def get_lr(self) -> float:
        """The learning rate."""
        if isinstance(self._learning_rate, LRScheduler):
            return self._learning_rate()
        rate: float = _attribute(self, "_learning_rate")
        return rate

    def set_lr(self, value: float) -> None:
        """Sets a learning rate that no scheduler governs."""
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError(f"{self._name}: set_lr cannot change the rate of a scheduler")
        self._learning_rate = as_number(self, "learning_rate", value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Takes the learning rate from `scheduler` from now on."""
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"{self._name}: expected an LRScheduler, not {scheduler!r}")
        self._learning_rate = scheduler

    def state_dict(self) -> dict[str, Any]:
        """The state's own tensors, under Paddle's keys, which start with the parameters' names;
        and "master_weights" and "LR_Scheduler" if there are any."""
        state = self._state.export(self._parameter_list)
        if isinstance(self._learning_rate, LRScheduler):
            state["LR_Scheduler"] = self._learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Copies in what `state_dict` returned, here or in Paddle."""
        from naught._tracing.tracer import tracing

        state = dict(state_dict)
        schedule = state.pop("LR_Scheduler", None)
        state.pop("StructuredToParameterName@@", None)
        scheduler = self._learning_rate
        if isinstance(scheduler, LRScheduler) and schedule is None:
            raise ValueError(f"{self._name}: the state dict lacks LR_Scheduler")
        with tracing(None):
            groups = self._groups_of(self._parameter_list)
            slots = {each: self._slots(each, group) for each, group in groups.items()}
            self._state.restore(slots, state, self._name)
        if isinstance(scheduler, LRScheduler):
            scheduler.set_state_dict(schedule)

    load_state_dict = set_state_dict
