"""A job that goes wrong ends within 10 seconds, says why, and leaves no process."""

import signal
import subprocess
import time
from datetime import timedelta
from pathlib import Path

import pytest

import naught
import naught.distributed as dist
from distributed.support import LAUNCH, MPIEXEC, on_ranks, run_script

PRELUDE = """
rank, x = dist.get_rank(), naught.ones([2, 3])
print("started", os.getpid(), time.monotonic(), flush=True)
"""
# What rank 0 does, what rank 1 does, and what the output must hold.
FAULTS = {
    "different collectives": (
        "dist.all_reduce(x)",
        "dist.broadcast(x, 0)",
        ["rank 0: all_reduce(float32 [2, 3], SUM)", "rank 1: broadcast(float32 [2, 3], src=0)"],
    ),
    "different shapes": ("dist.all_reduce(x)", "dist.all_reduce(x[:0])", ["[2, 3]", "[0, 3]"]),
    "a collective and a recv": ("dist.barrier()", "dist.recv(x, 0)", ["barrier()", "recv(float32"]),
    "both receive": ("dist.recv(x, 1)", "dist.recv(x, 0)", ["src=1", "src=0"]),
    "a message that nobody receives": ("dist.send(x, 1)", "pass", ["never received the send"]),
    "a rank ends early": ("dist.barrier()", "pass", ["rank 1: the end of the program"]),
    "a rank has fewer batches": (
        "model = naught.DataParallel(naught.nn.Linear(3, 1)); [model(x).backward() for _ in 'ab']",
        "model = naught.DataParallel(naught.nn.Linear(3, 1)); model(x).backward()",
        ["backward of DataParallel", "in_lockstep"],
    ),
    "an exception while the other waits": ("dist.barrier()", "1 / 0", ["rank 1 of 2", "1 / 0"]),
    "an exception while the other works": ("time.sleep(60)", "1 / 0", ["ZeroDivisionError"]),
    "an exit status": ("time.sleep(60)", "sys.exit(3)", ["rank 1 of 2", "status 3"]),
    "an exit message": ("time.sleep(60)", "sys.exit('no data')", ["rank 1 of 2 failed: no data"]),
    "a kill": ("dist.barrier()", "time.sleep(0.3); os.kill(os.getpid(), 9)", ["signal 9"]),
    "a sudden exit": ("dist.barrier()", "time.sleep(0.3); os._exit(4)", []),
}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


def assert_all_end(pids, deadline):
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert time.monotonic() < deadline


def check_fault(folder, command, fault, prelude=""):
    first, second, expected = FAULTS[fault]
    source = f"{prelude}{PRELUDE}if rank == 0:\n    {first}\nelse:\n    {second}\n"
    status, output = run_script(folder, source, command)
    assert status != 0 and all(text in output for text in expected), output
    starts = [line.split()[1:] for line in output.splitlines() if line.startswith("started")]
    assert_all_end([pid for pid, _ in starts], max(float(moment) for _, moment in starts) + 10)


@pytest.mark.parametrize("fault", FAULTS)
def test_fault(tmp_path, fault):
    check_fault(tmp_path, [*LAUNCH, "--nproc_per_node", "2"], fault)


@pytest.mark.parametrize("fault", ["an exception while the other works", "a rank ends early"])
def test_fault_under_a_plain_mpiexec(tmp_path, fault):
    check_fault(tmp_path, MPIEXEC, fault, "dist.init_parallel_env()")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_ranks_end_with_the_launcher(tmp_path, number):
    script = tmp_path / "train.py"
    script.write_text("import os, time\nprint(os.getpid())\ntime.sleep(60)")
    command = [*LAUNCH, "--nproc_per_node", "2", script]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as launcher:
        pids = [int(launcher.stdout.readline()) for _ in range(2)]
        launcher.send_signal(number)
        assert_all_end([*pids, launcher.pid], time.monotonic() + 10)


@on_ranks(2)
def test_every_rank_raises_and_can_go_on():
    rank, x = dist.get_rank(), naught.ones([2, 3])
    group = dist.new_group()
    calls = [
        (lambda: dist.all_reduce(x, rank), "SUM.*\n.*MAX"),
        (lambda: dist.all_reduce(x, group=[None, group][rank]), "in group 1"),
        (lambda: dist.broadcast(x, rank), "src=0.*\n.*src=1"),
        (lambda: dist.all_gather([], x.cast(["int8", "int32"][rank])), "int8.*\n.*int32"),
        (
            lambda: dist.alltoall_single(x * 1, x, [2, 0]),
            r"sends \[\[2, 3\], \[0, 3\]\] and expects",
        ),
        (lambda: dist.functional.alltoall_single(x[:, rank:]), r"\[1, 2\]"),
        (lambda: dist.reduce_scatter(x * 1, [x, x[rank:]]), "reduce_scatter"),
        (lambda: dist.scatter(x[rank:], [x, x]), r"into float32 \[1, 3\]"),
        (lambda: dist.new_group([rank]), r"new_group\(\[1\]\)"),
        (lambda: naught.DataParallel(naught.nn.Linear(2, rank)), r"weight: float32 \[2, 0\]"),
    ]
    for call, text in calls:
        with pytest.raises(RuntimeError, match=f"do not match:(.*\n)+.*{text}"):
            call()
        dist.barrier()
    if rank == 0:
        dist.send(x, 1)
    else:
        with pytest.raises(RuntimeError, match=r"send\(float32 \[2, 3\].*\n.*recv\(float32 \[3\]"):
            dist.recv(x[0], 0)


@on_ranks(2)
def test_a_timeout_names_the_call_and_the_rank():
    group = dist.new_group(timeout=timedelta(seconds=0.2))
    if dist.get_rank() == 0:
        with pytest.raises(
            TimeoutError, match=r"src=1\) in group 1: rank 0 waited 0.2 s for rank 1"
        ):
            dist.recv(naught.ones([1]), 1, group)
        dist.send(naught.ones([1]), 1)
    else:
        dist.recv(naught.ones([1]), 0)


def fail_on_rank_1():
    if dist.get_rank() == 1:
        raise KeyError("a missing label")
    dist.barrier()


def test_spawn_raises_the_error_of_the_rank():
    with pytest.raises(RuntimeError, match=r"(?s)rank 1 failed.*a missing label"):
        dist.spawn(fail_on_rank_1, nprocs=2)
