"""Runs models in one library: python -m models.measure MODULE.CLASS MODEL...

It writes a line of JSON for each model. Each runs in a fork, so that its peak memory is its own.
"""

import ctypes
import importlib
import json
import multiprocessing
import os
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from models.net import Net
from models.zoo import MODELS
from timing import seconds_per_call

# Enough for a compiled step to have been replayed, and for a wrong gradient to show in the loss.
CHECKED_CALLS = 4
WARM_UP_SECONDS = 0.15


def memory(field: str) -> int:
    return int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024


def measure(library: type[Net], name: str, layout: str) -> dict[str, Any]:
    # Memory that the imports have freed would be reused unseen.
    ctypes.CDLL(None).malloc_trim(0)
    before = memory("RssAnon")
    call = library(MODELS[name], layout).prepare()
    results = [call().reshape([-1])[:100].tolist() for _ in range(CHECKED_CALLS)]
    # Threads and allocators take a while to settle.
    warm = time.monotonic() + WARM_UP_SECONDS
    while time.monotonic() < warm:
        call()
    seconds = seconds_per_call("call()", {"call": call}, lambda: None)
    # The library's own code, which is mapped from files, does not count.
    peak = memory("VmHWM") - memory("RssFile") - before
    return {"seconds": seconds, "bytes": peak, "results": results}


def measure_apart(library: type[Net], name: str, layout: str) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(measure, library, name, layout).result()


def main(adapter: str, *names: str) -> None:
    # What a library prints must not get into the replies.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    module, name = adapter.split(".")
    library = getattr(importlib.import_module(f"models.{module}"), name)
    library.load()
    for name in names:
        layouts = library.layouts if MODELS[name].sees_images else Net.layouts
        try:
            runs = [measure_apart(library, name, layout) for layout in layouts]
            reply = min(runs, key=lambda run: run["seconds"])
        except Exception as error:
            reply = {"failure": f"{type(error).__name__}: {' '.join(str(error).split())[:120]}"}
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
