"""One library in a process of its own: worker.py MODULE.CLASS DEVICE FOLDER.

It writes its version as a line of JSON, and then answers each line of its input with another:

    time OPERATOR SIZE MODE ...     {"seconds": ..., "results": [...]}
    compile OPERATOR SIZE MODE ...  {}, having run the case once to fill the library's disk cache
    copy BYTES                      {"seconds": ...}

Any of these may give {"failure": ...} instead. The words after MODE are for native.cpp.
"""

import importlib
import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from cases import Case, case_named
from libraries.base import Library
from timing import seconds_per_call


def measure(library: Library, case: Case, expression: str) -> dict[str, Any]:
    job = library.prepare(case, expression)
    results = [library.describe(result) for result in job.results]
    job.results.clear()
    seconds = seconds_per_call(job.statement, job.scope, library.synchronize)
    return {"seconds": seconds, "results": results}


def answer(library: Any, command: str, *words: str) -> dict[str, Any]:
    if command == "copy":
        job = library.prepare_copy(int(words[0]))
        return {"seconds": seconds_per_call(job.statement, job.scope, library.synchronize)}
    case = case_named(" ".join(words[:3]), library.device)
    if command == "compile":
        for expression in library.spellings(case):
            library.prepare(case, expression)
        library.synchronize()
        return {}
    replies = [measure(library, case, expression) for expression in library.spellings(case)]
    return min(replies, key=lambda reply: reply["seconds"])


def main(adapter: str, device: str, folder: str) -> None:
    # What a library prints must not get into the replies.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")

    module, name = adapter.split(".")
    library = getattr(importlib.import_module(f"libraries.{module}"), name)(device, Path(folder))
    print(json.dumps({"version": library.version}), file=replies)
    for line in sys.stdin:
        try:
            reply = answer(library, *line.split())
        except Exception as error:
            # If the error has left the GPU unusable this ends the process, and a new one starts.
            library.synchronize()
            message = " ".join(str(error).split())[:120]
            reply = {"failure": f"refused ({type(error).__name__}: {message})"}
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
