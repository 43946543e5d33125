"""Runs a Paddle program on naught: `import paddle` gives naught, even if Paddle is installed."""

import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

USAGE = "usage: python -m naught (script.py | -m module) [argument ...]"
# Unless told not to, Python has put the working directory first, as it does for `-m`.
_OWN_ENTRIES = 0 if sys.flags.safe_path else 1


def _run_file(path: str) -> None:
    """Runs a file as Python does. runpy.run_path would tie __file__ to sys.argv[0]."""
    path = os.path.abspath(path)
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec")
    program = sys.modules["__main__"] = ModuleType("__main__")
    program.__file__ = path
    program.__loader__ = SourceFileLoader("__main__", path)
    exec(code, vars(program))


def run_program() -> int:
    """Runs the script or the module that sys.argv names."""
    match sys.argv[1:]:
        case ["-h" | "--help", *_]:
            print(f"{USAGE}\n\n{__doc__}")
        case ["-m", module, *arguments]:
            sys.argv = ["-m", *arguments]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [path, *_] if not path.startswith("-"):
            if not os.path.isfile(path):
                print(f"naught: cannot open the file {path!r}", file=sys.stderr)
                return 2
            del sys.argv[0]
            sys.path[:_OWN_ENTRIES] = [os.path.dirname(os.path.realpath(path))] * _OWN_ENTRIES
            _run_file(path)
        case _:
            print(USAGE, file=sys.stderr)
            return 2
    return 0


def main() -> int:
    sys.path.insert(_OWN_ENTRIES, os.path.join(os.path.dirname(__file__), "_as_paddle"))
    return run_program()


if __name__ == "__main__":
    sys.exit(main())
