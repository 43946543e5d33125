"""`to_static`, and the cache of traces behind it."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from types import MethodType
from typing import TYPE_CHECKING, Any

from naught import _C
from naught._C import Tensor, get_tracer, signature
from naught._tracing.structure import flatten, rebuild, with_tensors
from naught.nn.layer import Layer
from naught.static.input_spec import batched_specs, match_specs

if TYPE_CHECKING:
    from naught._tracing.running import Trace

# Past this many traces of one function, a call that none of them fits runs eagerly.
MAX_TRACES = 32
# A function may set up its state in its first calls, which cannot be replayed.
_ATTEMPTS = 3

_enabled = True


def enable_to_static(enable_to_static_bool: bool) -> None:
    """Turns all static functions on or off. Off, they run eagerly."""
    global _enabled
    if not isinstance(enable_to_static_bool, bool):
        raise TypeError(f"enable_to_static: expected a bool, not {enable_to_static_bool!r}")
    _enabled = enable_to_static_bool


class _Case:
    """The traces for one structure of arguments, and one dtype, rank and device of each."""

    def __init__(self) -> None:
        self.traces: list[Trace] = []
        self.attempts_left = _ATTEMPTS


class StaticFunction:
    """A function that is traced on its first call, and replayed as a fused graph on later ones."""

    def __init__(
        self,
        function: Callable[..., Any],
        input_spec: Sequence[Any] | None = None,
        fuses: bool = True,
        warns: bool = True,
    ) -> None:
        update_wrapper(self, function, updated=())
        self._function, self._input_spec = function, input_spec
        self._cases: dict[Any, _Case] = {}
        self._latest: Trace | None = None
        self._shortcut: Trace | None = None
        self._traced_count = 0
        # The class that it is a method of.
        self._owner: type | None = None
        self._fuses, self._warns = fuses, warns
        # The args and kwargs to export it with: `input_spec`, or else the last traced call's.
        self.declared_arguments: Any = None if input_spec is None else (input_spec, {})
        # The calls that a graph has served.
        self.replay_count = 0

    @property
    def dygraph_function(self) -> Callable[..., Any]:
        """The function as it was given."""
        return self._function

    @property
    def input_spec(self) -> Sequence[Any] | None:
        return self._input_spec

    @property
    def main_program(self) -> _C.Executable:
        """The graph of the latest trace. Its str is a listing."""
        if self._latest is None:
            raise ValueError("main_program: the function has no trace yet")
        return self._latest.executable

    def get_traced_count(self) -> int:
        """How many traces have been made."""
        return self._traced_count

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner = owner

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        method = MethodType(self._function, instance)
        if get_tracer() is not None:
            return method
        own = vars(instance).setdefault("_static_methods", {})
        key = self._function.__qualname__
        if key not in own or own[key].dygraph_function != method:
            own[key] = StaticFunction(method, self._input_spec, self._fuses, self._warns)
        return own[key]

    def __reduce__(self) -> Any:
        # A decorated function is found by its name, under which there is no plain one.
        name = getattr(self._function, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        return StaticFunction, (self._function, self._input_spec, self._fuses, self._warns)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Most calls have only tensors, and are like the one before.
        trace = self._shortcut
        if (
            trace is None
            or kwargs
            or not _enabled
            or (results := trace.replay.try_run(args)) is None
        ):
            return self._call(args, kwargs)
        self.replay_count += 1
        return results[0] if trace.structure is None else rebuild(trace.structure, iter(results))

    def _call(self, args: Any, kwargs: Any) -> Any:
        if not _enabled or get_tracer() is not None:
            return self._function(*args, **kwargs)
        if self._owner is not None and args and isinstance(args[0], self._owner):
            return self.__get__(args[0])(*args[1:], **kwargs)
        tensors = list(args)
        if kwargs or not all(isinstance(each, Tensor) for each in args):
            args, kwargs = with_tensors((args, kwargs))
            tensors = []
            key = flatten((args, kwargs), tensors, Tensor), signature(tensors)
        else:
            key = None, signature(tensors)

        case = self._cases.get(key)
        found: list[Any] = []
        for trace in case.traces if case else ():
            if trace.answers[: len(found)] != found:
                continue
            results = trace.replay.try_run(tuple(tensors))
            if isinstance(results, list):
                self.replay_count += 1
                self._shortcut = trace if key[0] is None and not trace.answers else None
                return rebuild(trace.structure, iter(results))
            if results is not None:
                found = [*trace.answers[: results[0]], results[1]]
        return self._trace(key, (args, kwargs), tensors, missed=bool(found))

    def _trace(self, key: Any, arguments: Any, tensors: list[Tensor], missed: bool) -> Any:
        from naught._tracing.running import trace_call

        specs = match_specs(self._function, self._input_spec or (), *arguments)
        case = self._cases.get(key)
        is_full = self._traced_count >= MAX_TRACES or (not case and len(self._cases) >= MAX_TRACES)
        if is_full or (case and case.attempts_left == 0):
            if is_full:
                self._fall_back(f"it has needed over {MAX_TRACES} traces")
            if case and missed:
                case.traces = []  # Their checks keep failing, and trying them is work lost.
            return self._function(*arguments[0], **arguments[1])

        shapes = [specs[id(each)].shape if id(each) in specs else None for each in tensors]
        result, trace = trace_call(self._function, arguments, tensors, shapes, self._fuses)
        case = self._cases.setdefault(key, _Case())
        if self._input_spec is None:
            self.declared_arguments = batched_specs(arguments)
        if isinstance(trace, str):
            case.attempts_left = max(case.attempts_left - 1, 0)
            if case.attempts_left == 0:
                self._fall_back(trace)
        else:
            case.traces = [trace, *case.traces]
            self._latest = trace
            self._traced_count += 1
        return result

    def _fall_back(self, reason: str) -> None:
        if self._warns:
            self._warns = False
            name = getattr(self._function, "__qualname__", repr(self._function))
            warnings.warn(f"to_static: {name} runs eagerly, as {reason}", stacklevel=4)


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Marks a function that `to_static` leaves as it is. As in Paddle, its operators are still
    recorded when a static function calls it."""
    if func is None:
        return not_to_static
    func._not_to_static = True  # type: ignore[attr-defined]
    return func


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: None = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool | None = True,
) -> Any:
    """Makes a function, a method or a layer run as a fused graph. It may be used as a decorator.

    `input_spec` has an InputSpec for each tensor among the leading arguments; without it every axis
    is dynamic. `backend=None` fuses nothing. A function that no graph can hold runs eagerly, with a
    warning unless `full_graph` is False.
    """
    if build_strategy is not None:
        raise NotImplementedError("to_static: build_strategy is not supported")
    if backend not in ("CINN", None):
        raise ValueError(f"to_static: backend must be 'CINN' or None, not {backend!r}")
    if not isinstance(input_spec, list | tuple | None):
        raise TypeError(f"to_static: input_spec must be a list, not {type(input_spec).__name__}")
    if function is None:
        return partial(to_static, input_spec=input_spec, backend=backend, full_graph=full_graph)
    if isinstance(function, Layer):
        function.forward = to_static(  # type: ignore[method-assign]
            function.forward, input_spec, backend=backend, full_graph=full_graph
        )
        return function
    if not callable(function):
        raise TypeError(f"to_static: expected a function or a Layer, not {type(function).__name__}")
    if isinstance(function, StaticFunction):
        input_spec = function.input_spec if input_spec is None else input_spec
        function = function.dygraph_function
    if getattr(function, "_not_to_static", False):
        return function
    return StaticFunction(function, input_spec, backend is not None, full_graph is not False)
