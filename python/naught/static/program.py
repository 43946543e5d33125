"""Programs, and which of them operators add to."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from naught import _C
from naught._C import Tensor
from naught._dtypes import DTypeLike
from naught._tensor_methods import as_value_for
from naught._tracing.symbol import Symbol
from naught._tracing.tracer import Tracer, Variable, origin, tracing
from naught.framework import in_dynamic_mode
from naught.optimizer._state import State
from naught.static.input_spec import InputSpec
from naught.utils import unique_name

__all__ = ["Variable"]


class ProgramTracer(Tracer):
    builds_program = True

    def __init__(self) -> None:
        super().__init__(_C.Recorder(runs=False))
        self.variables: list[Tensor] = []
        self.feeds: dict[str, tuple[InputSpec, Tensor]] = {}
        self.parameters: list[Tensor] = []
        self._assumed: set[int] = set()
        self.optimizer_states: list[State] = []

    def fork(self) -> ProgramTracer:
        """A copy that knows the same variables."""
        twin = copy.copy(self)
        vars(twin).update({k: copy.copy(v) for k, v in vars(self).items() if k != "device"})
        return twin

    def adopt(self, value: int, datum: Any) -> Any:
        holder = super().adopt(value, datum)
        if isinstance(holder, Tensor):
            holder.name = holder.name or unique_name.generate("tmp")
            self.variables.append(holder)
        return holder

    def capture(self, tensor: Tensor) -> int:
        if tensor.persistable and not self.recorder.has_captured(tensor):
            self.parameters.append(tensor)
        return super().capture(tensor)

    def is_outside(self, *values: Any) -> bool:
        return not any(isinstance(each, Variable) for each in values)

    def shape_of(self, tensor: Tensor) -> list[Any]:
        if self.is_outside(tensor):
            return tensor.shape
        sizes = self.sizes_of(tensor)
        if self.value_of(tensor) not in self._assumed and any(n >= 0 for n in sizes):
            self._assumed.add(self.value_of(tensor))
            self.call("assume_shape", tensor, sizes, origin())
        return [self.size_of(tensor, k) if n < 0 else n for k, n in enumerate(sizes)]

    def size_of(self, tensor: Tensor, axis: int) -> Symbol:
        size = super().size_of(tensor, axis)
        size.shows_as_dynamic = True
        return size

    def make_parameter(self, create: Callable[..., Tensor], make: Any, initializer: Any) -> Tensor:
        parameter = create(make, initializer)
        self.capture(parameter)
        default_startup_program().initializers.append((parameter, initializer))
        return parameter

    def name_of(self, value: int) -> str:
        names = (name for name, (_, each) in self.feeds.items() if self.value_of(each) == value)
        return next((f"the data {name!r}" for name in names), super().name_of(value))


class Operation(NamedTuple):
    """A statement of a program, by its operator's name."""

    type: str

    def name(self) -> str:
        return self.type


class Block:
    """A view of a program's outermost statements."""

    def __init__(self, program: Program) -> None:
        self.program = program

    @property
    def ops(self) -> list[Operation]:
        return list(map(Operation, self.program.tracer.recorder.operator_names()))

    @property
    def vars(self) -> dict[str, Tensor]:
        return {each.name: each for each in self.program.list_vars()}

    def has_var(self, name: str) -> bool:
        return name in self.vars

    def var(self, name: str) -> Tensor:
        if not self.has_var(name):
            raise ValueError(f"the program has no variable named {name!r}")
        return self.vars[name]

    def all_parameters(self) -> list[Tensor]:
        return self.program.all_parameters()


