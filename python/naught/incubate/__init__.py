"""Operators that Paddle keeps under this name."""

from typing import TYPE_CHECKING

from naught import _C
from naught.incubate import nn as nn

globals().update(_C.namespaces["incubate"])
__all__ = sorted(_C.namespaces["incubate"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
