"""Exchanges in which each rank has a part, of any shape, for each rank."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from naught import _C, _ops
from naught._C import Tensor
from naught.distributed._job import disagreement
from naught.distributed._transfers import ReduceOp, Task, checked, start_exchange
from naught.distributed.groups import Group

_COMBINE = {ReduceOp.MAX: _ops.maximum, ReduceOp.MIN: _ops.minimum, ReduceOp.PROD: _ops.multiply}


class Offer(NamedTuple):
    """What a rank tells the others before an exchange."""

    # Of its part for each member.
    shapes: list[list[int]]
    # The shapes that it must get, if it has made room for them.
    room: Any
    needs_gradient: bool


def checked_parts(caller: str, argument: str, parts: Any, group: Group) -> list[Tensor]:
    if not isinstance(parts, list | tuple):
        raise TypeError(f"{caller}: {argument} must be a list, not {type(parts).__name__}")
    if len(parts) != group.nranks:
        raise ValueError(
            f"{caller}: {argument} must have a tensor for each of {group.nranks} ranks, "
            f"but has {len(parts)}"
        )
    if len({checked(caller, f"each of {argument}", part).dtype for part in parts}) > 1:
        raise TypeError(f"{caller}: the tensors of {argument} must have one dtype")
    return list(parts)


def lengths(caller: str, argument: str, sizes: Any, x: Tensor, group: Group) -> list[int]:
    """How the first axis of x is split among the members; evenly if there are no `sizes`."""
    if x.ndim == 0:
        raise ValueError(f"{caller}: a 0-D tensor cannot be split")
    given = [] if sizes is None else list(map(operator.index, sizes))
    result = given or [len(x) // group.nranks] * group.nranks
    if len(result) != group.nranks or min(result) < 0 or sum(result) != len(x):
        raise ValueError(
            f"{caller}: {argument} must be {group.nranks} lengths that add up to {len(x)}, "
            f"not {given or None}"
        )
    return result


class Exchange:
    """Its constructor waits for the other members, and learns the shapes of their parts."""

    def __init__(self, name: str, parts: Sequence[Tensor], group: Group, room: Any = None) -> None:
        self.name, self.parts, self.group = name, parts, group
        self.call = f"{name}({parts[0].dtype.name})"
        needs_gradient = _C.is_grad_enabled() and not all(part.stop_gradient for part in parts)
        own = [part.shape for part in parts], room, needs_gradient
        self.offers = [Offer(*each) for each in group._agree(self.call, own)]

    def arriving(self, position: int) -> list[list[int]]:
        """The shapes that a member gets."""
        return [offer.shapes[position] for offer in self.offers]

    def require(self, fits: bool) -> None:
        """Every member must come to the same answer, so that all raise or none does."""
        if not fits:
            raise disagreement(
                (
                    rank,
                    f"{self.call} that sends {shapes}" + (f" and expects {room}" if room else ""),
                )
                for rank, (shapes, room, _) in zip(self.group.ranks, self.offers, strict=True)
            )

    def require_equal(self, first_axis: int) -> None:
        """The shapes that each member gets must be equal from that axis on, and fit its room."""
        for position, offer in enumerate(self.offers):
            shapes = self.arriving(position)
            self.require(all(shape[first_axis:] == shapes[0][first_axis:] for shape in shapes))
            self.require(offer.room in (None, shapes))

    def start(self, into: Sequence[Tensor] | None = None) -> tuple[list[Tensor], Task]:
        """The tensors that will hold what arrives."""
        like = self.parts[0]
        shapes = self.arriving(self.group.rank)
        into = into or [_ops.empty(shape, like.dtype, device=like.place) for shape in shapes]
        outgoing, incoming = dict(enumerate(self.parts)), dict(enumerate(into))
        return list(into), start_exchange(self.call, self.group, outgoing, incoming)


def combine(parts: Sequence[Tensor], op: ReduceOp) -> Tensor:
    """In the order of the ranks, and half precision in float32."""
    like = parts[0]
    if like.is_floating_point() and like.dtype.itemsize < 4:
        return combine([part.cast("float32") for part in parts], op).cast(like.dtype)
    result: Tensor = reduce(_COMBINE.get(op, _ops.add), parts)
    return result / len(parts) if op is ReduceOp.AVG else result
