"""Layers, and the functions and parameters that they are made of."""

from naught.nn import functional, initializer, loss, utils
from naught.nn.activation import LogSoftmax, ReLU, Sigmoid, Softmax, Tanh
from naught.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from naught.nn.container import LayerList, Sequential
from naught.nn.layer import Layer
from naught.nn.linear import Linear
from naught.nn.loss import HingeEmbeddingLoss, KLDivLoss, L1Loss, MSELoss
from naught.nn.parameter import Parameter

__all__ = [
    "ClipGradByGlobalNorm",
    "ClipGradByNorm",
    "ClipGradByValue",
    "HingeEmbeddingLoss",
    "KLDivLoss",
    "L1Loss",
    "Layer",
    "LayerList",
    "Linear",
    "LogSoftmax",
    "MSELoss",
    "Parameter",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Tanh",
    "functional",
    "initializer",
    "loss",
    "utils",
]
