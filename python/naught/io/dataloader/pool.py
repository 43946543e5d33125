"""Worker processes, as their parent sees them.

The parent has no thread for them, and the sockets carry only a byte for each batch, so neither side
ever waits to send.
"""

from __future__ import annotations

import multiprocessing
import os
import select
import signal
import socket
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from naught._C import Place
from naught.io.dataloader.fetch import END, Source
from naught.io.dataloader.mailbox import Mailbox
from naught.io.dataloader.worker import GRACE, Failure, serve
from naught.io.dataloader.worker_info import WorkerInfo

# The seconds between two looks at the workers other than the one that is awaited.
_PATROL = 0.25

_lines: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _drop_inherited_lines() -> None:
    """A worker learns that its parent has gone only if no other process holds the parent's end."""
    for line in _lines:
        line.close()


os.register_at_fork(after_in_child=_drop_inherited_lines)


class _Worker:
    def __init__(
        self, source: Source, depth: int, info: WorkerInfo, init: Callable[[int], None] | None
    ) -> None:
        self.id = info.id
        self.line, far_end = socket.socketpair()
        _lines.add(self.line)
        self.mailboxes = [Mailbox() for _ in range(depth)]
        self._asked = self._answered = 0
        self._poller = select.poll()
        self._poller.register(self.line, select.POLLIN)
        self.process = multiprocessing.get_context("fork").Process(
            target=serve, args=(far_end, self.mailboxes, source, info, init), daemon=True
        )
        with far_end:
            self.process.start()

    def ask(self, request: Any) -> None:
        self.mailboxes[self._asked % len(self.mailboxes)].put(request)
        self._asked += 1
        with suppress(ConnectionError):  # Its death is told when its answer is due.
            self.line.send(b".", socket.MSG_NOSIGNAL)

    def has_news(self, seconds: float) -> bool:
        return bool(self._poller.poll(seconds * 1000))

    def answer(self) -> Mailbox:
        with suppress(ConnectionError):
            if self.line.recv(1):
                self._answered += 1
                return self.mailboxes[(self._answered - 1) % len(self.mailboxes)]
        raise self.death()

    def death(self) -> RuntimeError:
        self.process.join(GRACE)
        code = self.process.exitcode
        how = f"exited with code {code}"
        if code is not None and code < 0:
            how = f"was killed by signal {-code} ({signal.strsignal(-code)})"
            how += ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        return RuntimeError(f"DataLoader: worker {self.id} (pid {self.process.pid}) {how}")


def _stop(workers: list[_Worker], parent: int) -> None:
    if os.getpid() != parent:
        return
    for worker in workers:
        worker.line.close()
    deadline = time.monotonic() + GRACE
    for worker in workers:
        worker.process.join(max(deadline - time.monotonic(), 0))
        worker.process.kill()
        worker.process.join()
        for mailbox in worker.mailboxes:
            mailbox.close()
    workers.clear()


class Pool:
    """The workers end when it is closed or dropped, when anything goes wrong, and with Python."""

    def __init__(
        self, source: Source, count: int, depth: int, seed: int, init: Callable[[int], None] | None
    ) -> None:
        self._workers: list[_Worker] = []
        self._depth = depth
        self._passes = 0
        # Whose answers are due, in order.
        self._due: deque[_Worker] = deque()
        self._parent = os.getpid()
        self.close = weakref.finalize(self, _stop, self._workers, self._parent)
        for number in range(count):
            info = WorkerInfo(number, count, source.dataset, seed)
            self._workers.append(_Worker(source, depth, info, init))

    def is_open(self) -> bool:
        return self.close.alive and os.getpid() == self._parent

    def run(self, requests: Iterable[Any], timeout: float, place: Place) -> Iterator[Any]:
        """The answers, in order. The workers have begun when it returns."""
        answers = self._run(iter(requests), timeout, place)
        next(answers)
        return answers

    def _run(self, requests: Iterator[Any], timeout: float, place: Place) -> Iterator[Any]:
        def ask(worker: _Worker) -> None:
            for request in islice(requests, 1):
                worker.ask((self._passes, request))
                self._due.append(worker)

        try:
            while self._due:  # The rest of a pass that was left.
                self._await(self._due.popleft(), timeout)
            self._passes += 1
            for worker in self._workers * self._depth:
                ask(worker)
            yield None
            while self._due:
                worker = self._due.popleft()
                batch = self._await(worker, timeout).take(place)
                if isinstance(batch, Failure):
                    raise batch.error
                if batch is not END:
                    ask(worker)
                    yield batch
        except GeneratorExit:
            raise
        except BaseException:
            self.close()
            raise

    def _await(self, worker: _Worker, timeout: float) -> Mailbox:
        start = time.monotonic()
        while not worker.has_news(min(_PATROL, timeout or _PATROL)):
            # It may be waiting for a lock that a dead one holds.
            for other in self._workers:
                if not other.process.is_alive():
                    raise other.death()
            if 0 < timeout <= time.monotonic() - start:
                raise RuntimeError(f"DataLoader: worker {worker.id} timed out after {timeout} s")
        return worker.answer()
