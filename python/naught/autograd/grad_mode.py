"""Turning the recording of history on and off, for the calling thread."""

from _thread import get_ident
from collections.abc import Callable, Generator
from functools import wraps
from types import GeneratorType
from typing import Any, ParamSpec, TypeVar, cast

from naught import _C

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class _GradMode:
    """A context manager and decorator. One object may be entered many times, from any thread."""

    _mode: bool

    def __init__(self) -> None:
        self._outer_modes: dict[int, list[bool]] = {}

    def __enter__(self) -> None:
        self._outer_modes.setdefault(get_ident(), []).append(_C.is_grad_enabled())
        _C.set_grad_enabled(self._mode)

    def __exit__(self, *exception: object) -> None:
        thread = get_ident()
        outer = self._outer_modes[thread]
        _C.set_grad_enabled(outer.pop())
        if not outer:
            del self._outer_modes[thread]

    def __call__(self, function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        @wraps(function)
        def in_mode(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
            with self:
                result = function(*args, **kwargs)
            if isinstance(result, GeneratorType):
                return cast(_Result, self._drive(result))
            return result

        return in_mode

    def _drive(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Runs `generator` in this mode, and leaves its consumer in the consumer's own."""
        resume: Callable[[Any], Any] = generator.send
        message = None
        while True:
            try:
                with self:
                    value = resume(message)
            except StopIteration as stop:
                return stop.value
            try:
                resume, message = generator.send, (yield value)
            except BaseException as error:
                resume, message = generator.throw, error


class no_grad(_GradMode):
    """Records no history, inside a `with` block or a decorated function."""

    _mode = False


class enable_grad(_GradMode):
    """Records history, inside a `with` block or a decorated function."""

    _mode = True


class set_grad_enabled(_GradMode):
    """Sets the mode at once. A `with` block or a decorated function limits it to itself."""

    def __init__(self, mode: bool) -> None:
        super().__init__()
        self._mode = mode
        self._before_call = {get_ident(): _C.is_grad_enabled()}
        _C.set_grad_enabled(mode)

    def __enter__(self) -> None:
        self._undo_call()
        super().__enter__()

    def __call__(self, function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        self._undo_call()
        return super().__call__(function)

    def _undo_call(self) -> None:
        _C.set_grad_enabled(self._before_call.pop(get_ident(), _C.is_grad_enabled()))
