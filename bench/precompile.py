"""Fills the compilers' disk caches on all cores, since nothing may run beside a timing."""

import itertools
import queue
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
    """Returns the crashes, by library and case: they take too long to be worth repeating."""
    crashes = {}

    def drain(library: str, pending: queue.SimpleQueue[Case | None]) -> None:
        with LIBRARIES[library].start(options, folder) as worker:
            while case := pending.get():
                failure = worker.ask(case.request("compile")).get("failure", "")
                if failure.startswith("crashed"):
                    crashes[library, case.name] = failure

    tasks = []
    for library, share in SHARES[options.device].items():
        if library in options.only:
            count = max(1, min(round(CORES * share), len(cases) // CASES_PER_PROCESS))
            pending: queue.SimpleQueue[Case | None] = queue.SimpleQueue()
            for item in itertools.chain(cases, [None] * count):
                pending.put(item)
            tasks += [(library, pending)] * count
    with ThreadPoolExecutor(max(1, len(tasks))) as pool:
        for future in [pool.submit(drain, *task) for task in tasks]:
            future.result()
    return crashes
