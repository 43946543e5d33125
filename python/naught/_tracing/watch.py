"""Notes the Python state that a function can read, so that a change to it brings a new trace."""

from __future__ import annotations

import dis
import gc
import operator
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache, partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from naught import _C
from naught._C import Tensor
from naught._tracing.tracer import PACKAGE
from naught.nn.layer import Layer
from naught.optimizer import Optimizer

# A dict, a list, a cell or a function that reads some state; a key, or None for the length, the
# contents or the result; and what was there, or ... for nothing.
Entry = tuple[Any, Any, Any]

# Longer lists and dicts are data, of which only the length is watched.
_LONGEST = 1024
_LIBRARIES = (PACKAGE, *(f"{prefix}/lib" for prefix in {sys.prefix, sys.base_prefix}))
# Methods that code calls without naming them.
_IMPLICIT = ("forward", "__call__", "__getattr__", "__getitem__", "__iter__", "__len__")


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


@lru_cache(maxsize=_LONGEST)
def _names_in(function: CodeType) -> tuple[set[str], set[str], set[str]]:
    """Its globals; its other names, as `optimizer.step` does not read a global `step`; and the
    strings that it may give to getattr."""
    strings: set[str] = set()
    variables: set[str] = set()
    attributes: set[str] = set()
    for code in _with_nested(function):
        for each in dis.get_instructions(code):
            if each.opcode in dis.hasname:
                is_global = each.opname.endswith(("_GLOBAL", "LOAD_NAME"))
                (variables if is_global else attributes).add(each.argval)
        if {"getattr", "hasattr"} & variables:
            strings |= {each for each in code.co_consts if isinstance(each, str)}
    return variables, attributes, strings


