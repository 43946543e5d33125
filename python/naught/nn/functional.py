"""The operators behind the layers, as plain functions."""

from typing import TYPE_CHECKING

from naught import _C

globals().update(_C.functional)
__all__ = sorted(_C.functional)

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
