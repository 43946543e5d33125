"""Adds methods written in Python to the classes of the extension module."""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])


def method_of(cls: type) -> Callable[[_Function], _Function]:
    """A decorator that makes a function a method of `cls` too."""

    def add(function: _Function) -> _Function:
        setattr(cls, function.__name__, function)
        return function

    return add
