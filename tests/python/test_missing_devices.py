"""A device that cannot be had is a clear error, and the CPU goes on."""

import os
import subprocess
import sys

import pytest

import naught


@pytest.mark.parametrize(("device", "cause"), [("gpu", "CUDA"), ("opencl", "OpenCL")])
def test_a_missing_driver_or_device_is_named(device, cause, tmp_path):
    script = f"""
import naught
try:
    naught.set_device("{device}")
except RuntimeError as error:
    print(error)
print(naught.get_device(), naught.ones([2]).sum().item())
"""
    hidden = {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": str(tmp_path)}
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | hidden, text=True
    )
    message, after = output.splitlines()
    assert message.startswith("set_device: ") and cause in message
    assert after == "cpu 2.0"


def test_xpu_says_that_it_has_no_backend():
    with pytest.raises(RuntimeError, match="Kunlunxin"):
        naught.to_tensor([1.0], place=naught.XPUPlace(0))


@pytest.mark.parametrize("make", [naught.device.Stream, naught.device.Event])
def test_the_cpu_has_no_streams(make):
    with pytest.raises(ValueError, match="cpu has no streams"):
        make("cpu")
