"""Operators on segments and graphs."""

from typing import TYPE_CHECKING

from naught import _C

globals().update(_C.namespaces["geometric"])
__all__ = sorted(_C.namespaces["geometric"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
