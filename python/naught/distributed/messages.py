"""Tensors that go from one rank to another.

A rank takes in a message during any of its calls that waits, before it has asked for it. So ranks
that all send first, and then receive, do not block each other.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from naught import _ops
from naught._C import Tensor
from naught.distributed._calls import communicates
from naught.distributed._job import MESSAGE_TAG, Job, disagreement, job
from naught.distributed._transfers import CPU, Task, checked, form, on_host, pieces, store
from naught.distributed.groups import Group


class _Message(NamedTuple):
    call: str
    tensor: Tensor
    requests: list[Any]


# These count the messages for each other rank and group, so that each message has a number.
_sent: Counter[tuple[int, int]] = Counter()
_arrived: Counter[tuple[int, int]] = Counter()
_asked: Counter[tuple[int, int]] = Counter()
# By sender, group and number.
_inbox: dict[tuple[int, int, int], _Message] = {}
# For each rank that has waited long for a message from this one: its call, the group, the number.
_stalled: dict[int, tuple[str, int, int]] = {}


def open_mailbox(job: Job) -> None:
    job.handlers |= {"message": _take_in, "stalled": _stalled.__setitem__}
    job.at_exit.append(_check_inbox)


def _take_in(source: int, label: tuple[str, int, list[int], str]) -> None:
    call, group, shape, dtype = label
    tensor = _ops.empty(shape, dtype, device=CPU)
    requests = [job().comm.Irecv(each, source, MESSAGE_TAG) for each in pieces(tensor)]
    _arrived[source, group] += 1
    _inbox[source, group, _arrived[source, group]] = _Message(call, tensor, requests)


def _check_inbox() -> None:
    for (source, _, _), message in _inbox.items():
        raise RuntimeError(f"it never received the {message.call} of rank {source}")


class _Receipt(Task):
    def __init__(self, call: str, group: Group, tensor: Tensor, source: int) -> None:
        super().__init__(call, group)
        _asked[source, group.id] += 1
        self._key = source, group.id, _asked[source, group.id]
        self._tensor: Tensor | None = tensor
        self._has_complained = False

    def is_completed(self) -> bool:
        if self._tensor is not None:
            job().poll()
            if self._key not in _inbox:
                return False
            message, tensor, self._tensor = _inbox.pop(self._key), self._tensor, None
            self._requests = message.requests
            self._then(lambda: self._deliver(message, tensor))
        return super().is_completed()

    def _may_touch(self, tensor: Tensor) -> bool:
        """Another tensor's message may not be sent until much later."""
        return self._tensor is None or self._tensor is tensor

    def _deliver(self, message: _Message, tensor: Tensor) -> None:
        if form(message.tensor) != form(tensor):
            raise disagreement([(job().rank, self._call), (self._key[0], message.call)])
        store(tensor, message.tensor)

    def _missing(self) -> list[int]:
        """Raises if the sender is itself waiting for this rank."""
        source, *wanted = self._key
        if self._tensor is None or self._key in _inbox:
            return [source]
        if not self._has_complained:
            self._has_complained = True
            job().announce(source, "stalled", (self._call, *wanted))
        instead, group, number = _stalled.get(source, ("", 0, 0))
        if job().calls[source] or number > _sent[source, group]:
            instead = job().calls[source][0][0] if job().calls[source] else instead
            raise disagreement([(job().rank, self._call), (source, instead)])
        return [source]


def _check_peer(caller: str, argument: str, rank: int, group: Group) -> None:
    if group._position(caller, argument, rank) == group.rank:
        raise ValueError(f"{caller}: {argument} must be another rank than this one, {rank}")


@communicates
def send(tensor: Tensor, dst: int = 0, group: Any = None, sync_op: bool = True) -> Task:
    """Sends a tensor to rank `dst`."""
    host = on_host(checked("send", "tensor", tensor))
    _check_peer("send", "dst", dst, group)
    call = group._qualified(f"send({form(tensor)}, dst={dst})")
    _sent[dst, group.id] += 1
    job().announce(dst, "message", (call, group.id, host.shape, host.dtype.name))
    requests = [job().comm.Isend(each, dst, MESSAGE_TAG) for each in pieces(host)]
    return Task(call, group, requests, host)._finish_if(sync_op)


@communicates
def recv(tensor: Tensor, src: int = 0, group: Any = None, sync_op: bool = True) -> Task:
    """Fills a tensor with the next one from rank `src`, which must have its shape and dtype."""
    _check_peer("recv", "src", src, group)
    call = group._qualified(f"recv({form(checked('recv', 'tensor', tensor))}, src={src})")
    return _Receipt(call, group, tensor, src)._finish_if(sync_op)


def isend(tensor: Tensor, dst: int, group: Group | None = None) -> Task:
    """`send` that does not wait."""
    return send(tensor, dst, group, sync_op=False)


def irecv(tensor: Tensor, src: int, group: Group | None = None) -> Task:
    """`recv` that does not wait."""
    return recv(tensor, src, group, sync_op=False)
