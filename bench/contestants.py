"""Who is timed, and in what environment."""

import getpass
import os
import sys
import tempfile
from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from cases import Case
from process import Worker

CORES = len(os.sched_getaffinity(0))
TUNED_ALLOCATOR = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=8589934592:glibc.malloc.hugetlb=1"
)
# Settings that would handicap a library: older BLAS kernels, poisoned buffers, another allocator.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "NAUGHT_POISON", "GLIBC_TUNABLES")


@dataclass(frozen=True)
class Contestant:
    library: str
    # Its class in libraries/, or None for the C++ worker.
    adapter: str | None
    devices: tuple[str, ...] = ("cpu", "gpu")
    tuned: bool = False

    @property
    def name(self) -> str:
        return f"{self.library} tuned" if self.tuned else self.library

    @property
    def peer(self) -> bool:
        return self.library not in ("naught", "native")

    def enters(self, case: Case) -> bool:
        if self.library == "numpy":
            return case.mode == "forward" and not case.bfloat16
        return case.headline or self.library != "native"

    def start(self, options: Namespace, folder: Path) -> Worker:
        if self.adapter is None:
            program = [options.native]
        else:
            python = sys.executable if "paddle_api" in self.adapter else options.peers_python
            program = [python, str(Path(__file__).with_name("worker.py")), self.adapter]
        command = [*program, options.device, str(folder)]
        return Worker(self.name, command, self.environment(options.device))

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
        Contestant("naught", "paddle_api.Naught"),
        Contestant("native", None),
        Contestant("paddle", "paddle_api.Paddle", ("cpu",)),
        Contestant("torch", "pytorch.Eager"),
        Contestant("compile", "pytorch.Compiled"),
        Contestant("jax", "jax_jit.Jit"),
        Contestant("numpy", "numpy_scipy.NumPy", ("cpu",)),
    )
}
PEERS = [name for name, contestant in LIBRARIES.items() if contestant.peer]


def line_up(libraries: list[str], device: str) -> list[Contestant]:
    """On the CPU each peer enters twice, the second time with the allocator tuned."""
    chosen = [contestant for name, contestant in LIBRARIES.items() if name in libraries]
    return chosen + [replace(one, tuned=True) for one in chosen if one.peer and device == "cpu"]
