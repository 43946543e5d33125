"""A case is an operator at one size, in one mode: forward, backward (with its forward) or step."""

import importlib
import math
import pkgutil
import re
from dataclasses import dataclass
from typing import Any

import compositions
import families
from inputs import Input, count_bytes
from operators import FIRST, OTHER, Operator

SHAPES = {
    "empty": (0, 8),
    "64": (8, 8),
    "262k": (512, 512),
    "odd": (10007, 37),
    "1M": (1024, 1024),
    "4M": (2048, 2048),
    "16M": (4096, 4096),
    "64M": (8192, 8192),
}
# What "large" means on each device.
LARGE = {"cpu": "16M", "gpu": "64M"}
LEARNING_RATE = 0.1

# These are timed beside the compilers, and beside the peers with their allocator tuned.
MAIN_FAMILIES = {"first": FIRST, "other": OTHER, "graphs": compositions.OPERATORS}
FAMILIES = [*MAIN_FAMILIES, *(module.name for module in pkgutil.iter_modules(families.__path__))]


@dataclass(frozen=True)
class Case:
    family: str
    operator: Operator
    size: str
    mode: str

    @property
    def name(self) -> str:
        prefix = "" if self.family in ("first", "other") else f"{self.family}/"
        return f"{prefix}{self.operator.name} {self.size} {self.mode}"

    @property
    def headline(self) -> bool:
        return self.family == "first"

    @property
    def traced(self) -> bool:
        return self.family == "graphs"

    @property
    def has_reference(self) -> bool:
        """Whether NumPy can say what the results should be."""
        has_formulas = self.mode == "forward" or isinstance(self.operator.gradients, dict)
        return bool(self.operator.numpy) and has_formulas

    @property
    def inputs(self) -> dict[str, Input]:
        return self.operator.inputs(SHAPES[self.size])

    @property
    def bfloat16(self) -> bool:
        return any(source.dtype == "bfloat16" for source in self.inputs.values())

    @property
    def leaves(self) -> list[str]:
        """The inputs that take gradients."""
        return [] if self.mode == "forward" else list(self.operator.gradients)

    def too_slow_for(self, library: str) -> bool:
        limit = self.operator.quadratic_from.get(library, math.inf)
        return self.mode != "forward" and SHAPES[self.size][1] >= limit

    def request(self, command: str) -> str:
        """The line that a worker is sent. Each input is a pattern, a dtype, a rank and sizes."""
        words = [command, self.name]
        for source in self.inputs.values():
            words += [source.pattern, source.dtype, *map(str, (len(source.shape), *source.shape))]
        return " ".join(words)

    def traffic(self, result: dict[str, Any]) -> int:
        """The bytes that must be read and written, given the result's shape and dtype.

        Backward reads the seed and the inputs that its formulas name, and writes the gradients.
        """
        sizes = {name: source.nbytes for name, source in self.inputs.items()}
        result_bytes = count_bytes(result["shape"], result["dtype"])
        forward = sum(sizes.values()) + result_bytes
        if self.mode == "forward":
            return forward
        named = set(re.findall(r"\w+", " ".join(self.operator.gradients.values())))
        return forward + result_bytes + sum(sizes[n] for n in [*named & set(sizes), *self.leaves])


def cases_of(family: str, device: str) -> list[Case]:
    """Size by size, so that neighbours share their inputs."""
    operators = MAIN_FAMILIES.get(family) or importlib.import_module(f"families.{family}").OPERATORS
    cases = [
        Case(family, operator, LARGE[device] if size == "large" else size, mode)
        for operator in operators
        for size in operator.sizes
        for mode in operator.modes
        if mode == "forward" or operator.gradients
    ]
    return sorted(cases, key=lambda case: list(SHAPES).index(case.size))


def case_named(name: str, device: str) -> Case:
    family = name.rpartition("/")[0]
    searched = [family] if family else ["first", "other"]
    return next(case for one in searched for case in cases_of(one, device) if case.name == name)
