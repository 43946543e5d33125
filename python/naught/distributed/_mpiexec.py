"""The command that starts the ranks of a job."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence

from naught import _C
from naught.distributed._job import INSTALL

_OPEN_MPI_OPTIONS = ("--allow-run-as-root", "--oversubscribe", "--bind-to", "none")


def _mpiexec() -> list[str]:
    """That of this Python's environment comes first, as mpi4py loads that one's library."""
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
    program = shutil.which("mpiexec", path=os.pathsep.join(folders))
    if program is None:
        raise RuntimeError(f"more than one rank needs mpiexec; {INSTALL}")
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    is_open_mpi = any(name in version.stdout for name in ("Open MPI", "OpenRTE"))
    return [program, *(_OPEN_MPI_OPTIONS if is_open_mpi else ())]


def command(arguments: Sequence[str], per_host: int, hosts: Sequence[str] = ()) -> list[str]:
    """Runs Python's `arguments`, a script or "-m" and a module, on each rank."""
    threads = os.environ.get("NAUGHT_NUM_THREADS") or max(_C.get_num_threads() // per_host, 1)
    settings = {"NAUGHT_NUM_THREADS": threads}
    settings["OMP_NUM_THREADS"] = os.environ.get("OMP_NUM_THREADS", threads)
    # Under `python -m naught`, the ranks too get naught for `import paddle`.
    paths = [path for path in sys.path if os.path.basename(path) == "_as_paddle"]
    if paths := [*paths, *filter(None, [os.environ.get("PYTHONPATH")])]:
        settings["PYTHONPATH"] = os.pathsep.join(paths)
    rank = ["env", *(f"{name}={value}" for name, value in settings.items())]
    rank += [sys.executable, "-m", "naught.distributed._rank", *arguments]
    count = per_host * max(len(hosts), 1)
    placing = ["-host", ",".join(f"{host}:{per_host}" for host in hosts)] if hosts else []
    return rank if count == 1 and not hosts else [*_mpiexec(), *placing, "-n", str(count), *rank]
