"""Controls of the CPU backend: its SIMD target and its cache of buffers."""

from naught._C import (
    empty_cache,
    get_simd_target,
    memory_stats,
    reset_peak_memory,
    set_simd_target,
    simd_targets,
)

__all__ = [
    "empty_cache",
    "get_simd_target",
    "memory_stats",
    "reset_peak_memory",
    "set_simd_target",
    "simd_targets",
]
