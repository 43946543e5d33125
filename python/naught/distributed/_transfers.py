"""Moves and reduces tensors with MPI, once the ranks have agreed on a call.

Every transfer is started without blocking, in host memory, and in pieces that a 32-bit count holds.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import partial
from itertools import accumulate, pairwise
from math import nan
from typing import Any, TypeAlias

from naught import _C, _ops
from naught._C import Tensor, dtype
from naught.distributed._job import EXCHANGE_TAG, job
from naught.distributed.groups import Group

# Starts a collective of MPI, and returns its request.
Start: TypeAlias = Callable[[], Any]

CPU = _C.Place("cpu")

_LARGEST_PIECE = 1 << 30
# For each rank. A reduction is several times as fast in pieces that stay in the cache.
_REDUCED_PIECE = 1 << 19

# MPI has no arithmetic in these.
_REDUCED_AS = {dtype.bool: dtype.uint8, dtype.float16: dtype.float32, dtype.bfloat16: dtype.float32}
_MPI_TYPES = {
    dtype.uint8: "UINT8_T",
    dtype.int8: "INT8_T",
    dtype.int16: "INT16_T",
    dtype.int32: "INT32_T",
    dtype.int64: "INT64_T",
    dtype.float32: "FLOAT",
    dtype.float64: "DOUBLE",
    dtype.complex64: "C_FLOAT_COMPLEX",
    dtype.complex128: "C_DOUBLE_COMPLEX",
}


class ReduceOp(IntEnum):
    """How the ranks' elements are combined."""

    SUM = 0
    MAX = 1
    MIN = 2
    PROD = 3
    AVG = 4


# These keep alive the memory that MPI is using, even if the caller drops them.
_unfinished: dict[Task, None] = {}


class Task:
    """A call that may be under way. Its tensors must be left alone until it is complete."""

    def __init__(self, call: str, group: Group, requests: Sequence[Any] = (), *held: Any) -> None:
        self._call, self._timeout = call, group.timeout
        self._requests, self._held = list(requests), held
        self._lane, self._ticket = group._lane, 0
        self._actions: list[Callable[[], object]] = []
        while _unfinished and next(iter(_unfinished)).is_completed():
            pass  # Tasks that nobody waits for do not pile up.
        _unfinished[self] = None

    def is_completed(self) -> bool:
        """Whether the results are in place. It does not block."""
        while self._requests and self._requests[0].Test():
            del self._requests[0]
        self._lane.advance()
        if self._requests or self._lane.finished < self._ticket:
            return False
        _unfinished.pop(self, None)
        while self._actions:
            self._actions.pop(0)()
        self._held = ()
        return True

    def wait(self) -> bool:
        """Blocks until the results are in place."""
        # Data moves only while MPI is being called, so this is slow to fall asleep.
        job().wait(self.is_completed, self._call, self._missing, self._timeout, sleep_after=5)
        return True

    def _missing(self) -> list[int]:
        return []

    def _may_touch(self, tensor: Tensor) -> bool:
        return True

    def _queue(self, starts: Sequence[Start]) -> Task:
        self._ticket = self._lane.submit(starts)
        return self

    def _then(self, action: Callable[[], object]) -> Task:
        self._actions.append(action)
        return self

    def _finish_if(self, sync_op: bool) -> Task:
        if sync_op:
            self.wait()
        return self


def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Blocks until the calls on `tensor` are complete, in whichever group and for any stream."""
    for task in list(_unfinished):
        if task._may_touch(tensor):
            task.wait()


def form(x: Tensor) -> str:
    """As a call shows it."""
    return f"{x.dtype.name} {x.shape}"


def checked(caller: str, argument: str, x: Any) -> Tensor:
    if not isinstance(x, Tensor) or x.is_selected_rows():
        raise TypeError(f"{caller}: {argument} must be a dense Tensor, not {type(x).__name__}")
    return x


def checked_op(caller: str, op: ReduceOp, x: Tensor) -> ReduceOp:
    if op not in list(ReduceOp):
        raise ValueError(f"{caller}: op must be a ReduceOp, not {op!r}")
    op = ReduceOp(op)
    is_ordered = op in (ReduceOp.MAX, ReduceOp.MIN)
    if is_ordered if x.is_complex() else op is ReduceOp.AVG and not x.is_floating_point():
        raise TypeError(f"{caller}: {op.name} is not defined for {x.dtype.name}")
    return op


def on_host(x: Tensor) -> Tensor:
    """The memory of x if MPI can use it, or else a copy."""
    return x.detach()._to(CPU).contiguous()


def is_on_host(x: Tensor) -> bool:
    return x.place == CPU and x.is_contiguous()


def store(destination: Tensor, value: Tensor) -> None:
    """Records no history."""
    destination.detach()._overwrite(value._to(destination.place))


def runs(x: Tensor, lengths: Sequence[int]) -> list[Tensor]:
    """Views along the first axis, where `split` makes copies."""
    return [x[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def pieces(host: Tensor, length: int = _LARGEST_PIECE) -> list[Any]:
    """Buffers that cover the tensor's bytes."""
    start, total = host.data_ptr(), host.size * host.dtype.itemsize
    buffer = job().mpi.buffer.fromaddress
    return [buffer(start + at, min(length, total - at)) for at in range(0, total, length)]


