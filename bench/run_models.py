"""Times whole training steps, and inference, beside Paddle, PyTorch and JAX (jit), on the CPU.

The exit status is 1 if naught failed or gave other results than the first peer that ran.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from contestants import LIBRARIES
from machine import describe_hardware, foreign_cpu_seconds
from models.zoo import MODELS
from report import format_ratio, format_time, print_row
from run import NOISY_LOAD
from summary import print_figure

OURS = ("naught", "eager")
# In the order in which they are trusted.
PEERS = ("torch", "jax", "paddle")
PATIENCE_SECONDS = 900

# For one model, each library's reply.
Replies = dict[str, dict[str, Any]]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--peers-python", default=sys.executable, metavar="PATH", help="has PyTorch and JAX")
    add("--model", nargs="+", choices=list(MODELS), default=list(MODELS))
    add("--only", nargs="+", choices=OURS + PEERS, default=OURS + PEERS)
    add("--save", type=Path, metavar="FILE", help="add the measurements to a JSON file")
    return parser.parse_args()


def measure(library: str, options: argparse.Namespace) -> list[dict[str, Any]]:
    print(f"Timing {library}.", flush=True)
    contestant = LIBRARIES[library]
    python = sys.executable if contestant.column == "paddle" else options.peers_python
    run = subprocess.run(
        [Path(python).absolute(), "-m", "models.measure", contestant.adapter, *options.model],
        cwd=Path(__file__).parent,
        env=contestant.environment("cpu"),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    if run.returncode:
        sys.exit(f"{library} did not start:\n{run.stderr}")
    return [json.loads(line) for line in run.stdout.splitlines()]


def without_failures(model: str, replies: Replies) -> Replies:
    """Reports each library that failed, or disagrees with the most trusted one."""
    passed: Replies = {}
    for library in (name for name in PEERS + OURS if name in replies):
        reply = replies[library]
        failure = reply.get("failure")
        if passed and not failure:
            expected = np.array(next(iter(passed.values()))["results"])
            gap = np.abs(reply["results"] - expected).max() / np.abs(expected).max()
            failure = None if gap <= 1e-3 else f"its results are off by {gap:.1e}"
        if failure:
            print(f"Not timed: {library}, {model}: {failure}")
        else:
            passed[library] = reply
    return passed


def speedup(replies: Replies, ours: str) -> float | None:
    times = [replies[peer]["seconds"] for peer in PEERS if peer in replies]
    return min(times) / replies[ours]["seconds"] if times and ours in replies else None


def print_tables(table: dict[str, Replies]) -> None:
    print("\nA step with Adam, or an inference. naught is under jit.to_static, and eager is not.")
    print_row("", [*OURS, *PEERS, "ratio", "eager"])
    for model, replies in table.items():
        times = [format_time(replies.get(name, {}).get("seconds")) for name in OURS + PEERS]
        print_row(model, [*times, *(format_ratio(speedup(replies, name)) for name in OURS)])

    print("\nPeak memory in MB, beyond what the imports take")
    print_row("", OURS + PEERS)
    for model, replies in table.items():
        peaks = {name: f"{reply['bytes'] / 1e6:.1f}" for name, reply in replies.items()}
        print_row(model, [peaks.get(name, "-") for name in OURS + PEERS])

    print("\nSummary")
    for model, replies in table.items():
        ratio = speedup(replies, "naught")
        print_figure(f"{model}: fastest peer / naught", ratio, least=MODELS[model].goal)
        if MODELS[model].trains and {"naught", "torch"} <= replies.keys():
            ratio = replies["naught"]["bytes"] / replies["torch"]["bytes"]
            print_figure(f"{model}: peak memory, naught / torch", ratio, most=1)


def main() -> int:
    options = parse_options()
    saved = json.loads(options.save.read_text()) if options.save and options.save.exists() else {}
    started, foreign = time.monotonic(), foreign_cpu_seconds()
    for library in options.only:
        for model, reply in zip(options.model, measure(library, options), strict=True):
            saved.setdefault(model, {})[library] = reply
    elapsed = time.monotonic() - started
    if options.save:
        options.save.write_text(json.dumps(saved) + "\n")

    table = {model: without_failures(model, saved[model]) for model in options.model}
    print_tables(table)
    print(f"\n{describe_hardware()}. The run took {elapsed:.0f} s.")
    if any(replies.keys() - set(options.only) for replies in table.values()):
        print(f"NOT SIDE BY SIDE: the other libraries' times are from {options.save}")
    if (load := (foreign_cpu_seconds() - foreign) / elapsed) > NOISY_LOAD:
        print(f"NOISY: other programs used {load:.2f} cores. Expect slow threads.")
    ran = set(OURS) & set(options.only)
    return int(any(ran - replies.keys() for replies in table.values()))


if __name__ == "__main__":
    sys.exit(main())
