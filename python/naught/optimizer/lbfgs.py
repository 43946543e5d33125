"""The limited-memory BFGS method."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

from naught import _C, _ops
from naught._C import Tensor
from naught.autograd.grad_mode import enable_grad, no_grad
from naught.nn.utils import parameters_to_vector, vector_to_parameters
from naught.optimizer._checks import as_choice, as_count, as_number
from naught.optimizer._line_search import Point, strong_wolfe
from naught.optimizer.optimizer import Optimizer, Parameters

# A pair of changes with less curvature than this would spoil the estimate of the Hessian.
_LEAST_CURVATURE = 1e-10


class _Unwatched:
    """A static closure is traced again when its optimizer changes, but does not look in here."""

    __slots__ = ("state",)

    def __init__(self) -> None:
        self.state: dict[str, Any] = {}


class LBFGS(Optimizer):
    """A quasi-Newton method for full batches, over all the parameters as one vector.

    A step takes up to `max_iter` iterations and about `max_eval` evaluations. It ends sooner if no
    element of the gradient is above `tolerance_grad`, or the loss or the parameters change by less
    than `tolerance_change`. `line_search_fn` is None or "strong_wolfe". Python steers it by the
    values that it sees, so make the closure a static function, and not the step.
    """

    def __init__(
        self,
        learning_rate: float = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Parameters | None = None,
        weight_decay: None = None,
        grad_clip: None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        for option in ("weight_decay", "grad_clip"):
            if any(group[option] for group in self._param_groups):
                raise NotImplementedError(f"LBFGS: {option} is not supported")
        self.max_iter = as_count(self, "max_iter", max_iter)
        self.max_eval = as_count(
            self, "max_eval", max_iter * 5 // 4 if max_eval is None else max_eval
        )
        self.tolerance_grad = as_number(self, "tolerance_grad", tolerance_grad)
        self.tolerance_change = as_number(self, "tolerance_change", tolerance_change)
        self.history_size = as_count(self, "history_size", history_size)
        self.line_search_fn = as_choice(
            self, "line_search_fn", line_search_fn, None, "strong_wolfe"
        )
        self._memory = _Unwatched()

    @property
    def state(self) -> dict[str, Any]:
        """The history and the counts."""
        return self._memory.state

    @no_grad()
    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        """`closure` clears the gradients, computes the loss, calls its backward, and returns it.
        The result is the first such loss."""
        state = self.state
        for key in ("func_evals", "n_iter"):
            state.setdefault(key, 0)
        last_evaluation = state["func_evals"] + self.max_eval
        first_loss, gradient = self._evaluate(closure)
        loss = float(first_loss)
        for iteration in range(1, self.max_iter + 1):
            if _largest(gradient) <= self.tolerance_grad:
                break
            direction = self._direction(gradient)
            distance = self.get_lr()
            if state["n_iter"] == 0:
                distance *= min(1, 1 / float(gradient.abs().sum()))
            state["n_iter"] += 1
            state.update(d=direction, alpha=distance, prev_flat_grad=gradient, prev_loss=loss)
            start = Point(0, loss, float(_ops.dot(gradient, direction)), gradient)
            if start.slope > -self.tolerance_change:
                break

            origin, speed = parameters_to_vector(self._parameter_list), _largest(direction)
            probe = partial(self._probe, closure, origin, direction)
            if self.line_search_fn is not None:
                distance, loss, _, gradient = strong_wolfe(probe, start, distance, speed)
            elif iteration < self.max_iter:
                _, loss, _, gradient = probe(distance)
            vector_to_parameters(origin + distance * direction, self._parameter_list)
            state["alpha"] = distance
            change = min(distance * speed, abs(loss - start.loss))
            if change <= self.tolerance_change or state["func_evals"] >= last_evaluation:
                break
        return first_loss

    def _evaluate(self, closure: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
        with enable_grad():
            loss = closure()
        self.state["func_evals"] += 1
        return loss, parameters_to_vector(map(_dense_gradient, self._parameter_list)).detach()

    def _probe(
        self, closure: Callable[[], Tensor], origin: Tensor, direction: Tensor, distance: float
    ) -> Point:
        vector_to_parameters(origin + distance * direction, self._parameter_list)
        loss, gradient = self._evaluate(closure)
        return Point(distance, float(loss), float(_ops.dot(gradient, direction)), gradient)

    def _direction(self, gradient: Tensor) -> Tensor:
        """Learns from the last move, and applies the estimate of the inverse Hessian."""
        state = self.state
        if state["n_iter"] == 0:
            state.update(
                old_sk=[],
                old_yk=[],
                ro=[],
                H_diag=_ops.ones([], gradient.dtype, device=gradient.place),
            )
            return -gradient
        moves, changes, inverses = state["old_sk"], state["old_yk"], state["ro"]
        move, change = state["d"] * state["alpha"], gradient - state["prev_flat_grad"]
        if (curvature := _ops.dot(move, change)) > _LEAST_CURVATURE:
            for history, newest in ((moves, move), (changes, change), (inverses, 1 / curvature)):
                history[:] = [*history, newest][-self.history_size :]
            state["H_diag"] = curvature / _ops.dot(change, change)

        direction, weights = -gradient, []
        pairs = list(zip(moves, changes, inverses, strict=True))
        for move, change, inverse in reversed(pairs):
            weights.append(_ops.dot(move, direction) * inverse)
            direction.subtract_(weights[-1] * change)
        direction.multiply_(state["H_diag"])
        for move, change, inverse in pairs:
            direction.add_((weights.pop() - _ops.dot(change, direction) * inverse) * move)
        return direction

    def minimize(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("LBFGS: minimize is not supported; call step with a closure")

    def state_dict(self) -> dict[str, Any]:
        """{"state": the history and the counts}, with Paddle's keys."""
        return {"state": _copied(self.state)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores what `state_dict` returned."""
        if "state" not in state_dict:
            raise ValueError("LBFGS: the state dict lacks state")
        self._memory.state = _copied(state_dict["state"])

    load_state_dict = set_state_dict


def _largest(x: Tensor) -> float:
    return float(_ops.max(x.abs(), initial=0))


def _dense_gradient(parameter: Tensor) -> Tensor:
    if (gradient := parameter.grad) is None or parameter.stop_gradient:
        return _ops.zeros_like(parameter)
    return gradient.to_dense() if isinstance(gradient, _C.SelectedRows) else gradient


def _copied(value: Any) -> Any:
    """With new containers, and tensors for arrays. No step writes to a tensor of the state."""
    if isinstance(value, Mapping):
        return {key: _copied(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_copied, value))
    is_array = hasattr(value, "__array__") and not isinstance(value, Tensor)
    return _C.to_tensor(value) if is_array else value
