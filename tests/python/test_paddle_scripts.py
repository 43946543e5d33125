"""Whole Paddle scripts, under Paddle and under `python -m naught`, sharing their checkpoints."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPTS = Path(__file__).with_name("paddle_scripts")


@pytest.mark.parametrize("script", ["mlp", "cnn", "lstm", "transformer"])
def test_a_script_trains_alike_and_resumes_in_the_other_library(script, tmp_path):
    def losses(library, start, halfway, first_step):
        python = [sys.executable, "-B", *(["-m", "naught"] if library == "naught" else [])]
        command = [*python, SCRIPTS / f"{script}.py", start, halfway, str(first_step)]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert run.returncode == 0, run.stderr
        report = json.loads(run.stdout.splitlines()[-1])
        assert report["library"] == library
        return report["losses"]

    expected = losses("paddle", "start", "paddle", 0)
    assert np.mean(expected[15:20]) < np.mean(expected[:5])
    np.testing.assert_allclose(losses("naught", "start", "naught", 0), expected, rtol=1e-4)
    np.testing.assert_allclose(losses("naught", "paddle", "unused", 10), expected[10:], rtol=1e-4)
    np.testing.assert_allclose(losses("paddle", "naught", "unused", 10), expected[10:], rtol=1e-4)
