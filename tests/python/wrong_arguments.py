"""Calls every operator with arguments of all the wrong kinds. A crash would end the test run, so
test_errors.py runs this in a process of its own; the last line printed is the call that died."""

import inspect
import math
import random

import naught

EXPECTED = (ValueError, TypeError, IndexError, MemoryError)
RANDOM_CALLS = 100

# Sizes are either small or far beyond any memory, so that no call is merely slow.
WRONG = [
    *["None", "object()", "'text'", "'\\udc80'", "b'x'", "{}", "True", "1j"],
    *["0", "1", "-1", "-9", "2**62", "2**63 - 1", "-(2**63)", "2**64"],
    *["0.5", "1e300", "math.nan", "math.inf", "-math.inf"],
    *["[]", "[0]", "[-1]", "[0, 0]", "[1, 0]", "[-1, 2**62]", "[2**62, 2**62]", "[-(2**63)]"],
    *["[1] * 12", "[None]", "[[1], [2, 3]]", "[ones([2]), ones([])]", "[ones([0, 3])] * 2"],
    *["'bool'", "'int8'", "'bfloat16'", "'complex64'"],
    *["ones([])", "ones([0])", "ones([2, 3])", "ones([3, 0])", "ones([1] * 11)"],
    *["ones([3], 'bool')", "ones([0], 'int64')", "ones([3], 'uint8')", "ones([3], 'complex64')"],
    *["naught.to_tensor(-(2**63))", "naught.to_tensor([-1, 0, 2**62])", "ones([3]).expand([2, 3])"],
    *[
        "naught.to_tensor([math.nan], stop_gradient=False)",
        "naught.SelectedRows([1], ones([1]), 2)",
    ],
]

# Plausible values for required parameters, so that a wrong one gets past the others' checks.
PLAUSIBLE = {
    **dict.fromkeys(["shape", "repeat_times"], "[3, 2]"),
    **dict.fromkeys(["fill_value", "start", "stop", "num", "num_rows", "n", "chunks"], "2"),
    **dict.fromkeys(["mask", "condition"], "ones([3], 'bool')"),
    "num_or_sections": "2",
    "axis": "0",
    "perm": "[1, 0]",
    "dtype": "'int32'",
    "index": "naught.to_tensor([0, 1])",
    "indices": "naught.to_tensor([[0]])",
    "weight": "ones([3, 2])",
}


def calls(operator):
    """Source text for each parameter: one wrong value at a time, and then several at once."""
    parameters = inspect.signature(operator).parameters
    required = [name for name, p in parameters.items() if p.default is p.empty]
    plausible = {name: PLAUSIBLE.get(name, "ones([2, 3])") for name in required}
    for name in parameters:
        for wrong in WRONG:
            yield plausible | {name: wrong}
    rng = random.Random(operator.__name__)
    for _ in range(RANDOM_CALLS):
        names = [*required, rng.choice(list(parameters))]
        yield {name: rng.choice(WRONG) for name in names}


def sweep(device):
    naught.set_device(device)
    scope = {"naught": naught, "ones": naught.ones, "math": math}
    makers = {text: eval(f"lambda: {text}", scope) for text in [*WRONG, *PLAUSIBLE.values()]}
    for operator in naught._C.operators:
        for call in calls(operator):
            print(operator.__name__, call, flush=True)
            arguments = {name: makers[text]() for name, text in call.items()}
            try:
                operator(**arguments)
                naught.device.synchronize()
            except EXPECTED as error:
                assert str(error).startswith(operator.__name__), error
    print("survived")
