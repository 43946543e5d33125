"""Notes the Python state that a function can read, so that a change to it brings a new trace."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from naught import _C
from naught._C import Tensor
from naught._tracing.tracer import PACKAGE
from naught.nn.layer import Layer
from naught.optimizer import Optimizer

# A dict, a list or a cell; a key, or None for the length or the contents; and what was there.
Entry = tuple[Any, Any, Any]

# Longer lists and dicts are data, of which only the length is watched.
_LONGEST = 1024
_LIBRARIES = (PACKAGE, *(f"{prefix}/lib" for prefix in {sys.prefix, sys.base_prefix}))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class Snapshot:
    """What can be reached from some objects: all the attributes of layers and optimizers; the
    globals and closures of the user's functions; lists and dicts; and those attributes of other
    objects that the functions name."""

    def __init__(self, roots: Collection[Any]) -> None:
        # Those of layers and optimizers, and the rest.
        self._own: list[Entry] = []
        self._other: list[Entry] = []
        self._names: set[str] = set()
        self._seen: set[int] = set()
        self._queue = [(root, self._other) for root in roots]
        # The attributes of other objects, and which of them have been followed.
        self._objects: list[tuple[dict[str, Any], set[str]]] = []
        while self._queue:
            self._visit(*self._queue.pop())
            for attributes, followed in () if self._queue else self._objects:
                names = (self._names & attributes.keys()) - followed
                followed |= names
                self._add(attributes, names, self._other)

    def _add(self, container: Any, keys: Any, entries: list[Entry]) -> None:
        for key in keys:
            if key is not None:
                entries.append((container, key, container[key]))
                self._queue.append((container[key], entries))

    def _visit(self, value: Any, entries: list[Entry]) -> None:
        if id(value) in self._seen or isinstance(value, Tensor | int | float | str):
            return
        self._seen.add(id(value))
        match value:
            case dict() | list():
                entries.append((value, None, len(value)))
                if len(value) <= _LONGEST:
                    self._add(
                        value, value if isinstance(value, dict) else range(len(value)), entries
                    )
            case tuple() if len(value) <= _LONGEST:
                self._queue += ((item, entries) for item in value)
            case FunctionType():
                self._visit_function(value)
            case MethodType():
                self._follow(value.__func__, value.__self__)
            case partial():
                self._follow(value.func, *value.args, *value.keywords.values())
            case type():
                self._objects += ((dict(vars(base)), set()) for base in value.__mro__)
            case Layer() | Optimizer():
                self._names.add("forward")
                self._queue += [(vars(value), self._own), (type(value), self._other)]
            case _ if hasattr(type(value), "dygraph_function"):
                self._follow(value.dygraph_function)
            case ModuleType() if str(getattr(value, "__file__", PACKAGE)).startswith(_LIBRARIES):
                pass
            case _ if hasattr(value, "__dict__"):
                self._names.add("__call__")
                self._objects.append((vars(value), set()))
                self._follow(type(value))

    def _follow(self, *values: Any) -> None:
        self._queue += ((value, self._other) for value in values)

    def _visit_function(self, function: FunctionType) -> None:
        self._follow(getattr(function, "__wrapped__", None))
        if function.__code__.co_filename.startswith(_LIBRARIES):
            return
        names = set(_names_in(function.__code__))
        self._names |= names
        self._add(function.__globals__, names & function.__globals__.keys(), self._other)
        self._follow(*(function.__defaults__ or ()))
        for cell in function.__closure__ or ():
            if _is_filled(cell):
                self._other.append((cell, None, cell.cell_contents))
                self._follow(cell.cell_contents)

    def has_layer_changed(self) -> bool:
        """Whether a layer or an optimizer has, which a replay would not repeat."""
        return not all(map(_C.is_unchanged, self._own))

    def entries(self, exempt: Collection[tuple[object, str]]) -> tuple[Entry, ...]:
        """What to watch from now on: all but the `exempt` attributes, and what the function itself
        has changed, such as a counter of its calls."""
        skipped = {(id(vars(owner)), name) for owner, name in exempt}
        return tuple(
            entry
            for entry in self._own + self._other
            if _C.is_unchanged(entry) and (id(entry[0]), entry[1]) not in skipped
        )


def _is_filled(cell: CellType) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True
