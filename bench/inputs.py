"""The numbers that every library is given.

The driver writes one block of each pattern to a folder, and a worker repeats the block to fill a
shape. All languages and NumPy versions then see the same bits, and large inputs are quick to make.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# A prime, so that rows differ, and too long for a branch predictor to learn.
BLOCK_SIZE = 1_000_003

PATTERNS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "normal": lambda random, count: random.normal(size=count),
    "uniform": lambda random, count: random.uniform(-3, 3, count),
    "weight": lambda random, count: random.normal(0, 0.1, count),
    "probability": lambda random, count: random.uniform(0.01, 0.99, count),
    "bit": lambda random, count: random.integers(0, 2, count),
    "sign": lambda random, count: random.choice([-1, 1], count),
    "class": lambda random, count: random.integers(0, 32, count),
    "special": lambda random, count: random.choice([1.5, -2, 0, np.nan, np.inf, -np.inf], count),
    # The product of 8,192 of these stays near 1, far from denormals and from infinity.
    "factor": lambda random, count: np.exp(random.uniform(-0.01, 0.01, count)),
    # The gradient that a backward pass starts from.
    "seed": lambda random, count: random.uniform(0.5, 1.5, count),
}


def write_patterns(folder: Path) -> None:
    for index, (name, draw) in enumerate(PATTERNS.items()):
        draw(np.random.default_rng(index), BLOCK_SIZE).astype(np.float32).tofile(folder / name)


@dataclass(frozen=True)
class Input:
    pattern: str
    shape: tuple[int, ...]
    dtype: str = "float32"
    # Makes the pattern's values into what the operator needs, such as sorted indices.
    prepare: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def nbytes(self) -> int:
        return count_bytes(self.shape, self.dtype)

    def load(self, folder: Path) -> np.ndarray:
        """The values; in float32 for bfloat16, which NumPy lacks."""
        block = np.fromfile(folder / self.pattern, np.float32)[: math.prod(self.shape)]
        dtype = "float32" if self.dtype == "bfloat16" else self.dtype
        if self.prepare:
            return np.ascontiguousarray(self.prepare(np.resize(block, self.shape)), dtype)
        return np.resize(block.astype(dtype), self.shape)


def count_bytes(shape: tuple[int, ...], dtype: str) -> int:
    return math.prod(shape) * (2 if dtype == "bfloat16" else np.dtype(dtype).itemsize)
