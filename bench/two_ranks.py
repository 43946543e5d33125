"""Times a training step on two ranks beside PyTorch's DistributedDataParallel on Gloo, and
all_reduce beside the bare MPI call. Each rank has one thread."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

RANK = str(Path(__file__).with_name("one_rank.py"))
RANKS = 2
STEP_GOAL, REDUCTION_GOAL = 2.0, 1.1


def measure(commands: list[list[str]]) -> dict[str, float]:
    """The seconds that the first rank reports."""
    threads = {"NAUGHT_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    environment = os.environ | threads | {"GLOO_SOCKET_IFNAME": "lo"}
    processes = [
        subprocess.Popen(each, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        for each in commands
    ]
    try:
        outputs = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.terminate()
    if any(process.returncode for process in processes):
        sys.exit(f"this failed: {' '.join(commands[0])}")
    return json.loads(outputs[0].splitlines()[-1])


def report(peers_python: str) -> None:
    launch = [sys.executable, "-m", "naught.distributed.launch", f"--nproc_per_node={RANKS}"]
    ours = measure([[*launch, RANK, "naught"]])
    with tempfile.TemporaryDirectory(prefix="naught_bench_") as folder:
        theirs = measure(
            [[peers_python, RANK, "torch", str(k), str(RANKS), folder] for k in range(RANKS)]
        )

    print(f"\n{RANKS} ranks, in ms{'naught':>16}{'eager':>10}{'PyTorch':>10}   PyTorch / naught")
    for model in ("mlp", "transformer"):
        traced, eager, peer = ours[model], ours[f"{model} eager"], theirs[model]
        verdict = "met" if peer / traced >= STEP_GOAL else "MISSED"
        print(
            f"{model:<20}{traced * 1e3:>10.3f}{eager * 1e3:>10.3f}{peer * 1e3:>10.3f}   "
            f"{peer / traced:.2f} (eager {peer / eager:.2f}); goal {STEP_GOAL:g}: {verdict}"
        )
    own, bare = ours["all_reduce"], ours["MPI_Allreduce"]
    verdict = "met" if own / bare <= REDUCTION_GOAL else "MISSED"
    print(
        f"all_reduce of 64 MB {own * 1e3:>10.3f}{'':>10}{theirs['all_reduce'] * 1e3:>10.3f}   "
        f"{own / bare:.2f} of MPI_Allreduce's {bare * 1e3:.3f}; goal {REDUCTION_GOAL:g}: {verdict}"
    )
