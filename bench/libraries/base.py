"""What the worker needs from a library, and the part that all the eager ones share."""

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cases import Case
from inputs import Input

SAMPLE_SIZE = 1021


@dataclass
class Job:
    statement: str
    scope: dict[str, Any]
    # From one call: the result, then each leaf's gradient, or after a step its new value.
    results: list[Any]


class Library(ABC):
    column: str
    version: str
    # The modules and functions that its cells may name.
    names: dict[str, Any]

    def __init__(self, device: str, folder: Path) -> None:
        self.device = device
        self.folder = folder
        self.tensor = functools.lru_cache(maxsize=5)(self.load)

    @abstractmethod
    def load(self, source: Input) -> Any: ...

    @abstractmethod
    def prepare(self, case: Case, expression: str) -> Job: ...

    def spellings(self, case: Case) -> tuple[str, ...]:
        return case.operator.spellings(self.column)

    def synchronize(self) -> None:
        """Waits for queued work; by default there is none."""
        return

    def every(self, stride: int, tensor: Any) -> np.ndarray:
        """Every `stride`-th element, on the host."""
        return np.asarray(tensor).reshape(-1)[::stride]

    def describe(self, tensor: Any) -> dict[str, Any]:
        """Shape, dtype and evenly spread elements as real and imaginary parts, for checking."""
        stride = math.prod(tensor.shape) // SAMPLE_SIZE | 1
        sample = self.every(stride, tensor).astype(np.complex128).view(np.float64)
        return {"shape": list(tensor.shape), "dtype": dtype_of(tensor), "sample": sample.tolist()}

    def vocabulary(self, case: Case) -> dict[str, Any]:
        helpers = {helper.__name__: helper for helper in case.operator.helpers}
        return {"inf": math.inf, **self.names, **helpers}

    def scope(self, case: Case) -> dict[str, Any]:
        tensors = {name: self.tensor(source) for name, source in case.inputs.items()}
        return self.vocabulary(case) | tensors

    def seed(self, result: Any) -> Any:
        """A dense gradient to start from, so that no library can fold it away."""
        return self.tensor(Input("seed", tuple(result.shape), dtype_of(result)))


class EagerLibrary(Library):
    """Records a graph as it computes, and leaves gradients on the leaves.

    Each timed call ends by dropping the gradients, so none is ever accumulated or zeroed.
    """

    drop_gradient = "{}.grad = None"

    @abstractmethod
    def leaf(self, tensor: Any) -> Any:
        """A copy that takes gradients."""

    @abstractmethod
    def optimizer(self, leaves: list[Any]) -> Any: ...

    def prepare(self, case: Case, expression: str) -> Job:
        scope = self.scope(case)
        scope |= {name: self.leaf(scope[name]) for name in case.leaves}
        result = eval(expression, scope)
        if case.mode == "forward":
            return Job(expression, scope, listed(result))

        leaves = [scope[name] for name in case.leaves]
        scope["g"] = self.seed(result)
        result.backward(scope["g"])
        lines = [f"({expression}).backward(g)"]
        if case.mode == "step":
            scope["optimizer"] = self.optimizer(leaves)
            scope["optimizer"].step()
            lines.append("optimizer.step()")
        results = [result, *(leaf if case.mode == "step" else leaf.grad for leaf in leaves)]
        results = [tensor.detach().clone() for tensor in results]
        reset = "\n".join(self.drop_gradient.format(name) for name in case.leaves)
        exec(reset, scope)
        return Job("\n".join([*lines, reset]), scope, results)


def listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).rpartition(".")[2]


def as_function(expression: str, parameters: list[str], names: dict[str, Any]) -> Any:
    return eval(f"lambda {', '.join(parameters)}: {expression}", dict(names))
