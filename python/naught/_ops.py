"""Every operator by its C++ name, for the rest of this package to call."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from naught import _C

globals().update({operator.key: operator for operator in _C.operators})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., _C.Tensor]: ...
