"""This process's part in a job: starting MPI, announcing calls, waiting, and ending.

Before any data moves, a rank announces its call to each rank that takes part. All announcements
go through one ordered channel, so whoever waits for a rank learns what it did instead.
"""

from __future__ import annotations

import atexit
import os
import sys
import time
import traceback
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NoReturn

from naught import _C
from naught.distributed._environment import placement

INSTALL = "install naught's extra for it, with `pip install '.[distributed]'`"
ANNOUNCEMENT_TAG, MESSAGE_TAG, EXCHANGE_TAG, NEW_GROUP_TAG = range(4)
EXIT = "exit"

# In seconds of waiting. There may be more ranks than cores, so a rank soon lets others run.
_YIELD_AFTER = 50e-6
_SLEEP_AFTER = 0.05
_SUSPECT_AFTER = 1.0


def listed(ranks: Sequence[int]) -> str:
    """Such as "ranks 0, 2"."""
    shown = ", ".join(map(str, ranks[:8])) + (", ..." if len(ranks) > 8 else "")
    return f"rank{'s' * (len(ranks) > 1)} {shown}"


def disagreement(calls: Iterable[tuple[int, str]]) -> RuntimeError:
    """The error for ranks and their calls, which do not fit together."""
    ranks: dict[str, list[int]] = {}
    for rank, call in sorted(calls):
        ranks.setdefault(call, []).append(rank)
    lines = [
        f"  {listed(each)}: {'the end of the program' if call == EXIT else call}"
        for call, each in ranks.items()
    ]
    if len({call.startswith("backward of DataParallel") for call in ranks}) == 2:
        lines.append("If ranks have different numbers of batches, see distributed.in_lockstep.")
    return RuntimeError("\n".join(["the ranks made calls that do not match:", *lines]))


class Lane:
    """Starts the collectives of one communicator in order, and only a few at a time, so that MPI's
    scratch memory stays small and in the cache."""

    _WIDTH = 3

    def __init__(self) -> None:
        self.finished = 0
        self._waiting: deque[Callable[[], Any]] = deque()
        self._running: deque[Any] = deque()

    def submit(self, starts: Iterable[Callable[[], Any]]) -> int:
        """Each of `starts` returns a request. They are complete when `finished` is the result."""
        self._waiting += starts
        job().busy_lanes.add(self)
        self.advance()
        return self.finished + len(self._running) + len(self._waiting)

    def advance(self) -> None:
        while self._waiting or self._running:
            if self._waiting and len(self._running) < self._WIDTH:
                self._running.append(self._waiting.popleft()())
            elif self._running[0].Test():
                self._running.popleft()
                self.finished += 1
            else:
                return
        job().busy_lanes.discard(self)


