"""What all tracers share: recording operators, and telling which Python object is which value."""

from __future__ import annotations

import operator
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from naught import _C
from naught._C import Tensor
from naught._tracing.arguments import Binder
from naught._tracing.members import HOOKS
from naught._tracing.symbol import Symbol, is_symbol, plain

if TYPE_CHECKING:
    from naught.static.input_spec import InputSpec

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_describe = cache(_C.describe_operator)


class Variable(Tensor):
    """A tensor of a graph that is being built. It has a dtype and a shape, and no data."""

    sizes: list[int]

    @property
    def shape(self) -> list[int]:
        """Where nothing is being traced, a dynamic axis has size -1."""
        return list(self.sizes) if _C.get_tracer() is None else super().shape

    def __repr__(self) -> str:
        return f"Variable(shape={self.sizes}, dtype={self.dtype.name}, name={self.name!r})"


def origin() -> str:
    """The line of the user's code that is running."""
    import linecache

    frame = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    path, line = frame.f_code.co_filename, frame.f_lineno
    text = linecache.getline(path, line, frame.f_globals).strip()
    return f"{os.path.basename(path)}:{line}" + (f" (`{text}`)" if text else "")


@contextmanager
def tracing(tracer: Tracer | None) -> Iterator[None]:
    """Makes `tracer` the calling thread's."""
    outer = _C.set_tracer(tracer)
    try:
        yield
    finally:
        _C.set_tracer(outer)


