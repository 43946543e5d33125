"""Runs the body of a test on real MPI ranks."""

import functools
import importlib
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import naught
import naught.distributed as dist

LAUNCH = [sys.executable, "-m", "naught.distributed.launch"]
MPIEXEC = [str(Path(sys.executable).with_name("mpiexec")), "-n", "2", sys.executable]


def _call(module, name, device, arguments):
    naught.set_device(device)
    getattr(importlib.import_module(module), name).__wrapped__(**arguments)


def on_ranks(count=None):
    """With no count, the test's parameter `ranks` gives it."""

    def decorate(test):
        @functools.wraps(test)
        def start(**arguments):
            call = test.__module__, test.__name__, naught.get_device(), arguments
            job = dist.spawn(_call, call, nprocs=count or arguments["ranks"], join=False)
            try:
                assert job.join(timeout=240), "the job hangs"
            finally:
                job.terminate()

        return start

    return decorate


def run_script(folder, source, command, arguments=(), **options):
    script = folder / "train.py"
    header = "import os, sys, time\nimport naught\nimport naught.distributed as dist\n"
    script.write_text(header + textwrap.dedent(source))
    return run([*command, script, *arguments], **options)


def run(words, **options):
    """The exit status, and all the output."""
    with subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    ) as process:
        try:
            output, _ = process.communicate(timeout=120)
        finally:
            process.terminate()
    return process.returncode, output


def variable(data, dtype="float64"):
    return naught.to_tensor(data, dtype, stop_gradient=False)


def assert_close(actual, expected, tolerance=1e-10):
    assert list(actual.shape) == list(np.shape(expected)), (actual, expected)
    np.testing.assert_allclose(np.asarray(actual), np.asarray(expected), tolerance, tolerance)


def assert_same(actual, expected):
    assert actual.dtype == expected.dtype and actual.place == expected.place, (actual, expected)
    assert actual.shape == expected.shape, (actual, expected)
    np.testing.assert_array_equal(actual.numpy(), expected.numpy())
