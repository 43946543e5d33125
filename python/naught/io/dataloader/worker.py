"""The life of a worker process."""

from __future__ import annotations

import gc
import os
import pickle
import random
import select
import signal
import socket
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import cycle
from typing import NamedTuple

import numpy as np

from naught import _C
from naught._C import Place
from naught.io.dataloader import worker_info
from naught.io.dataloader.fetch import Source
from naught.io.dataloader.mailbox import Mailbox
from naught.io.dataloader.worker_info import WorkerInfo

HOST = Place("cpu")
# The seconds that a worker who is no longer wanted has to finish its batch.
GRACE = 1.0


class Failure(NamedTuple):
    """A reply in place of a batch."""

    error: BaseException


def serve(
    line: socket.socket,
    mailboxes: Sequence[Mailbox],
    source: Source,
    info: WorkerInfo,
    init: Callable[[int], None] | None,
) -> None:
    """Answers the request in each mailbox in turn, until the parent hangs up. A byte on the line
    says that a mailbox is the other side's."""
    _leave_parent(line, info)
    current_pass = None
    with suppress(ConnectionError):
        for mailbox in cycle(mailboxes):
            if not line.recv(1):
                return
            try:
                number, request = mailbox.take(HOST)
                if current_pass is None and init is not None:
                    init(info.id)
                if number != current_pass:
                    current_pass, fetch = number, source.open(HOST)
                mailbox.put(fetch(request))
            except Exception as error:
                mailbox.put(Failure(_portable(error, info.id)))
            line.send(b".")


def _leave_parent(line: socket.socket, info: WorkerInfo) -> None:
    gc.freeze()  # The parent's garbage is not ours to finalise, nor its pages to copy.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it, and hangs up.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_after_hangup, args=(line,), daemon=True).start()
    _C.set_tracer(None)
    _C.set_device(HOST)
    _C.set_num_threads(1)
    worker_info.current = info
    # As in Paddle, so that random transforms agree.
    random.seed(info.seed + info.id)
    _C.seed(info.seed + info.id)
    entropy = [info.id, info.seed & 0xFFFFFFFF, info.seed >> 32, 0]
    np.random.seed(np.random.SeedSequence(entropy).generate_state(4))


def _exit_after_hangup(line: socket.socket) -> None:
    """Ends a worker that is stuck in its dataset when the parent has died."""
    poller = select.poll()
    poller.register(line, select.POLLHUP)
    poller.poll()
    time.sleep(GRACE)
    os._exit(1)


def _portable(error: Exception, worker: int) -> BaseException:
    """The error with its traceback as a note, or a RuntimeError if it cannot be pickled."""
    trace = "".join(traceback.format_exception(error))
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"Raised in DataLoader worker {worker}:\n{trace}")
    return copy