class Job:
    """A job of one rank needs no MPI."""

    def __init__(self) -> None:
        self.rank, self.size, _ = placement()
        self.timeout = float(os.environ.get("NAUGHT_DISTRIBUTED_TIMEOUT", 1800))
        self.mpi: Any = None
        self.comm: Any = None
        # For each rank, the calls that it has announced and this one has yet to join.
        self.calls: dict[int, deque[tuple[str, Any]]] = defaultdict(deque)
        # What takes the announcements that are not of collective calls, by their kind.
        self.handlers: dict[str, Callable[[int, Any], None]] = {}
        self.at_exit: list[Callable[[], None]] = []
        self.busy_lanes: set[Lane] = set()
        self._outgoing: list[Any] = []
        self._pid = os.getpid()
        if self.size > 1:
            self._start()

    def _start(self) -> None:
        owns_mpi = "mpi4py.MPI" not in sys.modules
        try:
            import_module("mpi4py").rc.finalize = not owns_mpi
            self.mpi = import_module("mpi4py.MPI")
        except (ImportError, RuntimeError) as error:
            raise RuntimeError(f"a job of {self.size} ranks needs MPI; {INSTALL}") from error
        if self.mpi.COMM_WORLD.size != self.size:
            raise RuntimeError(
                f"{self.size} ranks were started, but MPI sees {self.mpi.COMM_WORLD.size}: "
                "the launcher belongs to another MPI than the one that mpi4py loads"
            )
        self.comm = self.mpi.COMM_WORLD.Dup()
        self._status = self.mpi.Status()
        self._share_cores()
        self._previous_hook, sys.excepthook = sys.excepthook, self._on_exception
        atexit.register(self._leave, owns_mpi)

    def _share_cores(self) -> None:
        own = self.mpi.Get_processor_name(), os.sched_getaffinity(0)
        sharers = sum(
            host == own[0] and bool(cpus & own[1]) for host, cpus in self.comm.allgather(own)
        )
        if not os.environ.get("NAUGHT_NUM_THREADS"):
            _C.set_num_threads(min(_C.get_num_threads(), max(len(own[1]) // sharers, 1)))

    # Announcements.

    def announce(self, rank: int, kind: str, content: Any) -> None:
        if os.getpid() != self._pid:
            raise RuntimeError("a process that a rank has forked cannot communicate")
        self._outgoing.append(self.comm.isend((kind, content), rank, ANNOUNCEMENT_TAG))

    def poll(self) -> None:
        """Takes in the announcements that have come, and lets MPI make progress."""
        while message := self.comm.improbe(tag=ANNOUNCEMENT_TAG, status=self._status):
            kind, content = message.recv()
            if kind == "call":
                self.calls[self._status.source].append(content)
            else:
                self.handlers[kind](self._status.source, content)
        if self._outgoing and self.mpi.Request.Testall(self._outgoing):
            self._outgoing.clear()
        for lane in list(self.busy_lanes):
            lane.advance()

    def agree(self, ranks: Sequence[int], call: str, note: Any, timeout: float) -> list[Any]:
        """Waits until all `ranks` have made this call, and returns the note of each."""
        others = [rank for rank in ranks if rank != self.rank]
        for rank in others:
            self.announce(rank, "call", (call, note))
        queues = [self.calls[rank] for rank in others]

        def take() -> dict[int, Any]:
            found = {self.rank: (call, note)}
            for rank, queue in zip(others, queues, strict=True):
                if queue:
                    found[rank] = queue[0] if queue[0][0] == EXIT else queue.popleft()
            if any(each != call for each, _ in found.values()):
                raise disagreement((rank, each) for rank, (each, _) in found.items())
            return found

        def missing() -> list[int]:
            if any(queue and queue[0][0] != call for queue in queues):
                take()
            return [rank for rank in others if not self.calls[rank]]

        self.wait(lambda: all(queues) and not self._outgoing, call, missing, timeout)
        found = take()
        return [found[rank][1] for rank in ranks]

    def wait(
        self,
        is_done: Callable[[], bool],
        call: str,
        missing: Callable[[], Sequence[int]],
        timeout: float,
        sleep_after: float = _SLEEP_AFTER,
    ) -> None:
        """In a long wait `missing` is asked whom it is for, and raises if it cannot end."""
        start = time.monotonic()
        while not is_done():
            waited = time.monotonic() - start
            if waited > min(_SUSPECT_AFTER, timeout):
                ranks = missing()
                if waited > timeout:
                    whom = f" for {listed(ranks)}" if ranks else ""
                    raise TimeoutError(f"{call}: rank {self.rank} waited {timeout:g} s{whom}")
            if waited > sleep_after:
                time.sleep(min(waited / 200, 0.002))
            elif waited > _YIELD_AFTER:
                os.sched_yield()
            self.poll()

    # The end.

    def abort(self, report: str, status: int = 1) -> NoReturn:
        """Ends every rank."""
        try:
            sys.stdout.flush()
            sys.stderr.write(f"naught: rank {self.rank} of {self.size} failed: {report}\n")
            sys.stderr.flush()
            # The launcher drops the output that it has not read when the job is aborted.
            time.sleep(0.2)
        finally:
            if self.mpi is not None and os.getpid() == self._pid:
                self.mpi.COMM_WORLD.Abort(status)
            os._exit(status)

    def _on_exception(self, kind: type[BaseException], error: BaseException, trace: Any) -> None:
        if os.getpid() != self._pid:
            self._previous_hook(kind, error, trace)
            return
        try:
            if self._previous_hook is not sys.__excepthook__:
                self._previous_hook(kind, error, trace)
        finally:
            self.abort("".join(traceback.format_exception(error)).rstrip())

    def _leave(self, owns_mpi: bool) -> None:
        """Tells the other ranks, so that none waits for this one, and stays until they end too."""
        if os.getpid() != self._pid or self.mpi.Is_finalized():
            return
        queues = [self.calls[rank] for rank in range(self.size) if rank != self.rank]

        def all_left() -> bool:
            return all(queue and queue[-1][0] == EXIT for queue in queues) and not self._outgoing

        try:
            for rank in set(range(self.size)) - {self.rank}:
                self.announce(rank, "call", (EXIT, None))
            self.wait(all_left, EXIT, list, float("inf"))
            for check in self.at_exit:
                check()
        except BaseException as error:
            self.abort(f"{type(error).__name__}: {error}")
        if owns_mpi:
            self.mpi.Finalize()


@cache
def job() -> Job:
    """Starts on first use, which waits for the other ranks."""
    started = Job()
    import_module("naught.distributed.messages").open_mailbox(started)
    return started
