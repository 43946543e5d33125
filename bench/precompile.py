"""Fills the compilers' disk caches on all cores, since nothing may run beside a timing."""

import collections
import contextlib
import math
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import Case
from contestants import CORES, LIBRARIES

# For each device, the libraries that compile, and the share of the cores that each one gets.
SHARES = {"cpu": {"compile": 1.0, "jax": 0.5}, "gpu": {"compile": 0.75, "jax": 0.25, "naught": 0.1}}
# Starting a process costs about as much as compiling this many cases.
CASES_PER_PROCESS = 6


def precompile(cases: list[Case], options: Namespace, folder: Path) -> dict[tuple[str, str], str]:
    """Returns the crashes and hangs, by library and case: they are too slow to repeat."""
    shares = SHARES[options.device]
    pending = {
        library: collections.deque(
            case
            for case in cases
            if LIBRARIES[library].enters(case) and not case.too_slow_for(library)
        )
        for library in shares
        if library in options.only
    }
    crashes = {}

    def drain(library: str) -> None:
        with LIBRARIES[library].start(options, folder) as worker, contextlib.suppress(IndexError):
            while True:
                case = pending[library].popleft()
                failure = worker.ask(case.request("compile")).get("failure", "")
                if failure.startswith(("crashed", "hung")):
                    crashes[library, case.name] = failure

    processes = [
        library
        for library in pending
        for _ in range(
            min(
                math.ceil(CORES * shares[library]),
                math.ceil(len(pending[library]) / CASES_PER_PROCESS),
            )
        )
    ]
    with ThreadPoolExecutor(max(1, len(processes))) as pool:
        try:
            list(pool.map(drain, processes))
        finally:
            # After an interrupt, the threads stop at their next case.
            for waiting in pending.values():
                waiting.clear()
    return crashes
