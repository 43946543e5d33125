"""Schedules of the learning rate. Give one to an optimizer, and call its `step` yourself."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from naught._C import traceable
from naught.optimizer._checks import as_choice, as_count, as_number

# A graph reads such an attribute on each run.
_attribute = traceable("attribute", getattr)
# It repeats such a call after each run,
_advances = partial(traceable, "effect")
# and cannot hold any other change of the rate.
_assign = traceable("a scheduler's own step", setattr)


class LRScheduler:
    """The base class. A subclass defines `get_lr`, and sets what that needs before it calls this
    constructor, which takes the step after `last_epoch`. `verbose` prints each new rate."""

    def __init__(
        self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.base_lr = self.last_lr = as_number(self, "learning_rate", learning_rate)
        self.last_epoch = last_epoch
        self.verbose = verbose
        self.step()

    @property
    def last_lr(self) -> float:
        """The current rate."""
        rate: float = _attribute(self, "_last_lr")
        return rate

    @last_lr.setter
    def last_lr(self, rate: float) -> None:
        _assign(self, "_last_lr", rate)

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """Computes the rate for `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr")

    @_advances
    def step(self, epoch: int | None = None) -> None:
        """Moves to the next epoch, or to `epoch`. An epoch may as well be a batch."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set_rate(self.get_lr())

    def _set_rate(self, rate: float) -> None:
        self.last_lr = float(rate)
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {rate}.")

    def state_keys(self) -> None:
        """Sets `keys` to the names of the attributes that `state_dict` holds."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """Where the schedule stands."""
        self.state_keys()
        return {key: getattr(self, key) for key in self.keys if hasattr(self, key)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores what `state_dict` returned."""
        self.state_keys()
        if missing := [key for key in self.keys if key not in state_dict]:
            raise RuntimeError(f"{type(self).__name__}: the state dict lacks {', '.join(missing)}")
        for key in self.keys:
            setattr(self, key, state_dict[key])

    set_dict = set_state_dict


def _as_function(owner: object, argument: str, value: Any) -> Callable[[float], float]:
    if not callable(value):
        raise TypeError(f"{type(owner).__name__}: {argument} must be callable, not {value!r}")
    return value  # type: ignore[no-any-return]


def _as_ascending(owner: object, argument: str, values: Sequence[int]) -> list[int]:
    if any(a >= b for a, b in pairwise(values)):
        raise ValueError(f"{type(owner).__name__}: {argument} must ascend, but are {values}")
    return list(values)


def _linear(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


class _Decay(LRScheduler):
    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.gamma = as_number(self, "gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)


class ExponentialDecay(_Decay):
    """learning_rate * gamma^epoch."""

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class NaturalExpDecay(_Decay):
    """learning_rate * exp(-gamma * epoch)."""

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(_Decay):
    """learning_rate / (1 + gamma * epoch)."""

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class StepDecay(_Decay):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self,
        learning_rate: float,
        step_size: int,
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.step_size = as_count(self, "step_size", step_size)
        super().__init__(learning_rate, as_number(self, "gamma", gamma, 1), last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class MultiStepDecay(_Decay):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.milestones = _as_ascending(self, "milestones", milestones)
        super().__init__(learning_rate, as_number(self, "gamma", gamma, 1), last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect_right(self.milestones, self.last_epoch)


class PiecewiseDecay(LRScheduler):
    """values[i] before the epoch boundaries[i], and the last value from then on."""

    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if not 0 < len(boundaries) < len(values):
            raise ValueError(
                "PiecewiseDecay: there must be boundaries, and more values than those, "
                f"but there are {len(boundaries)} and {len(values)}"
            )
        self.boundaries, self.values = boundaries, values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        ahead = (k for k, boundary in enumerate(self.boundaries) if self.last_epoch < boundary)
        return self.values[next(ahead, -1)]


class PolynomialDecay(LRScheduler):
    """Falls to `end_lr` as (1 - epoch / decay_steps)^power. If `cycle`, the divisor then grows by
    `decay_steps` each time that it is reached."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.decay_steps = as_count(self, "decay_steps", decay_steps)
        self.end_lr = as_number(self, "end_lr", end_lr)
        self.power = as_number(self, "power", power)
        self.cycle = cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles = max(math.ceil(self.last_epoch / self.decay_steps), 1) if self.cycle else 1
        left = max(1 - self.last_epoch / (self.decay_steps * cycles), 0)
        return _linear(self.end_lr, self.base_lr, left**self.power)


class LinearLR(LRScheduler):
    """The rate's factor goes from `start_factor` to `end_factor` in `total_steps`, and stays."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(
                "LinearLR: start_factor must be in (0, 1] and end_factor in [0, 1], "
                f"not {start_factor} and {end_factor}"
            )
        self.total_steps = as_count(self, "total_steps", total_steps)
        self.start_factor, self.end_factor = start_factor, end_factor
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        progress = min(self.last_epoch / self.total_steps, 1)
        return self.base_lr * _linear(self.start_factor, self.end_factor, progress)


class NoamDecay(LRScheduler):
    """Rises linearly for `warmup_steps`, and then falls as 1 / sqrt(d_model * epoch)."""

    def __init__(
        self,
        d_model: int,
        warmup_steps: int,
        learning_rate: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if not (d_model > 0 and warmup_steps > 0):
            raise ValueError(
                f"NoamDecay: d_model and warmup_steps must be positive, not {d_model} and "
                f"{warmup_steps}"
            )
        self.d_model, self.warmup_steps = d_model, warmup_steps
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        epoch, warmup = self.last_epoch, self.warmup_steps
        return self.base_lr * min(epoch / warmup, 1) / math.sqrt(self.d_model * max(epoch, warmup))


class LinearWarmup(LRScheduler):
    """Goes from `start_lr` toward `end_lr` in `warmup_steps`. Then `learning_rate` takes over: a
    number, or another schedule from its epoch 0."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.learning_rate = as_rate(self, learning_rate)
        self.warmup_steps = as_count(self, "warmup_steps", warmup_steps)
        self.start_lr = as_number(self, "start_lr", start_lr)
        self.end_lr = as_number(self, "end_lr", end_lr)
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return _linear(self.start_lr, self.end_lr, self.last_epoch / self.warmup_steps)
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate.last_lr

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if isinstance(self.learning_rate, LRScheduler):
            state["LinearWarmup_LR"] = self.learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if isinstance(self.learning_rate, LRScheduler):
            self.learning_rate.set_state_dict(state_dict.get("LinearWarmup_LR", {}))
        super().set_state_dict(state_dict)


def as_rate(owner: object, rate: float | LRScheduler) -> float | LRScheduler:
    return rate if isinstance(rate, LRScheduler) else as_number(owner, "learning_rate", rate)


class LambdaDecay(LRScheduler):
    """learning_rate * lr_lambda(epoch)."""

    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.lr_lambda = _as_function(self, "lr_lambda", lr_lambda)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(LambdaDecay):
    """Multiplies the rate by lr_lambda(epoch) at each epoch from 1."""

    # An epoch, and the product up to it.
    _known = 0, 1.0

    def get_lr(self) -> float:
        epoch, product = self._known if self._known[0] <= self.last_epoch else (0, 1.0)
        product *= math.prod(map(self.lr_lambda, range(epoch + 1, self.last_epoch + 1)))
        self._known = self.last_epoch, product
        return self.base_lr * product


class CosineAnnealingDecay(LRScheduler):
    """Follows a cosine down to `eta_min` in `T_max` epochs, and up again in as many."""

    def __init__(
        self,
        learning_rate: float,
        T_max: int,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.T_max = as_count(self, "T_max", T_max)
        self.eta_min = as_number(self, "eta_min", eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Follows a cosine down to `eta_min` in `T_0` epochs, and starts over, each time for `T_mult`
    times as long. `step` also takes fractions of epochs."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.T_0 = as_count(self, "T_0", T_0)
        self.T_mult = as_count(self, "T_mult", T_mult)
        self.eta_min = as_number(self, "eta_min", eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def _rate_at(self, epoch: float) -> float:
        period = self.T_0
        while epoch >= period and self.T_mult > 1:
            epoch, period = epoch - period, period * self.T_mult
        return _cosine(self.base_lr, self.eta_min, epoch % period / period)

    def get_lr(self) -> float:
        return self._rate_at(self.last_epoch)

    @_advances
    def step(self, epoch: float | None = None) -> None:
        epoch = self.last_epoch + 1 if epoch is None else as_number(self, "epoch", epoch)
        self.last_epoch = math.floor(epoch)
        self._set_rate(self._rate_at(epoch))


class OneCycleLR(LRScheduler):
    """Rises from max_learning_rate / divide_factor to `max_learning_rate` in `phase_pct` of
    `total_steps`, and falls to `end_learning_rate` in the rest. With `three_phase` it first falls
    back to its start as fast as it rose."""

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        peak = as_number(self, "max_learning_rate", max_learning_rate)
        end = as_number(self, "end_learning_rate", end_learning_rate)
        self.total_steps = as_count(self, "total_steps", total_steps)
        if not divide_factor > 0:
            raise ValueError(f"OneCycleLR: divide_factor must be positive, not {divide_factor}")
        below = 0.5 if three_phase else math.nextafter(1, 2)
        rise = as_number(self, "phase_pct", phase_pct, below) * total_steps - 1
        start = peak / divide_factor
        # The epochs at which the phases meet, and the rates there.
        self._corners = [(0.0, start), (rise, peak), (total_steps - 1, end)]
        if three_phase:
            self._corners.insert(2, (2 * rise, start))
        as_choice(self, "anneal_strategy", anneal_strategy, "cos", "linear")
        self.anneal_func = _cosine if anneal_strategy == "cos" else _linear
        super().__init__(start, last_epoch, verbose)

    def get_lr(self) -> float:
        epoch = self.last_epoch
        if epoch > self.total_steps:
            raise ValueError(f"OneCycleLR: step {epoch} is past total_steps, {self.total_steps}")
        phases = list(pairwise(self._corners))
        (first, start), (last, end) = next((p for p in phases if epoch <= p[1][0]), phases[-1])
        return self.anneal_func(start, end, (epoch - first) / (last - first) if last > first else 1)


class CyclicLR(LRScheduler):
    """Rises to `max_learning_rate` and falls back, over and over. The height stays ("triangular"),
    halves with each cycle ("triangular2"), or shrinks as exp_gamma^epoch ("exp_range"); or it is
    scaled by `scale_fn` of the "cycle", from 1, or of the "iterations", as `scale_mode` says."""

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.max_lr = as_number(self, "max_learning_rate", max_learning_rate)
        self._up = as_count(self, "step_size_up", step_size_up)
        down = step_size_up if step_size_down is None else step_size_down
        self._down = as_count(self, "step_size_down", down)
        self.gamma = as_number(self, "exp_gamma", exp_gamma)
        self.scale_mode = as_choice(self, "scale_mode", scale_mode, "cycle", "iterations")
        self.scale_fn = None if scale_fn is None else _as_function(self, "scale_fn", scale_fn)
        if scale_fn is None:
            as_choice(self, "mode", mode, "triangular", "triangular2", "exp_range")
        self.mode = mode
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles, within = divmod(self.last_epoch, self._up + self._down)
        height = min(within / self._up, 1 - (within - self._up) / self._down)
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.gamma**self.last_epoch
        return _linear(self.base_lr, self.max_lr, height)


class ReduceOnPlateau(LRScheduler):
    """Multiplies the rate by `factor` when a metric has not improved by `threshold` for more than
    `patience` epochs, and then ignores `cooldown` epochs. The rate stays above `min_lr`, and is not
    changed by less than `epsilon`."""

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
        verbose: bool = False,
    ) -> None:
        self.base_lr = self.last_lr = as_number(self, "learning_rate", learning_rate)
        self.mode = as_choice(self, "mode", mode.lower(), "min", "max")
        self.factor = as_number(self, "factor", factor, 1)
        self.threshold_mode = as_choice(
            self, "threshold_mode", threshold_mode.lower(), "rel", "abs"
        )
        self.patience, self.threshold, self.cooldown = patience, threshold, cooldown
        self.min_lr, self.epsilon, self.verbose = min_lr, epsilon, verbose
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None

    def get_lr(self) -> float:
        return self.last_lr

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    @_advances
    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Takes an epoch's metric: a number, or a tensor or an array of one element."""
        if not hasattr(metrics, "__float__"):
            raise TypeError(f"ReduceOnPlateau: metrics must be a number, not {metrics!r}")
        metric = float(metrics.item() if hasattr(metrics, "item") else metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
            return
        if self.best is None or self._improves(metric, self.best):
            self.best, self.num_bad_epochs = metric, 0
        else:
            self.num_bad_epochs += 1
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            rate = max(self.last_lr * self.factor, self.min_lr)
            if self.last_lr - rate > self.epsilon:
                self._set_rate(rate)

    def _improves(self, metric: float, best: float) -> bool:
        margin = self.threshold * (best if self.threshold_mode == "rel" else 1)
        return metric < best - margin if self.mode == "min" else metric > best + margin
