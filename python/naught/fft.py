"""Discrete Fourier transforms."""

from typing import TYPE_CHECKING

from naught import _C

globals().update(_C.namespaces["fft"])
__all__ = sorted(_C.namespaces["fft"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
