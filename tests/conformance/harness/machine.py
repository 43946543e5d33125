"""Settings of the CPU backend that must not change a result. Another device has none."""

import naught
from naught import _C

from .cases import noting


def _under_each(label, values, get, put, run):
    if _C.get_device().kind != "cpu":
        return [run()]
    before, results = get(), []
    try:
        for value in values:
            put(value)
            with noting(f"{label} {value}"):
                results.append(run())
    finally:
        put(before)
    return results


def on_each_simd_target(run):
    cpu = naught.cpu
    return _under_each("target", cpu.simd_targets(), cpu.get_simd_target, cpu.set_simd_target, run)


def with_each_thread_count(run):
    return _under_each("threads", (1, 2, 3), naught.get_num_threads, naught.set_num_threads, run)
