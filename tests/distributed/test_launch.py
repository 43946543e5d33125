import ast
import os
import sys
from pathlib import Path

import pytest

import naught
from distributed.support import LAUNCH, MPIEXEC, run_script

REPORT = """
    x = naught.ones([1])
    dist.all_reduce(x)
    words = dist.get_rank(), dist.get_world_size(), int(x), naught.get_num_threads(), *sys.argv[1:]
    os.write(1, f"{words}\\n".encode())
"""
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "NAUGHT_NUM_THREADS"}


def reports(result):
    status, output = result
    assert status == 0, output
    return sorted(map(ast.literal_eval, output.splitlines()))


def test_more_ranks_than_cores(tmp_path):
    cores = set(sorted(os.sched_getaffinity(0))[:2])
    options = {"env": ENVIRONMENT, "preexec_fn": lambda: os.sched_setaffinity(0, cores)}
    result = run_script(tmp_path, REPORT, [*LAUNCH, "--nproc_per_node=5"], ["-m", "a b"], **options)
    assert reports(result) == [(rank, 5, 5, 1, "-m", "a b") for rank in range(5)]


def test_a_list_of_hosts(tmp_path):
    result = run_script(tmp_path, REPORT, [*LAUNCH, "--ips=localhost", "--nproc_per_node=2"])
    assert [each[:3] for each in reports(result)] == [(0, 2, 2), (1, 2, 2)]


def test_ranks_of_a_plain_mpiexec_share_the_cores(tmp_path):
    found = reports(run_script(tmp_path, REPORT, MPIEXEC, env=ENVIRONMENT))
    assert [each[:3] for each in found] == [(0, 2, 2), (1, 2, 2)]
    assert found[0][3] <= max(len(os.sched_getaffinity(0)) // 2, 1)


@pytest.mark.parametrize("command", [[sys.executable], LAUNCH], ids=["python", "launch"])
def test_one_process_needs_no_mpi(tmp_path, command):
    (tmp_path / "mpi4py.py").write_text("raise ImportError")
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    result = run_script(tmp_path, REPORT, command, env=os.environ | {"PYTHONPATH": paths})
    assert reports(result) == [(0, 1, 1, naught.get_num_threads())]


def test_several_ranks_without_mpi_are_told_how_to_get_it(tmp_path):
    (tmp_path / "mpi4py.py").write_text("raise ImportError")
    status, output = run_script(tmp_path, REPORT, MPIEXEC)
    assert status != 0 and "[distributed]" in output


def test_the_manuals_example_gives_the_weights_of_one_process(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "distributed.md").read_text()
    source = page.split("```python\n")[1].split("```")[0] + "print(model.parameters()[1].tolist())"
    (alone,) = reports(run_script(tmp_path, source.replace(", 10,", ", 20,"), [sys.executable]))
    found = reports(run_script(tmp_path, source, [*LAUNCH, "--nproc_per_node=2"]))
    assert found == [pytest.approx(alone, abs=1e-6)] * 2


def test_a_paddle_program(tmp_path):
    source = "import paddle\nprint((paddle is naught, paddle.distributed.get_rank()))"
    command = [sys.executable, "-m", "naught", "-m", "paddle.distributed.launch"]
    result = run_script(tmp_path, source, [*command, "--nproc_per_node", "2"])
    assert reports(result) == [(True, 0), (True, 1)]


def test_spawn_from_a_script(tmp_path):
    source = """
        def work(offset):
            return dist.mean(naught.full([1], dist.get_rank() + offset)).item()

        if __name__ == "__main__":
            print(dist.spawn(work, (1,), nprocs=2).results)
    """
    assert reports(run_script(tmp_path, source, [sys.executable])) == [[1.5, 1.5]]
    status, output = run_script(tmp_path, "dist.spawn(print, nprocs=2)", [sys.executable])
    assert status != 0 and "__main__" in output
