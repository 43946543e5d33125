"""The hardware, how busy it is, and what importing naught costs on it."""

import os
import platform
import re
import statistics
import subprocess
import sys
from pathlib import Path

from contestants import CORES

IMPORT_PROBE = """
import os, time
def threads(): return len(os.listdir("/proc/self/task"))
start = time.perf_counter()
import numpy
middle, before = time.perf_counter(), threads()
import naught
print(middle - start, time.perf_counter() - middle, threads() - before)
"""
FIRST_CALL_PROBE = """
import sys, time, naught
naught.set_device(sys.argv[1])
def hundred_operators(x, y):
    for _ in range(20):
        x = naught.tanh(x * y + 1) - x.mean()
    return x
x = naught.ones([64, 64])
x.stop_gradient = False
start = time.perf_counter()
naught.jit.to_static(hundred_operators)(x, x * 2).sum().item()
print(time.perf_counter() - start)
"""


def describe_hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {CORES} cores, {platform.platform()}"


def foreign_cpu_seconds() -> float:
    """A clock of the time that our cores gave to others. Workers count as others until they end."""
    ours = {f"cpu{index}" for index in os.sched_getaffinity(0)}
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    user, nice, system, steal = 1, 2, 3, 8
    ticks = sum(int(row[i]) for row in rows if row[0] in ours for i in (user, nice, system, steal))
    return ticks / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def measure_imports() -> dict[str, float]:
    """Seconds for NumPy, then seconds and threads that naught adds; medians of fresh processes."""
    command = [sys.executable, "-c", IMPORT_PROBE]
    runs = [map(float, subprocess.check_output(command).split()) for _ in range(5)]
    medians = map(statistics.median, zip(*runs, strict=True))
    return dict(zip(("numpy", "naught", "threads"), medians, strict=True))


def measure_first_call(device: str) -> float:
    """Seconds for the first call of a traced function; the median of fresh processes."""
    command = [sys.executable, "-c", FIRST_CALL_PROBE, device]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(3))
