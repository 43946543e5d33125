"""Checks of the numbers that optimizers and schedules are given."""

from math import inf
from typing import Any


def as_number(owner: object, argument: str, value: Any, below: float = inf) -> float:
    """A float in [0, below)."""
    caller = type(owner).__name__
    if isinstance(value, bool) or not hasattr(value, "__float__"):
        raise TypeError(f"{caller}: {argument} must be a number, not {type(value).__name__}")
    if not 0 <= float(value) < below:
        limit = "finite" if below == inf else f"below {below}"
        raise ValueError(f"{caller}: {argument} must be at least 0 and {limit}, not {value}")
    return float(value)


def as_count(owner: object, argument: str, value: Any) -> int:
    """An int above 0."""
    caller = type(owner).__name__
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{caller}: {argument} must be an integer, not {type(value).__name__}")
    if value < 1:
        raise ValueError(f"{caller}: {argument} must be at least 1, not {value}")
    return int(value)


def as_choice(owner: object, argument: str, value: Any, *choices: Any) -> Any:
    if value not in choices:
        raise ValueError(
            f"{type(owner).__name__}: {argument} must be one of {choices}, not {value!r}"
        )
    return value
