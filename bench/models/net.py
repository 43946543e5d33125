"""What a model needs from a library, so that each model is written once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Tensor = Any
LEARNING_RATE = 1e-3


@dataclass(frozen=True)
class Model:
    # Takes a Net and the batch. Gives the loss, or the logits if the model is not trained.
    forward: Callable[..., Tensor]
    batch: Callable[[np.random.Generator], tuple[np.ndarray, ...]]
    # The least that the fastest peer's time over naught's should be.
    goal: float
    trains: bool = True
    # Whether the batch's arrays of rank 4 are images, which a library may keep channels last.
    sees_images: bool = False


class Net(ABC):
    """Layers as methods, each of them the library's own operator where it has one.

    A layer takes the next weights in line. The first pass makes them, alike in every library.
    Subclasses also have `xp`, the namespace of arrays, and `F`, that of activations.
    """

    # The ways that it can keep images, of which the fastest counts.
    layouts: tuple[str, ...] = ("NCHW",)

    def __init__(self, model: Model, layout: str) -> None:
        self.model, self.layout = model, layout
        self.random = np.random.default_rng(0)
        self.batch = [self.tensor(array) for array in model.batch(self.random)]
        self.weights: list[Tensor] = []
        self.statistics: list[Tensor] = []

    @classmethod
    @abstractmethod
    def load(cls) -> None:
        """Does the imports and the set-up that no model should be charged for."""

    @abstractmethod
    def tensor(self, array: np.ndarray) -> Tensor: ...

    @abstractmethod
    def parameter(self, array: np.ndarray) -> Tensor: ...

    @abstractmethod
    def prepare(self) -> Callable[[], Tensor]:
        """A function that takes one step with Adam, or infers once."""

    def forward(self, *batch: Tensor) -> Tensor:
        self.unused_weights = iter(self.weights.copy())
        self.unused_statistics = iter(self.statistics.copy())
        result = self.model.forward(self, *batch)
        # A traced call may leave no change behind in Python.
        del self.unused_weights, self.unused_statistics
        return result

    def weight(self, *shape: int, fan_in: int, arrange: Callable = np.asarray) -> Tensor:
        if (weight := next(self.unused_weights, None)) is None:
            values = self.random.random(shape, np.float32)
            values -= 0.5
            values *= math.sqrt(12 / fan_in)
            self.weights.append(weight := self.parameter(arrange(values)))
        return weight

    def vector(self, size: int, start: float) -> Tensor:
        if (weight := next(self.unused_weights, None)) is None:
            self.weights.append(weight := self.parameter(np.full(size, start, np.float32)))
        return weight

    def statistic(self, size: int, start: float) -> Tensor:
        if (statistic := next(self.unused_statistics, None)) is None:
            self.statistics.append(statistic := self.tensor(np.full(size, start, np.float32)))
        return statistic

    def affine(self, size: int) -> tuple[Tensor, Tensor]:
        return self.vector(size, 1), self.vector(size, 0)

    def mean_and_variance(self, size: int) -> tuple[Tensor, Tensor]:
        return self.statistic(size, 0), self.statistic(size, 1)

    def channels_first(self, images: Tensor) -> Tensor:
        return images

    def route(self, rows: Tensor, choice: Tensor, expert: Callable, count: int) -> Tensor:
        """Each row through the expert of its choice."""
        answers = self.xp.concat([expert(rows[choice == index]) for index in range(count)])
        return answers[choice.argsort(stable=True).argsort()]
