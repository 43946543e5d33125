"""Operators for detectors."""

from typing import TYPE_CHECKING

from naught import _C

globals().update(_C.namespaces["vision.ops"])
__all__ = sorted(_C.namespaces["vision.ops"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
