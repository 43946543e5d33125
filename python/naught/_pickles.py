"""Pickles of NumPy arrays, as Paddle stores parameters."""

import os
import pickle
from importlib import import_module
from typing import Any

from naught import _C

_ALLOWED = {
    ("_codecs", "encode"),
    ("collections", "OrderedDict"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
    ("__builtin__", "bytes"),
}


class _Unpickler(pickle.Unpickler):
    """Builds arrays and plain containers, and calls nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")  # As NumPy 1 named it.
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it would call {module}.{name}")
        return getattr(import_module(module.replace("__builtin__", "builtins")), name)


def write(path: str | os.PathLike[str], value: Any, protocol: int) -> None:
    """Atomically."""
    if protocol not in (2, 3, 4):
        raise ValueError(f"protocol must be 2, 3 or 4, not {protocol!r}")
    _C.write_atomically(path, pickle.dumps(value, protocol))


def read(path: str | os.PathLike[str]) -> Any:
    with open(path, "rb") as file:
        try:
            return _Unpickler(file, encoding="latin1").load()
        except OSError:
            raise
        except Exception as error:
            raise ValueError(f"{os.fspath(path)!r} cannot be loaded: {error}") from error
