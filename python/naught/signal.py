"""Short-time Fourier transforms."""

from typing import TYPE_CHECKING

from naught import _C

globals().update(_C.namespaces["signal"])
__all__ = sorted(_C.namespaces["signal"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
