"""Norms, factorisations and solvers."""

from typing import TYPE_CHECKING

from naught import _C

globals().update(_C.namespaces["linalg"])
__all__ = sorted(_C.namespaces["linalg"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
