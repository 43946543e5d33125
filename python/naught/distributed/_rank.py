"""Runs a program as one rank, so that however it fails, the whole job ends."""

import io
import sys

from naught.__main__ import run_program
from naught.distributed._job import job


def main() -> None:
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
