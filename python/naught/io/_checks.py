"""Checks of arguments. Each takes the object that is being made, to name it."""

from operator import index
from typing import Any


def integer(owner: object, name: str, value: Any, lowest: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{type(owner).__name__}: {name} must be an integer, not {value!r}")
    if value < lowest:
        raise ValueError(f"{type(owner).__name__}: {name} must be at least {lowest}, not {value}")
    return index(value)


def flag(owner: object, name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{type(owner).__name__}: {name} must be a bool, not {value!r}")
    return value
