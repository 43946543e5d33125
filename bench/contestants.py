"""Who is timed, and in what environment."""

import getpass
import os
import sys
import tempfile
from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from cases import MAIN_FAMILIES, Case
from process import Worker

CORES = len(os.sched_getaffinity(0))
TUNED_ALLOCATOR = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=8589934592:glibc.malloc.hugetlb=1"
)
# Settings that would handicap a library: older BLAS kernels, poisoned buffers, another allocator.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "NAUGHT_POISON", "GLIBC_TUNABLES")
OURS = ("naught", "native", "eager")


@dataclass(frozen=True)
class Contestant:
    library: str
    # Its class in libraries/, or None for the C++ worker.
    adapter: str | None
    # Its cell in each row.
    column: str
    devices: tuple[str, ...] = ("cpu", "gpu")
    tuned: bool = False

    @property
    def name(self) -> str:
        return f"{self.library} tuned" if self.tuned else self.library

    @property
    def peer(self) -> bool:
        return self.library not in OURS

    def enters(self, case: Case) -> bool:
        if not case.operator.spellings(self.column):
            return False
        if case.traced:
            return self.library in ("naught", "eager", "compile", "jax")
        if (self.tuned or self.library == "compile") and case.family not in MAIN_FAMILIES:
            return False
        if self.library == "numpy":
            return case.mode == "forward" and not case.bfloat16
        return case.headline if self.library == "native" else self.library != "eager"

    def start(self, options: Namespace, folder: Path) -> Worker:
        if self.adapter is None:
            program = [options.native]
        else:
            python = sys.executable if "paddle_api" in self.adapter else options.peers_python
            program = [python, str(Path(__file__).with_name("worker.py")), self.adapter]
        pace = {"BENCH_QUICK": "1"} if options.quick else {}
        command = [*program, options.device, str(folder)]
        return Worker(self.name, command, self.environment(options.device) | pace)

    def environment(self, device: str) -> dict[str, str]:
        variables = {name: value for name, value in os.environ.items() if name not in UNSET}
        if self.tuned:
            variables["GLIBC_TUNABLES"] = TUNED_ALLOCATOR
        if self.library == "paddle":
            # Its default is one thread.
            variables.setdefault("OMP_NUM_THREADS", str(CORES))
        # Beside the cache that torch.compile keeps by default.
        jax_cache = Path(tempfile.gettempdir(), f"naught_bench_jax_{getpass.getuser()}")
        return variables | {
            # The driver compiles in parallel itself.
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "JAX_PLATFORMS": "cuda" if device == "gpu" else "cpu",
            "JAX_COMPILATION_CACHE_DIR": str(jax_cache),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }


LIBRARIES = {
    contestant.library: contestant
    for contestant in (
        Contestant("naught", "paddle_api.Naught", "paddle"),
        Contestant("native", None, "paddle"),
        Contestant("eager", "paddle_api.Eager", "paddle"),
        Contestant("paddle", "paddle_api.Paddle", "paddle", ("cpu",)),
        Contestant("torch", "pytorch.Eager", "torch"),
        Contestant("compile", "pytorch.Compiled", "torch"),
        Contestant("jax", "jax_jit.Jit", "jax"),
        Contestant("numpy", "numpy_scipy.NumPy", "numpy", ("cpu",)),
    )
}
PEERS = [name for name, contestant in LIBRARIES.items() if contestant.peer]


def line_up(options: Namespace, cases: list[Case]) -> list[Contestant]:
    """On the CPU each peer may enter twice, the second time with the allocator tuned."""
    chosen = [contestant for name, contestant in LIBRARIES.items() if name in options.only]
    if options.device == "cpu" and not options.quick:
        chosen += [replace(one, tuned=True) for one in chosen if one.peer]
    return [one for one in chosen if any(map(one.enters, cases))]
