"""Options and set-up for every Python test."""

import os
import random
from pathlib import Path

import pytest

# The library reads this once, when it is loaded.
os.environ.setdefault("NAUGHT_POISON", "1")

CONFORMANCE = Path(__file__).parent / "conformance"


def pytest_addoption(parser):
    group = parser.getgroup("naught")
    group.addoption("--device", default="cpu", metavar="NAME", help="run on cpu, gpu or opencl")
    group.addoption(
        "--family",
        action="append",
        default=[],
        metavar="NAMES",
        help="test only the rows of these modules of conformance/table, parted by commas",
    )
    group.addoption(
        "--exhaustive",
        action="store_true",
        help="cross every size with every variant in the costly conformance tests too",
    )
    group.addoption(
        "--sample",
        type=int,
        metavar="N",
        help="run only N of the conformance tests, the same ones each time",
    )


def pytest_configure(config):
    import naught
    from conformance import options

    options.families = [name for names in config.getoption("--family") for name in names.split(",")]
    options.exhaustive = config.getoption("--exhaustive")
    if (config.getoption("--sample") or 0) < 0:
        raise pytest.UsageError("--sample must not be negative")
    try:
        naught.set_device(config.getoption("--device"))
    except (RuntimeError, ValueError) as error:
        raise pytest.UsageError(f"--device: {error}") from error


# Last, so that the sample is drawn from what -k and -m have left.
@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    count = config.getoption("--sample")
    if count is None:
        return
    candidates = [item for item in items if item.path.is_relative_to(CONFORMANCE)]
    # The seed is fixed because every xdist worker must collect the same tests.
    random.Random(0).shuffle(candidates)
    dropped = set(candidates[count:])
    config.hook.pytest_deselected(items=candidates[count:])
    items[:] = [item for item in items if item not in dropped]
