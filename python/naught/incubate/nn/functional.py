"""Several operators in one."""

from typing import TYPE_CHECKING

from naught import _C

globals().update(_C.namespaces["incubate.nn.functional"])
__all__ = sorted(_C.namespaces["incubate.nn.functional"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
