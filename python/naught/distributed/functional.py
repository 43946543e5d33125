"""Collectives that return their results, work out the sizes, and have gradients of every order.

The gradients are those of the sum of all ranks' losses, and every rank must run backward through
the call. If one rank's input takes a gradient, all ranks' results do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import nan
from typing import Any

from naught import _C, _ops
from naught._C import Tensor
from naught.distributed._calls import communicates
from naught.distributed._parts import Exchange, checked_parts, combine, lengths
from naught.distributed._transfers import CPU, ReduceOp, checked, checked_op, form, start_reduction
from naught.distributed.groups import Group

__all__ = ["all_gather", "all_reduce", "alltoall", "alltoall_single", "mean", "reduce_scatter"]


def _with_adjoint(
    name: str,
    inputs: Sequence[Tensor],
    outputs: list[Tensor],
    adjoint: Callable[[list[Tensor]], list[Tensor]],
) -> list[Tensor]:
    forms = [(each.shape, each.dtype, each.place) for each in outputs]
    # It puts the call in this rank's graph even if only the others need its backward.
    anchor = _ops.zeros([], "float32", device=CPU)
    anchor.stop_gradient = False

    def backward(grads: list[Tensor | None], _: list[Tensor]) -> list[Tensor | None]:
        seeds = [
            _ops.zeros(shape, dtype, device=place) if grad is None else grad
            for grad, (shape, dtype, place) in zip(grads, forms, strict=True)
        ]
        return [*adjoint(seeds), None]

    return _C.custom_gradient(name, [*inputs, anchor], outputs, [], backward)


def _run(exchange: Exchange) -> list[Tensor]:
    arrived, task = exchange.start()
    task.wait()
    if not any(offer.needs_gradient for offer in exchange.offers):
        return arrived
    name, group = f"backward of {exchange.name}", exchange.group
    return _with_adjoint(
        exchange.name, exchange.parts, arrived, lambda grads: _run(Exchange(name, grads, group))
    )


def _sum(name: str, x: Tensor, op: ReduceOp, group: Group) -> Tensor:
    call = f"{name}({form(x)}, {op.name})"
    needs_gradient = any(group._agree(call, _C.is_grad_enabled() and not x.stop_gradient))
    result = x.detach().clone()
    start_reduction(call, group, result, op).wait()
    if not needs_gradient:
        return result
    return _with_adjoint(
        name, [x], [result], lambda grads: [_sum(f"backward of {name}", grads[0], op, group)]
    )[0]


@communicates
def all_reduce(x: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None) -> Tensor:
    """The members' tensors, which have one shape, combined."""
    op = checked_op("all_reduce", op, checked("all_reduce", "x", x))
    if op in (ReduceOp.SUM, ReduceOp.AVG):
        return _sum("functional.all_reduce", x, op, group)
    return reduce_scatter([x] * group.nranks, op, group)


@communicates
def all_gather(x: Tensor, group: Any = None) -> list[Tensor]:
    """Every member's tensor. Their shapes may differ."""
    parts = [checked("all_gather", "x", x)] * group.nranks
    return _run(Exchange("functional.all_gather", parts, group))


@communicates
def alltoall(parts: Sequence[Tensor], group: Any = None) -> list[Tensor]:
    """Sends a tensor of any shape to each member, and returns those that come."""
    parts = checked_parts("alltoall", "parts", parts, group)
    return _run(Exchange("functional.alltoall", parts, group))


@communicates
def alltoall_single(
    x: Tensor, split_sizes: Sequence[int] | None = None, group: Any = None
) -> tuple[Tensor, list[int]]:
    """Sends a run of rows to each member. Returns the rows that come, and how many came from each,
    which are the `split_sizes` that send them back."""
    name = "alltoall_single"
    parts = _ops.split(x, lengths(name, "split_sizes", split_sizes, checked(name, "x", x), group))
    exchange = Exchange(f"functional.{name}", list(parts), group)
    exchange.require_equal(1)
    arrived = _run(exchange)
    return _ops.concat(arrived), list(map(len, arrived))


@communicates
def reduce_scatter(
    parts: Sequence[Tensor], op: ReduceOp = ReduceOp.SUM, group: Any = None
) -> Tensor:
    """For the k-th member, the k-th tensors of all members' lists combined."""
    parts = checked_parts("reduce_scatter", "parts", parts, group)
    op = checked_op("reduce_scatter", op, parts[0])
    exchange = Exchange(f"functional.reduce_scatter[{op.name}]", parts, group)
    exchange.require_equal(0)
    return combine(_run(exchange), op)


@communicates
def mean(x: Tensor, group: Any = None, *, empty: float = nan) -> Tensor:
    """The mean of the elements of all members' tensors, or `empty` if there are none.

    As the loss of a DataParallel model, it gives the gradients that one process gets from the whole
    batch, however that is split.
    """
    checked("mean", "x", x)
    dtype = x.dtype if x.is_floating_point() or x.is_complex() else _C.get_default_dtype()
    wide = "complex128" if x.is_complex() else "float64"
    own = _ops.sum(x, dtype="float32" if x.is_floating_point() and dtype.itemsize < 4 else None)
    pair = _ops.stack([own._to(CPU).cast(wide), _ops.full([], x.size, wide, device=CPU)])
    totals = _sum("mean", pair, ReduceOp.SUM, group)
    count = abs(totals.item(1))
    return (totals[0] / max(count, 1) + (0 if count else empty)).cast(dtype)._to(x.place)
