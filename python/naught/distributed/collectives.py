"""Calls that every rank of a group makes, with results in place as in Paddle. None has a gradient.

`src` and `dst` are ranks of the job. Each call waits until all members have made it. With
`sync_op=False` it then returns while the data is under way, and its task must be waited for.
"""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import Any

from naught import _ops
from naught._C import Tensor, from_dlpack
from naught.distributed._calls import communicates
from naught.distributed._job import disagreement
from naught.distributed._parts import Exchange, checked_parts, combine, lengths
from naught.distributed._transfers import (
    ReduceOp,
    Task,
    checked,
    checked_op,
    form,
    runs,
    start_broadcast,
    start_exchange,
    start_reduction,
    store,
)


def _checked_list(caller: str, argument: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError(f"{caller}: {argument} must be a list, not {type(value).__name__}")
    return value


def _same_dtype(caller: str, result: Tensor, source: Tensor) -> None:
    if result.dtype != source.dtype:
        raise TypeError(
            f"{caller}: the result is {result.dtype.name}, the input {source.dtype.name}"
        )


def _exchange_into(results: list[Tensor], exchange: Exchange) -> Task:
    """Fills the tensors that the list has if they fit what arrives, or else replaces them."""
    arrived, task = exchange.start()
    room = [isinstance(each, Tensor) and form(each) for each in results]
    if room != list(map(form, arrived)) or len(set(map(id, results))) < len(results):
        results[:] = arrived
        return task
    targets = list(results)
    return task._then(lambda: list(map(store, targets, arrived)))


@communicates
def barrier(group: Any = None) -> None:
    """Waits for every member."""
    group._agree("barrier()")


@communicates
def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, sync_op: bool = True
) -> Task:
    """Combines the members' tensors, which have one shape, into each of them."""
    op = checked_op("all_reduce", op, checked("all_reduce", "tensor", tensor))
    call = f"all_reduce({form(tensor)}, {op.name})"
    group._agree(call)
    return start_reduction(call, group, tensor, op)._finish_if(sync_op)


@communicates
def reduce(
    tensor: Tensor, dst: int, op: ReduceOp = ReduceOp.SUM, group: Any = None, sync_op: bool = True
) -> Task:
    """Combines the members' tensors into that of rank `dst`. The others stay as they are."""
    op = checked_op("reduce", op, checked("reduce", "tensor", tensor))
    root = group._position("reduce", "dst", dst)
    call = f"reduce({form(tensor)}, dst={dst}, {op.name})"
    group._agree(call)
    return start_reduction(call, group, tensor, op, root)._finish_if(sync_op)


@communicates
def broadcast(tensor: Tensor, src: int, group: Any = None, sync_op: bool = True) -> Task:
    """Copies the tensor of rank `src` into those of the other members."""
    root = group._position("broadcast", "src", src)
    call = f"broadcast({form(checked('broadcast', 'tensor', tensor))}, src={src})"
    group._agree(call)
    return start_broadcast(call, group, tensor, root)._finish_if(sync_op)


@communicates
def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Any = None, sync_op: bool = True
) -> Task:
    """Makes the list hold every member's tensor. Their shapes may differ."""
    results = _checked_list("all_gather", "tensor_list", tensor_list)
    parts = [checked("all_gather", "tensor", tensor)] * group.nranks
    return _exchange_into(results, Exchange("all_gather", parts, group))._finish_if(sync_op)


