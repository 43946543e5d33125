"""Traces a function while it runs on real tensors."""

from __future__ import annotations

import gc
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from naught import _C
from naught._C import Tensor
from naught._tracing.structure import Structure, Substitution, flatten, others_in, rebuild
from naught._tracing.symbol import Symbol, is_symbol
from naught._tracing.tracer import Tracer, origin, tracing
from naught._tracing.watch import Snapshot


class Trace(NamedTuple):
    """A graph, and when it may stand for its function."""

    executable: _C.Executable
    replay: _C.Replay
    # What its checks must find.
    answers: list[Any]
    structure: Structure


class RunningTracer(Tracer):
    """The call that is traced is an ordinary eager one. If it does what a graph cannot hold,
    `failure` says why, and the call goes on."""

    def __init__(self, fuses: bool) -> None:
        super().__init__(_C.Recorder(runs=True, fuses=fuses))
        self.failure: str | None = None
        self.answers: list[Any] = []
        self.journal = _C.Journal()
        self._inputs: list[tuple[Tensor, Sequence[int] | None]] = []
        self._has_data = False
        # Whether a check may depend on the elements of a tensor.
        self.reads_data = False
        self.effects: list[partial[None]] = []

    def refuse(self, what: str) -> None:
        if self.recorder.is_rehearsing:
            super().refuse(what)
        self.failure = self.failure or f"a graph cannot hold {what}, at {origin()}"

    def check(self, answer: Any) -> None:
        if self.recorder.is_rehearsing:
            self.refuse("a choice that Python makes inside cond or while_loop")
        if not self.journal.is_reversible():
            self.refuse("a choice that Python makes after a change that cannot be taken back")
        self.recorder.mark_check(len(self.answers))
        self.answers.append(answer)
        self.reads_data |= self._has_data

    def allow_guard(self, symbol: Symbol) -> bool:
        return self.failure is None

    def capture(self, tensor: Tensor) -> int:
        if not self.journal.is_older(tensor) and not self.recorder.has_captured(tensor):
            self.refuse("a tensor that the function made by other means than operators")
        return super().capture(tensor)

    def effect(self, method: Callable[..., None], owner: object, *args: Any, **kwargs: Any) -> None:
        if self.recorder.is_rehearsing or self.holds_values([*args, *kwargs.values()]):
            self.refuse(f"a call of {method.__qualname__} that depends on its values")
        self.effects.append(partial(method, owner, *args, **kwargs))
        self.effects[-1]()

    def attribute(self, owner: object, name: str) -> Any:
        if any(each.args[0] is owner for each in self.effects):
            self.refuse("a learning rate that is read after its scheduler's step")
        return super().attribute(owner, name)

    def record(
        self,
        key: str,
        arguments: Mapping[int, Any],
        destination: Tensor | None = None,
        in_place: bool = False,
    ) -> Any:
        self._has_data |= key == "item"
        try:
            return super().record(key, arguments, destination, in_place)
        except Exception:
            if not self.recorder.is_rehearsing:
                self.refuse("an exception that the function catches")
            raise

    def stand_in(self, tensor: Tensor, shape: Sequence[int] | None) -> Tensor:
        """Another object for an input, which the function may also reach in other ways."""
        value = self.recorder.add_input(tensor)
        self._inputs.append((tensor, shape))
        own = _C.rewrap(tensor, type(tensor))
        own.__dict__ = vars(tensor)
        self.declare(value, shape or [])
        return self.track(value, own)  # type: ignore[no-any-return]

    def has_leaked(self) -> bool:
        if self.tracked():
            gc.collect()
        return bool(self.tracked())

    def finish(self, outputs: list[int], snapshot: Snapshot, structure: Structure) -> Trace:
        inputs = list(range(len(self._inputs)))
        executable, values = self.recorder.extract(inputs, outputs)
        named = {value: (owner, name) for (_, name), (owner, value) in self.attributes.items()}
        sources: dict[int, Any] = dict(self.recorder.captures())
        sources |= named
        replay = _C.Replay(
            executable,
            tuple(sources[value] for value in values[len(inputs) :]),
            snapshot.entries(named.values()),
            tuple(self.effects),
        )
        for tensor, shape in self._inputs:
            replay.expect_input(tensor, shape or [-1] * tensor.ndim)
        for _, tensor in self.recorder.captures():
            replay.watch(tensor)
        return Trace(executable, replay, self.answers, structure)


def trace_call(
    function: Callable[..., Any],
    arguments: tuple[Any, Any],
    tensors: list[Tensor],
    shapes: Sequence[Sequence[int] | None],
    fuses: bool,
) -> tuple[Any, Trace | str]:
    """Calls `function(*args, **kwargs)`, among which are `tensors`, with the declared `shapes`.
    Returns its result, and its trace or the reason why there is none."""
    snapshot = Snapshot([function, *others_in(flatten(arguments, []))])
    tracer = RunningTracer(fuses)
    with tracer.journal:
        outputs, data, structure = _run(tracer, function, arguments, tensors, shapes)
        tracer.failure = tracer.failure or snapshot.unrepeatable_change()
        if any(type(each) is Tensor and snapshot.names & vars(each).keys() for each in tensors):
            tracer.failure = tracer.failure or "it uses an attribute that was added to an argument"
        if tracer.failure is None and tracer.has_leaked():
            tracer.failure = "it keeps a tensor or a size, other than by returning it"
        if tracer.failure is not None:
            return rebuild(structure, iter(data)), tracer.failure
        # The first call is served by the graph too, so that it gives the same bits as later ones,
        # and compiles what they need. A check of a value might not pass with those bits.
        repeats = tracer.journal.can_undo() and not (tracer.reads_data or tracer.effects)
        if repeats:
            del data
            tracer.journal.undo()
    trace = tracer.finish(outputs, snapshot, structure)
    if repeats and type(data := trace.replay.run(tuple(tensors))) is not list:
        # A mask that is computed in one go may select another number of elements.
        return function(*arguments[0], **arguments[1]), trace
    return rebuild(structure, iter(data)), trace


def _run(
    tracer: RunningTracer,
    function: Callable[..., Any],
    arguments: tuple[Any, Any],
    tensors: list[Tensor],
    shapes: Sequence[Sequence[int] | None],
) -> tuple[list[int], list[Any], Structure]:
    """The ids, the data and the structure of the result. No traced object outlives this call unless
    the function has kept it."""
    stand_ins = map(tracer.stand_in, tensors, shapes)
    given = Substitution(arguments, stand_ins, Tensor)
    try:
        with tracing(tracer):
            result = function(*given.copy[0], **given.copy[1])
    finally:
        if given.write_back():
            tracer.failure = tracer.failure or "it changes a list or a dict that it is given"
    leaves: list[Any] = []
    structure = flatten(result, leaves)
    outputs = list(map(tracer.value_of, leaves))
    return outputs, [_untraced(tracer, given.original_of(leaf)) for leaf in leaves], structure


def _untraced(tracer: Tracer, leaf: Any) -> Any:
    if is_symbol(leaf):
        return leaf.value
    return _C.rewrap(leaf, type(leaf)) if tracer.tracks(leaf) else leaf
