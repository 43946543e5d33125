"""Automatic differentiation."""

from naught._C import is_grad_enabled
from naught.autograd.derivatives import Hessian, Jacobian, hessian, jacobian
from naught.autograd.grad_mode import enable_grad, no_grad, set_grad_enabled
from naught.autograd.gradients import backward, grad
from naught.autograd.py_layer import PyLayer, PyLayerContext

__all__ = [
    "Hessian",
    "Jacobian",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "hessian",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
    "set_grad_enabled",
]
