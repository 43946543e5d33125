"""Rules that update parameters from their gradients."""

from naught.optimizer.optimizer import Optimizer
from naught.optimizer.sgd import SGD

__all__ = ["SGD", "Optimizer"]
