"""Rules that update parameters from their gradients."""

from naught.optimizer import lr
from naught.optimizer.adam import Adam, Adamax, AdamW, Lamb, NAdam, RAdam
from naught.optimizer.descent import ASGD, Adadelta, Adagrad, Momentum, RMSProp, Rprop
from naught.optimizer.lbfgs import LBFGS
from naught.optimizer.optimizer import Optimizer
from naught.optimizer.sgd import SGD

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Rprop",
    "lr",
]
