"""The models under examples/, each trained briefly."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
# The steps to take, and the line of the report that must then show at least 90%.
GOALS = {
    "mixture_of_experts": (800, "accuracy"),
    "detector": (300, "F1 score"),
    "graph_network": (600, "explained variance"),
    "recommender": (1200, "hits, known users"),
}


@pytest.mark.parametrize("name", GOALS)
def test_an_example_learns_through_empty_steps(name, tmp_path):
    steps, score = GOALS[name]
    command = [sys.executable, EXAMPLES / f"{name}.py", "--steps", str(steps)]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    lines = (line.partition(":") for line in run.stdout.splitlines())
    report = {label: value.strip() for label, _, value in lines}

    assert float(report[score].removesuffix("%")) >= 90
    assert 0 < int(report["empty steps"].split(" of ")[0]) < steps
    assert report["non-finite weights"].startswith("0 of ")
    assert "training: 100%" in run.stderr
    assert "Warning" not in run.stderr, "to_static must not fall back to eager mode"
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", GOALS)
def test_an_example_has_no_branch(name):
    *body, _main_guard = ast.parse((EXAMPLES / f"{name}.py").read_text()).body
    branches = ast.If | ast.IfExp | ast.BoolOp | ast.Try | ast.Match | ast.While
    assert not [n.lineno for part in body for n in ast.walk(part) if isinstance(n, branches)]
