"""How one statement is timed. native.cpp does the same."""

import os
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

QUICK = "BENCH_QUICK" in os.environ
BATCH_SECONDS = 0.001 if QUICK else 0.004
MIN_BATCHES = 2 if QUICK else 3
MAX_BATCHES = 7 if QUICK else 9
ENOUGH_SECONDS = 0.02 if QUICK else 0.15


def seconds_per_call(
    statement: str, scope: dict[str, Any], synchronize: Callable[[], object]
) -> float:
    """The median over batches of calls, with one synchronisation after each batch."""

    def clock() -> float:
        synchronize()
        return time.perf_counter()

    timer = timeit.Timer(statement, timer=clock, globals=scope)
    # Growing the batch is also the warm-up.
    calls = 1
    while (seconds := timer.timeit(calls)) < BATCH_SECONDS:
        calls *= 2
    batches = [seconds]
    while len(batches) < (MAX_BATCHES if sum(batches) < ENOUGH_SECONDS else MIN_BATCHES):
        batches.append(timer.timeit(calls))
    return statistics.median_low(batches) / calls
