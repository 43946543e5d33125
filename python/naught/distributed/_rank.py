"""Runs a program as one rank, so that however it fails, the whole job ends."""

import ctypes
import io
import signal
import sys

from naught.__main__ import run_program
from naught.distributed._environment import placement
from naught.distributed._job import job

_PR_SET_PDEATHSIG = 1


def main() -> None:
    # Open MPI's ranks would outlive an mpiexec that is killed.
    if placement()[1] > 1:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Whole lines, so that those of different ranks do not mix.
        sys.stdout.reconfigure(line_buffering=True, write_through=False)
    own = job()
    try:
        sys.exit(run_program())
    except SystemExit as end:
        if end.code in (None, 0) or own.size == 1:
            raise
        if isinstance(end.code, int):
            own.abort(f"it exited with status {end.code}", end.code % 256 or 1)
        own.abort(str(end.code))


if __name__ == "__main__":
    main()