@communicates
def alltoall(
    out_tensor_list: list[Tensor],
    in_tensor_list: Sequence[Tensor],
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Sends a tensor of any shape to each member, and makes the first list hold those that come."""
    results = _checked_list("alltoall", "out_tensor_list", out_tensor_list)
    parts = checked_parts("alltoall", "in_tensor_list", in_tensor_list, group)
    return _exchange_into(results, Exchange("alltoall", parts, group))._finish_if(sync_op)


@communicates
def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Sends a run of rows to each member, and fills `out_tensor` with those that come, in order."""
    name = "alltoall_single"
    result = checked(name, "out_tensor", out_tensor).detach()
    source = checked(name, "in_tensor", in_tensor).detach()
    _same_dtype(name, result, source)
    if _may_overlap(result, source):
        source = source.clone()
    parts = runs(source, lengths(name, "in_split_sizes", in_split_sizes, source, group))
    into = runs(result, lengths(name, "out_split_sizes", out_split_sizes, result, group))
    exchange = Exchange(name, parts, group, [each.shape for each in into])
    exchange.require_equal(1)
    return exchange.start(into)[1]._finish_if(sync_op)


def _may_overlap(x: Tensor, y: Tensor) -> bool:
    """Whether MPI could write to x while it reads y. Other tensors go through copies."""
    if not all(each.place.is_cpu_place() and each.is_contiguous() for each in (x, y)):
        return True
    distance = y.data_ptr() - x.data_ptr()
    return -y.size * y.dtype.itemsize < distance < x.size * x.dtype.itemsize


@communicates
def reduce_scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Combines the k-th tensors of all members' lists into the `tensor` of the k-th member."""
    name = "reduce_scatter"
    op = checked_op(name, op, checked(name, "tensor", tensor))
    parts = checked_parts(name, "tensor_list", tensor_list, group)
    _same_dtype(name, tensor, parts[0])
    exchange = Exchange(f"{name}[{op.name}]", parts, group, [tensor.shape] * group.nranks)
    exchange.require_equal(0)
    arrived, task = exchange.start()
    return task._then(lambda: store(tensor, combine(arrived, op)))._finish_if(sync_op)


@communicates
def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | None = None,
    src: int = 0,
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Fills each member's tensor from the list of rank `src`. Their shapes may differ."""
    root = group._position("scatter", "src", src)
    own = form(checked("scatter", "tensor", tensor))
    parts = (
        checked_parts("scatter", "tensor_list", tensor_list, group) if group.rank == root else []
    )
    call = f"scatter(src={src})"
    notes = group._agree(call, (own, list(map(form, parts))))
    if [room for room, _ in notes] != notes[root][1]:
        raise disagreement(
            (rank, f"{call} into {room}" + (f" from {', '.join(sent)}" if sent else ""))
            for rank, (room, sent) in zip(group.ranks, notes, strict=True)
        )
    # The root's own part lands last, as its tensor may be among those that it sends.
    landing = _ops.empty_like(tensor.detach()) if parts else tensor
    task = start_exchange(call, group, dict(enumerate(parts)), {root: landing})
    return (task._then(lambda: store(tensor, landing)) if parts else task)._finish_if(sync_op)


@communicates
def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Makes the list of rank `dst` hold every member's tensor. Their shapes may differ."""
    root = group._position("gather", "dst", dst)
    nothing = checked("gather", "tensor", tensor).detach().flatten()[:0]
    results = _checked_list("gather", "gather_list", gather_list) if group.rank == root else []
    parts = [tensor if position == root else nothing for position in range(group.nranks)]
    return _exchange_into(results, Exchange(f"gather[{dst}]", parts, group))._finish_if(sync_op)


def _share(name: str, value: Any, group: Any) -> list[Any]:
    """A copy of every member's object. They travel as tensors, which may be of any size."""
    import numpy as np

    data = np.frombuffer(bytearray(pickle.dumps(value)), np.uint8)
    arrived, task = Exchange(name, [from_dlpack(data)] * group.nranks, group).start()
    task.wait()
    return [pickle.loads(np.asarray(each).data) for each in arrived]


@communicates
def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    """Appends to the list a copy of every member's object, which must be one that pickle takes."""
    results = _checked_list("all_gather_object", "object_list", object_list)
    results += _share("all_gather_object", obj, group)


@communicates
def broadcast_object_list(object_list: list[Any], src: int, group: Any = None) -> None:
    """Makes every member's list hold copies of the objects in that of rank `src`."""
    name = "broadcast_object_list"
    root, results = (
        group._position(name, "src", src),
        _checked_list(name, "object_list", object_list),
    )
    results[:] = _share(f"{name}[{src}]", results if group.rank == root else None, group)[root]