class Tracer:
    """Gets each call that its thread makes on tensors. Its methods run with tracing paused."""

    def __init__(self, recorder: _C.Recorder) -> None:
        self.recorder = recorder
        self.device = _C.get_device()
        # The id of each Python object that stands for a value, to that value and the object.
        self._objects: dict[int, tuple[int, weakref.ref[Any]]] = {}
        # The shapes of the inputs, with -1 for a dynamic axis.
        self._declared: dict[int, list[int]] = {}
        self._guarded: set[int] = set()
        self._ranks_vary = False
        self._open_blocks = 0
        # Numbers that are read from an object's attribute on each run.
        self.attributes: dict[tuple[int, str], tuple[object, int]] = {}
        self.has_run_backward = self.has_control_flow = False

    # What differs between tracers.

    def refuse(self, what: str) -> None:
        """Called before something that a graph cannot hold. It raises, or the trace is lost."""
        raise ValueError(f"a graph cannot hold {what}, at {origin()}")

    def check(self, answer: Any) -> None:
        """The graph holds only where its last statement finds `answer`."""

    def allow_guard(self, symbol: Symbol) -> bool:
        """Whether the graph may depend on the number."""
        if not symbol.is_constant:
            raise ValueError(
                f"Python needs a size or a value that a graph has only when it runs, at "
                f"{origin()}; use static.nn.cond or while_loop, or make that axis static"
            )
        return True

    def capture(self, tensor: Tensor) -> int:
        if isinstance(tensor, Variable):
            raise ValueError(
                "a variable of another program, or of a branch that has ended, cannot be used here"
            )
        return self.recorder.capture(tensor)

    def is_outside(self, *values: Any) -> bool:
        """Whether a member that is called on these is no part of the graph."""
        return False

    def make_parameter(self, create: Callable[..., Tensor], make: Any, initializer: Any) -> Tensor:
        """A parameter gets real data, once."""
        return create(make, initializer)

    # Values.

    def paused(self) -> Any:
        return tracing(None)

    def adopt(self, value: int, datum: Any) -> Any:
        """The Python object for a result."""
        if datum is None:
            return None
        if not isinstance(datum, Tensor):
            datum = Symbol(self, value, datum)
        elif self.recorder.is_rehearsing:
            datum = _C.rewrap(datum, Variable)
            datum.sizes = self.recorder.shape_of(value)
        return self.track(value, datum)

    def track(self, value: int, holder: Any) -> Any:
        objects, key = self._objects, id(holder)
        objects[key] = value, weakref.ref(holder, lambda _: objects.pop(key, None))
        return holder

    def tracks(self, holder: Any) -> bool:
        return id(holder) in self._objects

    def tracked(self) -> list[tuple[int, Any]]:
        """The values that Python still holds."""
        return [(value, holder()) for value, holder in list(self._objects.values())]

    def forget_all_but(self, keys: set[int]) -> None:
        """Drops the objects of a block that has ended."""
        for key in self._objects.keys() - keys:
            self._objects.pop(key, None)

    def id_of(self, holder: Any) -> int | None:
        """None for a Symbol of a trace that is over, which is a plain number."""
        if self.tracks(holder):
            return self._objects[id(holder)][0]
        if not is_symbol(holder):
            return self.capture(holder)
        if holder.tracer is self:
            raise ValueError("a number from a branch or a loop that has ended cannot be used here")
        return None

    def value_of(self, holder: Any) -> int:
        value = self.id_of(holder)
        return self.value_of(self.call("calculate", "mul", holder, 1)) if value is None else value

    def name_of(self, value: int) -> str:
        """Of a parameter of the graph that is no tensor from outside."""
        return "a number that may change between runs, such as a learning rate"

    def add_variable(self, spec: InputSpec) -> Tensor:
        """An input of a graph that is only rehearsed."""
        value = self.recorder.add_variable(spec.shape, spec.dtype, not spec.stop_gradient)
        self.declare(value, spec.shape)
        return self.adopt(value, self.recorder.rehearsed(value))  # type: ignore[no-any-return]

    def declare(self, value: int, shape: Sequence[int]) -> None:
        self._declared[value] = list(shape)

    def note_reshaped(self, tensor: Tensor) -> None:
        """It may have another shape now, so from here on it is another value."""
        self.declare(self.value_of(tensor), [])
        if self.tracks(tensor) and self._open_blocks == 0:
            value = self.value_of(self.call("itself", tensor))
            self.track(value, tensor)
            if isinstance(tensor, Variable):
                tensor.sizes = self.recorder.shape_of(value)

    def sizes_of(self, tensor: Tensor) -> list[int]:
        """Its shape as it was recorded, with -1 where rehearsals differed."""
        return self.recorder.shape_of(self.value_of(tensor))

    def shape_of(self, tensor: Tensor) -> list[Any]:
        """Its shape, with a Symbol wherever another run could differ."""
        declared = self._declared.get(
            self.value_of(tensor), [] if self.tracks(tensor) else tensor.shape
        )
        if not declared or tensor.ndim != len(declared):
            declared = [-1] * self.rank_of(tensor)
        return [self.size_of(tensor, axis) if n < 0 else n for axis, n in enumerate(declared)]

    def size_of(self, tensor: Tensor, axis: int) -> Symbol:
        size: Symbol = self.call("size_along", tensor, axis)
        sizes = self.sizes_of(tensor)
        size.is_constant = len(sizes) == tensor.ndim and sizes[axis] >= 0
        return size

    def rank_of(self, tensor: Tensor) -> int:
        if self._ranks_vary and self.tracks(tensor):
            rank = self.call("count_axes", tensor)
            rank.is_constant = True
            rank.read()
        return len(tensor.sizes) if isinstance(tensor, Variable) else tensor.ndim

    def length_of(self, tensor: Tensor) -> int:
        return operator.index(self.shape_of(tensor)[0])

    def unbind(self, tensor: Tensor) -> list[Tensor]:
        return [self.call("getitem", tensor, i) for i in range(self.length_of(tensor))]

    def holds_values(self, data: Any) -> bool:
        """Whether nested lists have a tensor or a Symbol in them."""
        if isinstance(data, list | tuple):
            return any(map(self.holds_values, data))
        return isinstance(data, Tensor) or is_symbol(data)

    def stack(self, data: Any, dtype: _C.dtype | None = None) -> Tensor:
        """Nested lists of tensors and numbers as one tensor."""
        if isinstance(data, Tensor):
            return data
        if isinstance(data, list | tuple):
            result: Tensor = self.call("stack", [self.stack(each, dtype) for each in data])
        else:
            result = self.call("full", [], data, dtype or _C.to_tensor(plain(data)).dtype)
        return result

    def attribute(self, owner: object, name: str) -> Any:
        """A number that may change between runs, such as a learning rate."""
        number = getattr(owner, name)
        if (id(owner), name) not in self.attributes:
            self.attributes[id(owner), name] = owner, self.recorder.add_input(number)
        return self.adopt(self.attributes[id(owner), name][1], number)

    def effect(self, method: Callable[..., None], owner: object, *args: Any, **kwargs: Any) -> None:
        """A call that changes such numbers of `owner`, and nothing of the graph."""
        method(owner, *args, **kwargs)

    def guard(self, symbol: Symbol) -> None:
        """Makes the graph depend on the number."""
        if not self.tracks(symbol) or symbol.id in self._guarded:
            return
        with self.paused():
            if self.allow_guard(symbol):
                self._guarded.add(symbol.id)
                self.call("guard", symbol, symbol.value, origin())
                self.check(symbol.value)

    # Calls.

    def intercept(
        self, name: str, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]
    ) -> Any:
        """Handles a call that is not to an operator."""
        if name in HOOKS:
            return HOOKS[name](self, function, *args, **kwargs)
        if not self.is_outside(*args, *kwargs.values()):
            self.refuse(f"a call of {name}")
        return function(*args, **kwargs)

    def call(self, key: str, *arguments: Any) -> Any:
        return self.record(key, dict(enumerate(arguments)))

    def record(
        self,
        key: str,
        arguments: Mapping[int, Any],
        destination: Tensor | None = None,
        in_place: bool = False,
    ) -> Any:
        """Records a call of an operator, and returns what it does."""
        name, returns, is_variable, reshapes, takes = _describe(key)
        binder = Binder(self)
        given = {k: binder.bind(k, value, takes[k]) for k, value in arguments.items()}
        self._ranks_vary |= is_variable
        if name.endswith("_") and reshapes:
            destination, in_place = arguments[0], True
        if destination is not None:
            target = self.value_of(destination), destination
            self.run(self.recorder.record_into, key, given, binder.bindings, target, in_place)
            if reshapes or not in_place:
                self.note_reshaped(destination)
            return destination

        pairs = self.run(self.recorder.record, key, given, binder.bindings)
        results = [self.adopt(*pair) for pair in pairs]
        if is_variable and returns != "tensor":
            self.check(sum(each is not None for each in results))
        if name.endswith("_"):
            return arguments[0]
        if returns in ("list", "tuple") or (returns == "tuple_or_tensor" and len(results) != 1):
            return results if returns == "list" else tuple(results)
        return results[0] if results else None

    def run(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Calls the recorder. A rehearsal's errors name dynamic sizes as users write them."""
        try:
            return method(*arguments)
        except (ValueError, IndexError, TypeError) as error:
            if self.recorder.is_rehearsing:
                import re

                error.args = (re.sub(rf"\b{_C.TRIAL_SIZE}\b", "-1", str(error)),)
            raise

    def record_control(self, key: str, inputs: Sequence[Any], blocks: list[_C.Block]) -> list[Any]:
        """Records a statement that has blocks, and returns its results."""
        self.has_control_flow = True
        values = list(map(self.value_of, inputs))
        tensors = {value: each for value, each in self.tracked() if isinstance(each, Tensor)}
        pairs = self.run(self.recorder.record_control, key, values, blocks, tensors)
        return [self.adopt(*pair) for pair in pairs]

    def block(
        self, function: Callable[..., Sequence[Any]], inputs: Sequence[Tensor] = ()
    ) -> _C.Block:
        """Rehearses `function`, which returns tensors or Symbols, as a block."""
        outer, guarded = set(self._objects), set(self._guarded)
        parameters = self.recorder.open_block(list(map(self.value_of, inputs)))
        values: list[int] = []
        self._open_blocks += 1
        try:
            variables = [self.adopt(each, self.recorder.rehearsed(each)) for each in parameters]
            with tracing(self):
                results = function(*variables)
            values = list(map(self.value_of, results))
        finally:
            self._open_blocks -= 1
            closed = self.recorder.close_block(values)
            self.forget_all_but(outer)
            self._guarded = guarded
        return closed
