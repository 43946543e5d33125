"""Every operator by its C++ name, for the rest of this package to call."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from naught._C import Tensor, operators

globals().update({operator.key: operator for operator in operators})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Tensor]: ...
