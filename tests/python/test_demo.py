"""The script behind `make demo`."""

import ast
import subprocess
import sys
from pathlib import Path

import naught

DEMO = Path(__file__).parents[2] / "examples" / "digits.py"


def test_the_demo_learns_through_empty_steps():
    run = subprocess.run([sys.executable, DEMO], capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    lines = (line.partition(":") for line in run.stdout.splitlines())
    report = {name: value.strip() for name, _, value in lines}
    empty_steps, steps = map(int, report["empty steps"].split(" of "))

    assert float(report["held-out accuracy"].removesuffix("%")) >= 95
    assert 0 < empty_steps < steps
    assert report["NaN weights"].startswith("0 of ")
    assert report["SIMD target"] in naught.cpu.simd_targets()
    assert "training: 100%" in run.stderr


def test_the_demo_has_no_branch():
    main = next(n for n in ast.parse(DEMO.read_text()).body if isinstance(n, ast.FunctionDef))
    branches = ast.If | ast.IfExp | ast.BoolOp | ast.Try | ast.Match | ast.While
    assert not [node.lineno for node in ast.walk(main) if isinstance(node, branches)]
