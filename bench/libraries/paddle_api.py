"""Paddle and naught, which share an interface."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from cases import LEARNING_RATE, Case
from inputs import Input
from libraries.base import EagerLibrary, Job, as_function, dtype_of


class Eager(EagerLibrary):
    column = "paddle"
    package = "naught"

    def __init__(self, device: str, folder: Path) -> None:
        super().__init__(device, folder)
        self.module = importlib.import_module(self.package)
        self.module.set_device(device)
        self.version = self.module.__version__
        self.names = {"paddle": self.module, "F": self.module.nn.functional}

    def load(self, source: Input) -> Any:
        return self.module.to_tensor(source.load(self.folder)).cast(source.dtype)

    def leaf(self, tensor: Any) -> Any:
        leaf = tensor.clone()
        leaf.stop_gradient = False
        return leaf

    def optimizer(self, leaves: list[Any]) -> Any:
        return self.module.optimizer.SGD(LEARNING_RATE, parameters=leaves)

    def synchronize(self) -> None:
        if self.device == "gpu":
            self.module.device.synchronize()

    def every(self, stride: int, tensor: Any) -> np.ndarray:
        sample = tensor.flatten()[::stride]
        return (sample.cast("float32") if dtype_of(tensor) == "bfloat16" else sample).numpy()


class Naught(Eager):
    def prepare(self, case: Case, expression: str) -> Job:
        if not case.traced:
            return super().prepare(case, expression)
        function = as_function(expression, list(case.inputs), self.vocabulary(case))
        self.names["traced"] = self.module.jit.to_static(function)
        # The first call records, and it is a replay that must be checked.
        call = f"traced({', '.join(case.inputs)})"
        super().prepare(case, call)
        return super().prepare(case, call)


class Paddle(Eager):
    package = "paddle"
    drop_gradient = "{}.clear_gradient(False)"
