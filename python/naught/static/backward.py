"""Gradients and updates in a static program."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from naught._C import Tensor
from naught.autograd.gradients import Seeds, Tensors, grad
from naught.optimizer._state import State
from naught.static.program import (
    Program,
    current_tracer,
    default_main_program,
    default_startup_program,
)


def _variables(given: Iterable[Tensor | str] | None) -> list[Tensor]:
    block = default_main_program().global_block()
    return [block.var(each) if isinstance(each, str) else each for each in given or ()]


@contextmanager
def _training(caller: str) -> Iterator[None]:
    recorder = current_tracer(caller).recorder
    outer, recorder.trains = recorder.trains, True
    try:
        yield
    finally:
        recorder.trains = outer


def gradients(
    targets: Tensors,
    inputs: Tensors,
    target_gradients: Seeds = None,
    no_grad_set: Iterable[Tensor | str] | None = None,
) -> list[Tensor | None]:
    """Variables for the gradients of `targets`, which are differentiable in turn. An input that
    they do not depend on gets None."""
    current_tracer("static.gradients")
    barriers = _variables(no_grad_set)
    return grad(
        targets,
        inputs,
        target_gradients,
        create_graph=True,
        allow_unused=True,
        no_grad_vars=barriers,
    )


def append_backward(
    loss: Tensor,
    parameter_list: Iterable[Tensor | str] | None = None,
    no_grad_set: Iterable[Tensor | str] | None = None,
    callbacks: None = None,
) -> list[tuple[Tensor, Tensor]]:
    """Adds the backward pass of `loss`. Returns each trainable parameter that it depends on, with
    the variable for its gradient."""
    if callbacks is not None:
        raise NotImplementedError("append_backward: callbacks is not supported")
    with _training("append_backward"):
        every = default_main_program().all_parameters()
        chosen = every if parameter_list is None else _variables(parameter_list)
        parameters = [each for each in chosen if not each.stop_gradient]
        barriers = _variables(no_grad_set)
        found = grad(loss, parameters, retain_graph=True, allow_unused=True, no_grad_vars=barriers)
    return [(p, g) for p, g in zip(parameters, found, strict=True) if g is not None]


def append_update(
    loss: Tensor,
    startup_program: Program | None,
    parameters: Iterable[Tensor | str] | None,
    no_grad_set: Iterable[Tensor | str] | None,
    step: Callable[[list[Tensor]], None],
    state: State,
) -> list[tuple[Tensor, Tensor]]:
    """What `Optimizer.minimize` adds: the backward pass, and `step` on the parameters."""
    if not isinstance(startup_program, Program | None):
        raise TypeError("minimize: startup_program must be a Program")
    pairs = append_backward(loss, parameters, no_grad_set)
    with _training("minimize"):
        for parameter, gradient in pairs:
            parameter.grad = gradient
        step([parameter for parameter, _ in pairs])
        for parameter, _ in pairs:
            parameter.grad = None
    current_tracer("minimize").optimizer_states.append(state)
    (startup_program or default_startup_program()).initializers.append(
        (loss, lambda _: state.reset())
    )
    return pairs
