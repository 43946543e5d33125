"""Runs a function on several ranks."""

from __future__ import annotations

import atexit
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import traceback
import weakref
from collections.abc import Callable, Iterable
from multiprocessing import spawn as spawning
from pathlib import Path
from typing import Any

from naught import _C
from naught.distributed._mpiexec import command
from naught.distributed.groups import get_rank

_is_importing_main = False


class Context:
    """A job that `spawn` has started. `results` has what each rank returned, once it is joined."""

    def __init__(self, call: bytes, count: int) -> None:
        self.results: list[Any] = []
        self._count = count
        self._folder = Path(tempfile.mkdtemp(prefix="naught_spawn_"))
        self._remove_folder = weakref.finalize(self, shutil.rmtree, self._folder, True)
        (self._folder / "call").write_bytes(call)
        words = command(["-m", __name__, str(self._folder)], count)
        self._process = subprocess.Popen(words, stdin=subprocess.DEVNULL)

    def join(self, timeout: float | None = None) -> bool:
        """Returns whether the job has ended in time. Raises if a rank has failed."""
        try:
            status = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            return False
        except BaseException:
            self.terminate()
            raise
        if status != 0:
            errors = sorted(self._folder.glob("error-*"), key=os.path.getmtime)
            reason = errors[0].read_text() if errors else f"the job ended with status {status}"
            raise RuntimeError(f"spawn: {reason}")
        paths = [self._folder / f"result-{rank}" for rank in range(self._count)]
        self.results = [
            pickle.loads(each.read_bytes()) if each.exists() else None for each in paths
        ]
        return True

    def terminate(self) -> None:
        """Ends every rank."""
        self._process.terminate()
        self._process.wait()


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> Context:
    """Calls `func(*args)` on `nprocs` new ranks of this machine; by default one for each core.

    As with multiprocessing, they import the main module again. Without `join`, this process waits
    for the job when it exits, or ends it if it is a `daemon`.
    """
    if _is_importing_main:
        raise RuntimeError('spawn: a script must call it under `if __name__ == "__main__":`')
    harmless = {"start_method": ("spawn",), "backend": ("auto", "mpi")}
    for name, value in options.items():
        if value not in harmless.get(name, ()):
            raise NotImplementedError(f"spawn: the option {name}={value!r} is not supported")
    if nprocs < 1 and nprocs != -1:
        raise ValueError(f"spawn: nprocs must be positive or -1, not {nprocs}")
    preparation = spawning.get_preparation_data("rank")
    del preparation["authkey"]
    call = pickle.dumps((preparation, pickle.dumps((func, tuple(args)))))
    context = Context(call, _C.get_num_threads() if nprocs == -1 else nprocs)
    if join:
        context.join()
    else:
        atexit.register(context.terminate if daemon else context._process.wait)
    return context


def _run(folder: Path) -> None:
    global _is_importing_main
    try:
        preparation, call = pickle.loads((folder / "call").read_bytes())
        _is_importing_main = True
        spawning.prepare(preparation)
        _is_importing_main = False
        func, args = pickle.loads(call)
        (folder / f"result-{get_rank()}").write_bytes(pickle.dumps(func(*args)))
    except Exception:
        report = f"rank {get_rank()} failed:\n{traceback.format_exc()}"
        (folder / f"error-{get_rank()}").write_text(report)
        raise


if __name__ == "__main__":
    # By its own name, so that the user's code sees the same module.
    from naught.distributed._spawn import _run as run

    run(Path(sys.argv[1]))
