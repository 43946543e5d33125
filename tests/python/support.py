"""What the behaviour tests share: making inputs, reading results, and fresh interpreters."""

import contextlib
import functools
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import naught

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
COMPLEXES = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEXES]

# Two units in the last place for the half types, which round once; the rest may accumulate.
TOLERANCE = {
    "float16": 2.0**-9,
    "bfloat16": 2.0**-6,
    "float32": 1e-5,
    "float64": 1e-12,
    "complex64": 1e-5,
    "complex128": 1e-12,
}


def leaf(data, dtype="float64"):
    """A tensor that collects gradients."""
    return naught.to_tensor(np.asarray(data), dtype=dtype, stop_gradient=False)


def read(tensor):
    """The elements as an array. bfloat16, which NumPy lacks, is widened to float32."""
    array = tensor.numpy()
    if tensor.dtype == naught.bfloat16:
        return np.asarray(array.astype(np.uint32) << 16).view(np.float32)
    return array


def check(tensor, expected, dtype=None, atol=0.0):
    """Asserts the shape, the values to the precision of the dtype, and the dtype if given."""
    expected = np.asarray(expected)
    assert tensor is not None
    assert tensor.shape == list(expected.shape)
    if dtype is not None:
        assert tensor.dtype.name == dtype
    if tensor.dtype.name in TOLERANCE:
        actual = read(tensor)
        wide = actual.astype(np.promote_types(actual.dtype, np.float64))
        np.testing.assert_allclose(wide, expected, rtol=TOLERANCE[tensor.dtype.name], atol=atol)
    else:
        np.testing.assert_array_equal(read(tensor), expected)


def check_zero_gradient(*tensors):
    """Asserts that each tensor has a gradient of its own shape and dtype, and exactly zero."""
    for tensor in tensors:
        check(tensor.grad, np.zeros(tensor.shape), tensor.dtype.name)


@contextlib.contextmanager
def raises(exception, match=None):
    """As pytest.raises, and waits for the device, which may report an error only then."""
    with pytest.raises(exception, match=match) as caught:
        yield caught
        naught.device.synchronize()


@contextlib.contextmanager
def _setting(getter, setter, value):
    previous = getter()
    setter(value)
    try:
        yield
    finally:
        setter(previous)


default_dtype = functools.partial(_setting, naught.get_default_dtype, naught.set_default_dtype)
default_device = functools.partial(_setting, naught.get_device, naught.set_device)
thread_count = functools.partial(_setting, naught.get_num_threads, naught.set_num_threads)


def finite_differences(function, array, step=1e-6):
    """The gradient of a scalar NumPy function, by central differences."""
    gradient = np.zeros(array.shape)
    for position in np.ndindex(array.shape):
        nudge = np.zeros(array.shape)
        nudge[position] = step
        gradient[position] = (function(array + nudge) - function(array - nudge)) / (2 * step)
    return gradient


def run_python(source, **environment):
    """Runs `source` in a fresh interpreter, asserts that it succeeds, and returns its output."""
    inherited = {key: value for key, value in os.environ.items() if key != "NAUGHT_NUM_THREADS"}
    inherited["PYTHONPATH"] = os.pathsep.join(sys.path)
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == 0, process.stdout[-500:] + process.stderr[-2000:]
    return process.stdout.strip()