class Program:
    """A graph that operators add to in static mode. Its str is a listing.

    Parameters hold their own data. They are initialized when they are made, and again whenever the
    startup program that they were made under is run.
    """

    def __init__(self) -> None:
        with tracing(None):
            self.tracer = ProgramTracer()
        self.initializers: list[tuple[Tensor, Callable[[Tensor], Any]]] = []
        # What Executor has made of it, the latest last.
        self.executables: dict[Any, Any] = {}

    def global_block(self) -> Block:
        return Block(self)

    def all_parameters(self) -> list[Tensor]:
        return list(self.tracer.parameters)

    def list_vars(self) -> list[Tensor]:
        """The parameters and the variables."""
        return [*self.tracer.parameters, *filter(self.tracer.tracks, self.tracer.variables)]

    def clone(self, for_test: bool = False) -> Program:
        """A copy with the same parameters and variables. `for_test` leaves out backward passes and
        updates, and sets each operator's `training` to False."""
        twin = Program()
        twin.tracer, twin.initializers = self.tracer.fork(), list(self.initializers)
        if for_test:
            twin.tracer.recorder.drop_training()
            twin.tracer.recorder.stop_training()
        return twin

    def state_dict(self, mode: str = "all", scope: None = None) -> dict[str, Tensor]:
        """By name, the parameters ("param"), the optimizers' state ("opt"), or both."""
        refuse_scope("state_dict", scope)
        if mode not in ("all", "param", "opt"):
            raise ValueError(f"state_dict: mode must be 'all', 'param' or 'opt', not {mode!r}")
        named = {} if mode == "opt" else {each.name: each for each in self.tracer.parameters}
        for state in () if mode == "param" else self.tracer.optimizer_states:
            named |= state.named()
        return named

    def set_state_dict(self, state_dict: Mapping[str, Any], scope: None = None) -> None:
        """Copies in tensors or arrays. If one does not fit, or names no parameter, none is."""
        refuse_scope("set_state_dict", scope)
        own = self.state_dict()
        if unknown := state_dict.keys() - own.keys():
            raise ValueError(f"set_state_dict: the program has no parameter {sorted(unknown)}")
        with tracing(None):
            values = {
                name: as_value_for(own[name], value, f"set_state_dict: {name}")
                for name, value in state_dict.items()
            }
            for name, value in values.items():
                own[name].set_value(value)

    def __str__(self) -> str:
        tracer = self.tracer
        with tracing(None):
            named = {tracer.value_of(each): each.name for each in self.list_vars()}
        return tracer.recorder.listing([named.get(k, "") for k in range(max(named, default=0) + 1)])


def refuse_scope(caller: str, scope: object) -> None:
    if scope is not None:
        raise NotImplementedError(f"{caller}: scope is not supported; parameters hold their data")


_defaults = {"main": Program(), "startup": Program()}


def default_main_program() -> Program:
    """The program that operators add to."""
    return _defaults["main"]


def default_startup_program() -> Program:
    """The program that initializes new parameters."""
    return _defaults["startup"]


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Makes these the default programs, inside a `with` block."""
    if not isinstance(main_program, Program) or not isinstance(startup_program, Program | None):
        raise TypeError("program_guard: main_program and startup_program must be Programs")
    outer = dict(_defaults)
    _select({"main": main_program, "startup": startup_program or outer["startup"]})
    try:
        yield
    finally:
        _select(outer)


def _select(programs: dict[str, Program]) -> None:
    _defaults.update(programs)
    if not in_dynamic_mode():
        _C.set_tracer(default_main_program().tracer)


def current_tracer(caller: str) -> ProgramTracer:
    tracer = _C.get_tracer()
    if not isinstance(tracer, ProgramTracer):
        raise RuntimeError(f"{caller} builds a static program; call enable_static() first")
    return tracer


def data(
    name: str, shape: Sequence[int | None], dtype: DTypeLike = None, lod_level: int = 0
) -> Tensor:
    """An input, which Executor.run is fed by name. None or -1 is a dynamic axis."""
    tracer = current_tracer("static.data")
    if not isinstance(name, str):
        raise TypeError(f"static.data: name must be a string, not {type(name).__name__}")
    if lod_level != 0:
        raise NotImplementedError("static.data: lod_level is not supported")
    spec = InputSpec(shape, dtype, name, stop_gradient=True)
    if name in tracer.feeds:
        if tracer.feeds[name][0] != spec:
            raise ValueError(f"static.data: the program already has {tracer.feeds[name][0]}")
        return tracer.feeds[name][1]
    with tracer.paused():
        variable = tracer.add_variable(spec)
    variable.name = name
    tracer.feeds[name] = spec, variable
    return variable
