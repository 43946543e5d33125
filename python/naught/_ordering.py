"""Operators on ordered or binned elements whose results Paddle wraps in its own way."""

import functools
from typing import Any, NamedTuple

from naught import _ops
from naught._C import Tensor
from naught._extend import method_of


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


@method_of(Tensor)
@functools.wraps(_ops.topk, updated=())
def topk(*arguments: Any, **keywords: Any) -> TopK:
    return TopK._make(_ops.topk(*arguments, **keywords))


@method_of(Tensor)
@functools.wraps(_ops.median, updated=())
def median(*arguments: Any, **keywords: Any) -> Any:
    # As in Paddle, PyTorch's names for the arguments bring PyTorch's mode with them.
    if ("dim" in keywords or "input" in keywords) and len(arguments) < 4:
        keywords.setdefault("mode", "min")
    return _ops.median(*arguments, **keywords)


@method_of(Tensor)
@functools.wraps(_ops.histogramdd, ("__name__", "__qualname__"), updated=())
def histogramdd(*arguments: Any, **keywords: Any) -> tuple[Tensor, list[Tensor]]:
    """The histogram of the points along the last axis of x, and a list of its edges on each axis.

    `bins` is a count, a list of counts or a tuple of edges. `ranges` lists the low and the high end
    of each axis in turn, and defaults to the points' own.
    """
    counts, *edges = _ops.histogramdd(*arguments, **keywords)
    return counts, edges
