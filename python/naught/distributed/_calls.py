"""What every function that communicates does first."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from naught import _C
from naught.distributed.groups import resolve

_Function = TypeVar("_Function", bound=Callable[..., Any])


def communicates(function: _Function) -> _Function:
    """Keeps a function out of graphs, and gives it a Group for its `group`. As in Paddle, a call
    by a rank outside the group does nothing but warn."""
    name = function.__name__
    position = function.__code__.co_varnames.index("group")

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) > position:
            group = resolve(name, args[position])
            args = *args[:position], group, *args[position + 1 :]
        else:
            group = kwargs["group"] = resolve(name, kwargs.get("group"))
        if not group.is_member():
            return warnings.warn(f"{name}: this rank is not in {group}", stacklevel=2)
        return function(*args, **kwargs)

    return cast(_Function, _C.traceable(f"distributed.{name}", call))
