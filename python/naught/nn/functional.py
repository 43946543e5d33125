"""The operators behind the layers, as plain functions."""

from typing import TYPE_CHECKING

from naught import _C
from naught.nn import _loss_functions

globals().update(_C.namespaces["nn.functional"])
adaptive_log_softmax_with_loss = _loss_functions.adaptive_log_softmax_with_loss
triplet_margin_with_distance_loss = _loss_functions.triplet_margin_with_distance_loss
__all__ = sorted([*_C.namespaces["nn.functional"], "triplet_margin_with_distance_loss"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
