"""The two ways to run backward: into each leaf's `grad`, or into a result."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from naught import _C
from naught._C import Tensor

Tensors: TypeAlias = Tensor | Iterable[Tensor]
Seeds: TypeAlias = Tensor | Iterable[Tensor | None] | None


def _as_list(values: Any, argument: str, allowed: Any = Tensor) -> list[Any]:
    is_many = isinstance(values, Iterable) and not isinstance(values, Tensor)
    listed = list(values) if is_many else [values]
    for value in listed:
        if not isinstance(value, allowed):
            raise TypeError(f"{argument} must hold tensors, not {type(value).__name__}")
    return listed


def _as_seeds(seeds: Seeds, argument: str) -> list[Tensor | None]:
    return [] if seeds is None else _as_list(seeds, argument, Tensor | None)


def backward(tensors: Tensors, grad_tensors: Seeds = None, retain_graph: bool = False) -> None:
    """Adds the gradients of `tensors` to every leaf behind them. Missing seeds are ones."""
    _C.backward(
        _as_list(tensors, "backward: tensors"),
        _as_seeds(grad_tensors, "backward: grad_tensors"),
        retain_graph,
    )


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Tensors | None = None,
) -> list[Tensor | None]:
    """The gradient of `outputs` for each of `inputs`. No tensor's `grad` changes.

    `create_graph` makes the results differentiable, and is the default of `retain_graph`. With
    `allow_unused`, an input that the outputs do not depend on gets None. No gradient flows through
    `no_grad_vars`.
    """
    if not only_inputs:
        raise NotImplementedError("grad: only_inputs=False is not supported; call backward")
    return _C.grad(
        _as_list(outputs, "grad: outputs"),
        _as_list(inputs, "grad: inputs"),
        _as_seeds(grad_outputs, "grad: grad_outputs"),
        retain_graph,
        create_graph,
        allow_unused,
        [] if no_grad_vars is None else _as_list(no_grad_vars, "grad: no_grad_vars"),
    )
