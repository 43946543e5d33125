"""Runs programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from naught import _C
from naught._C import Tensor
from naught._tracing.tracer import tracing
from naught.autograd.grad_mode import no_grad, set_grad_enabled
from naught.device.places import CPUPlace, CUDAPlace, PlaceLike, as_place
from naught.static.program import Program, default_main_program, refuse_scope

# For each program, the lists of fetches whose graphs are kept.
_MAX_EXECUTABLES = 32


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    """`device_count` CPUPlaces; by default one, which uses all the threads."""
    return [CPUPlace() for _ in range(1 if device_count is None else device_count)]


def cuda_places(device_ids: Sequence[int] | int | None = None) -> list[CUDAPlace]:
    """A CUDAPlace for each id; by default, for each GPU that can be used."""
    if device_ids is not None:
        return list(map(CUDAPlace, [device_ids] if isinstance(device_ids, int) else device_ids))
    places: list[CUDAPlace] = []
    try:
        while True:
            _C.synchronize(f"gpu:{len(places)}")
            places.append(CUDAPlace(len(places)))
    except (RuntimeError, ValueError):
        if not places:
            raise
    return places


class _Prepared(NamedTuple):
    executable: _C.Executable
    # For each parameter of the graph: a feed's name, a tensor, or an attribute's owner and name.
    sources: list[Any]


def _prepare(program: Program, results: tuple[int, ...], prunes: bool) -> _Prepared:
    tracer = program.tracer
    key = len(tracer.recorder), results, prunes
    prepared: _Prepared | None = program.executables.pop(key, None)
    if prepared is None:
        recorder = tracer.recorder.__copy__()
        if prunes:
            recorder.drop_training()
        executable, values = recorder.extract([], results)
        sources: dict[int, Any] = dict(recorder.captures())
        sources |= {tracer.value_of(each): name for name, (_, each) in tracer.feeds.items()}
        sources |= {value: (owner, name) for (_, name), (owner, value) in tracer.attributes.items()}
        prepared = _Prepared(executable, [sources[value] for value in values])
    program.executables[key] = prepared
    if len(program.executables) > _MAX_EXECUTABLES:
        del program.executables[next(iter(program.executables))]
    return prepared


class Executor:
    """Runs programs on one device, to which it moves their parameters."""

    def __init__(self, place: PlaceLike | None = None) -> None:
        self.place = as_place(place)
        self._is_closed = False

    def close(self) -> None:
        """Ends its use."""
        self._is_closed = True

    def run(
        self,
        program: Program | None = None,
        feed: Mapping[str, Any] | list[Mapping[str, Any]] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Runs the program's updates and what `fetch_list`, of variables or their names, needs.

        `use_prune` leaves out the updates. The fused graph is kept for the next run in any case,
        which satisfies both values of `use_program_cache`.
        """
        refuse_scope("Executor.run", scope)
        if (feed_var_name, fetch_var_name) != ("feed", "fetch"):
            raise NotImplementedError(
                "Executor.run: feed_var_name and fetch_var_name are not supported"
            )
        if self._is_closed:
            raise RuntimeError("Executor.run: the executor is closed")
        program = default_main_program() if program is None else program
        if isinstance(feed, list) and len(feed) == 1:  # A DataLoader gives a dict for each device.
            feed = feed[0]
        if not isinstance(program, Program) or not isinstance(feed, Mapping | None):
            raise TypeError("Executor.run: program must be a Program, and feed a dict")
        is_list = isinstance(fetch_list, list | tuple)
        fetches = fetch_list if is_list else [] if fetch_list is None else [fetch_list]

        with tracing(None):
            results = tuple(_value_of(program, each) for each in fetches)
            executable, sources = _prepare(program, results, use_prune)
            inputs = [self._input(program, source, feed or {}) for source in sources]
            for parameter, initializer in program.initializers:
                initializer(parameter)
            with set_grad_enabled(executable.differentiates):
                tensors = executable.run(inputs, self.place)
            with no_grad():
                return [each.numpy() if return_numpy else each.clone() for each in tensors]

    def _input(self, program: Program, source: Any, feed: Mapping[str, Any]) -> Any:
        if isinstance(source, tuple):
            return getattr(*source)
        if isinstance(source, Tensor):
            if source.place != self.place:
                source.data = source.detach().to(self.place)
            return source
        if source not in feed:
            raise ValueError(f"Executor.run: feed has no {source!r}; it has {sorted(feed)}")
        spec, value = program.tracer.feeds[source][0], feed[source]
        tensor = _C.to_tensor(value, None if hasattr(value, "dtype") else spec.dtype, self.place)
        spec.check(tensor, source)
        return tensor


def _value_of(program: Program, fetch: Any) -> int:
    if not isinstance(fetch, Tensor | str):
        raise TypeError(f"Executor.run: cannot fetch a {type(fetch).__name__}")
    return program.tracer.value_of(
        program.global_block().var(fetch) if isinstance(fetch, str) else fetch
    )