def start_exchange(
    call: str, group: Group, outgoing: Mapping[int, Tensor], incoming: Mapping[int, Tensor]
) -> Task:
    """Sends to, and fills from, the members at those positions."""
    requests = []
    hosts: dict[int, Tensor] = {}
    landings = {}
    for peer, x in incoming.items():
        _C.note_write(x)
        if peer != group.rank:
            landings[peer] = (
                x.detach() if is_on_host(x) else _ops.empty(x.shape, x.dtype, device=CPU)
            )
    for peer, landing in landings.items():
        requests += [group._comm.Irecv(each, peer, EXCHANGE_TAG) for each in pieces(landing)]
    for peer, x in outgoing.items():
        if peer == group.rank:
            store(incoming[peer], x.detach())
            continue
        if id(x) not in hosts:
            hosts[id(x)] = on_host(x)
        requests += [group._comm.Isend(each, peer, EXCHANGE_TAG) for each in pieces(hosts[id(x)])]

    def unstage() -> None:
        for peer, landing in landings.items():
            if not is_on_host(incoming[peer]):
                store(incoming[peer], landing)

    return Task(call, group, requests, hosts)._then(unstage)


def start_broadcast(call: str, group: Group, x: Tensor, root: int) -> Task:
    """`root` is a position in the group."""
    if group.nranks == 1:
        return Task(call, group)
    receives = group.rank != root
    if receives:
        _C.note_write(x)
    host = on_host(x)
    starts = [partial(group._comm.Ibcast, each, root) for each in pieces(host)]
    task = Task(call, group, (), host)._queue(starts)
    return task._then(lambda: store(x, host)) if receives and not is_on_host(x) else task


def start_reduction(
    call: str, group: Group, x: Tensor, op: ReduceOp, root: int | None = None
) -> Task:
    """Replaces x with the result, on every member or only at the position `root`."""
    if group.nranks == 1:
        return Task(call, group)
    receives = root in (None, group.rank)
    if receives:
        _C.note_write(x)
    own = x.detach()
    host = on_host(own.cast(_REDUCED_AS[x.dtype]) if x.dtype in _REDUCED_AS else own)
    if x.dtype is dtype.bool:
        op = ReduceOp.MAX if op in (ReduceOp.SUM, ReduceOp.MAX) else ReduceOp.MIN
    # MPI's comparisons may drop a NaN, so where there are any is reduced as well.
    flags_nan = op in (ReduceOp.MAX, ReduceOp.MIN) and x.is_floating_point()
    if flags_nan:
        host = _ops.stack([host, host.isnan().cast(host.dtype) * (1 if op is ReduceOp.MAX else -1)])

    def finish() -> None:
        result = _ops.masked_fill(host[0], host[1] != 0, nan) if flags_nan else host
        if op is ReduceOp.AVG:
            result._overwrite(result / group.nranks)
        if flags_nan or x.dtype in _REDUCED_AS or not is_on_host(own):
            store(own, result.cast(x.dtype))

    task = Task(call, group, (), host)._queue(_reductions(group, host, op, root))
    return task._then(finish) if receives else task


def _reductions(group: Group, host: Tensor, op: ReduceOp, root: int | None) -> list[Start]:
    mpi, comm = job().mpi, group._comm
    kind = getattr(mpi, _MPI_TYPES[host.dtype])
    combine = mpi.SUM if op is ReduceOp.AVG else getattr(mpi, op.name)
    parts = [(each, kind) for each in pieces(host, min(_REDUCED_PIECE * comm.size, _LARGEST_PIECE))]
    if root is None:
        return [partial(comm.Iallreduce, mpi.IN_PLACE, part, combine) for part in parts]
    if group.rank == root:
        return [partial(comm.Ireduce, mpi.IN_PLACE, part, combine, root) for part in parts]
    return [partial(comm.Ireduce, part, None, combine, root) for part in parts]