class Snapshot:
    """What can be reached from some objects: all the attributes of layers and optimizers; the
    globals and closures of the user's functions; containers and small arrays; and those attributes
    of other objects that the functions name."""

    def __init__(self, roots: Collection[Any]) -> None:
        # Those of layers and optimizers, and the rest.
        self._own: list[Entry] = []
        self._other: list[Entry] = []
        self.names = set(_IMPLICIT)
        self._asked: set[str] = set()
        self._instances: list[object] = []
        self._seen: set[int] = set()
        self._queue = [(root, self._other) for root in roots]
        # The attributes of other objects, and which of them have been followed.
        self._objects: list[tuple[dict[str, Any], set[str]]] = []
        # By name, the owners of attributes that only getattr finds.
        self._slots: defaultdict[str, list[object]] = defaultdict(list)
        # What reads the state of each generator of random numbers, and what it read.
        self._generators: list[tuple[Callable[[], bytes], bytes]] = []
        self._has_iterator = self._calls_next = False
        while self._queue:
            self._visit(*self._queue.pop())
            if not self._queue:
                self._add_named()
        for instance in self._instances:
            self._add_absent(instance)

    def _add_absent(self, instance: object) -> None:
        """The attributes that it may gain: those asked for, and those that hide a class's value."""
        inherited = {
            name
            for base in type(instance).__mro__
            for name in self.names & vars(base).keys()
            if not hasattr(type(vars(base)[name]), "__get__")
        }
        attributes = vars(instance)
        self._other += ((attributes, k, ...) for k in (inherited | self._asked) - attributes.keys())

    def _add_named(self) -> None:
        for attributes, followed in self._objects:
            names = (self.names & attributes.keys()) - followed
            followed |= names
            self._add(attributes, names, self._other)
        for name in self.names & self._slots.keys():
            for owner in self._slots.pop(name):
                self._add_reader(partial(getattr, owner, name, None), self._other)

    def _add(self, container: Any, keys: Any, entries: list[Entry]) -> None:
        for key in keys:
            if key is not None:
                entries.append((container, key, container[key]))
                self._queue.append((container[key], entries))

    def _add_reader(self, read: Callable[[], Any], entries: list[Entry]) -> None:
        entries.append((read, None, read()))
        self._queue.append((entries[-1][2], entries))

    def _visit(self, value: Any, entries: list[Entry]) -> None:
        if id(value) in self._seen or isinstance(value, Tensor | int | float | str | None):
            return
        self._seen.add(id(value))
        self._has_iterator |= hasattr(type(value), "__next__")
        match value:
            case dict() | list():
                entries.append((value, None, len(value)))
                if len(value) <= _LONGEST:
                    self._add(
                        value, value if isinstance(value, dict) else range(len(value)), entries
                    )
            case tuple() if len(value) <= _LONGEST:
                self._queue += ((item, entries) for item in value)
            case set() | deque() if 0 < len(value) <= _LONGEST:
                self._add_reader(partial(_holds, value, tuple(value)), entries)
                self._queue += ((item, entries) for item in value)
            case set() | deque():
                self._add_reader(value.__len__, entries)
            case FunctionType():
                self._visit_function(value)
            case MethodType():
                self._follow(value.__func__, value.__self__)
            case partial():
                self._follow(value.func, *value.args, *value.keywords.values())
            case property():
                self._follow(value.fget)
            case staticmethod() | classmethod():
                self._follow(value.__func__)
            case type():
                # `vars` gives a proxy for a class's dict.
                self._objects += ((gc.get_referents(vars(k))[0], set()) for k in value.__mro__)
            case Layer() | Optimizer():
                self._queue += [(vars(value), self._own), (type(value), self._other)]
            case _ if hasattr(type(value), "dygraph_function"):
                self._follow(value.dygraph_function)
            case ModuleType():
                self._visit_module(value)
            case _ if str(type(value).__module__).partition(".")[0] in ("random", "numpy"):
                self._visit_numbers(value, entries)
            case _:
                self._visit_object(value)

    def _follow(self, *values: Any) -> None:
        self._queue += ((value, self._other) for value in values)

    def _visit_function(self, function: FunctionType) -> None:
        self._follow(getattr(function, "__wrapped__", None))
        if function.__code__.co_filename.startswith(_LIBRARIES):
            return
        variables, attributes, strings = _names_in(function.__code__)
        self.names |= attributes | strings
        self._asked |= strings
        self._calls_next |= "next" in variables
        self._add(function.__globals__, variables & function.__globals__.keys(), self._other)
        self._objects.append((vars(function), set()))
        self._follow(*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        for cell in function.__closure__ or ():
            if _is_filled(cell):
                self._other.append((cell, None, cell.cell_contents))
                self._follow(cell.cell_contents)

    def _visit_module(self, module: ModuleType) -> None:
        is_library = str(getattr(module, "__file__", PACKAGE)).startswith(_LIBRARIES)
        # The functions of `random` and `numpy.random` are methods of a generator.
        if not is_library or module.__name__ in ("random", "numpy.random"):
            self._objects.append((vars(module), set()))
        elif module.__name__ == "numpy":
            self._slots["random"].append(module)

    def _visit_numbers(self, value: Any, entries: list[Entry]) -> None:
        """An array, or a generator of random numbers."""
        import pickle

        if type(value).__name__ == "ndarray" and value.size <= _LONGEST:
            content = value.tobytes()
            self._add_reader(lambda: value.tobytes() == content, entries)
        elif type(value).__name__ in ("Random", "RandomState", "Generator"):
            self._generators.append((partial(pickle.dumps, value), pickle.dumps(value)))

    def _visit_object(self, value: Any) -> None:
        kind = type(value)
        if kind.__name__ in ("builtin_function_or_method", "cython_function_or_method"):
            self._follow(getattr(value, "__self__", None))
            return
        self._follow(kind)
        for base in kind.__mro__:
            for name in vars(base).get("__slots__", ()):
                self._slots[name].append(value)
        if type(attributes := getattr(value, "__dict__", None)) is not dict:
            return
        if isinstance(value, Mapping):
            self._follow(attributes)
        else:
            self._instances.append(value)
            self._objects.append((attributes, set()))

    def unrepeatable_change(self) -> str | None:
        """What the function has done since, that a replay would not, and that later calls may see.
        It may add to a list or a dict of its own, such as a log."""
        if not all(map(_C.is_unchanged, self._own)):
            return "it changes an attribute of a layer or an optimizer"
        for entry in self._other:
            container, key, old = entry
            has_grown = key is None and isinstance(container, list | dict) and len(container) > old
            if not has_grown and not _C.is_unchanged(entry):
                return f"it changes {repr(key) if isinstance(key, str) else 'a variable'} in Python"
        if any(read() != state for read, state in self._generators):
            return "it draws random numbers from Python or NumPy"
        if self._has_iterator and self._calls_next:
            return "it takes items from an iterator"
        return None

    def restore(self, layers_only: bool = False) -> bool:
        """Takes back the changes to dicts, lists and cells. Returns whether there were any."""
        entries = self._own if layers_only else self._own + self._other
        changed = [entry for entry in entries if not _C.is_unchanged(entry)]
        for container, key, old in changed:
            match container:
                case CellType():
                    container.cell_contents = old
                case list() if key is None:
                    del container[old:]
                case list():
                    container[key : key + 1] = [old]
                case dict() if key is None:
                    while len(container) > old:
                        container.popitem()
                case dict() if old is ...:
                    del container[key]
                case dict():
                    container[key] = old
        return bool(changed)

    def entries(self, exempt: Collection[tuple[object, str]]) -> tuple[Entry, ...]:
        """What to watch from now on: all but the `exempt` attributes, and the lengths that the
        function itself has added to."""
        skipped = {(id(vars(owner)), name) for owner, name in exempt}
        return tuple(
            entry
            for entry in self._own + self._other
            if _C.is_unchanged(entry) and (id(entry[0]), entry[1]) not in skipped
        )


def _holds(container: Collection[Any], items: tuple[Any, ...]) -> bool:
    return len(container) == len(items) and all(map(operator.is_, container, items))


def _is_filled(cell: CellType) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True
