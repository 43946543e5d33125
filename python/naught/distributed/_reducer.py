"""Averages gradients over the ranks while backward runs.

All ranks reduce the same buckets in the same order, each as soon as it and those before it are
complete. A rank puts zeros where it has no gradient. At the end of the pass the ranks tell each
other which gradients they had, and that settles what each parameter gets.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from naught import _C, _ops
from naught._C import SelectedRows, Tensor
from naught.distributed import functional
from naught.distributed._transfers import CPU, ReduceOp, Task, runs, start_reduction
from naught.distributed.groups import Group

_CALL = "backward of DataParallel"


def _weakly(method: Callable[..., Any]) -> Callable[..., Any]:
    """The listener must not keep its reducer alive."""
    reference = weakref.WeakMethod(method)
    return lambda *arguments: (alive := reference()) is not None and alive(*arguments)


def _is_dense(grad: Tensor | None) -> bool:
    return grad is not None and not isinstance(grad, SelectedRows)


class _Bucket:
    """Parameters of one dtype and device, whose gradients travel as one tensor."""

    def __init__(self, members: dict[int, Tensor]) -> None:
        self.members = members
        self.shapes = [each.shape for each in members.values()]
        self.sizes = [each.size for each in members.values()]

    def start(self, group: Group) -> tuple[Tensor, Task]:
        parts = [
            grad if (grad := each.grad) is not None and _is_dense(grad) else _ops.zeros_like(each)
            for each in self.members.values()
        ]
        flat = _ops.concat([part.flatten() for part in parts])
        if flat.dtype.itemsize < 4:
            flat = flat.cast("float32")
        flat = flat.scale_(1 / group.nranks)._to(CPU)
        return flat, start_reduction(_CALL, group, flat, ReduceOp.SUM)

    def finish(self, flat: Tensor, task: Task, used: set[int]) -> None:
        task.wait()
        parts = runs(flat._to(next(iter(self.members.values())).place), self.sizes)
        leaves, grads = [], []
        for (index, leaf), part, shape in zip(
            self.members.items(), parts, self.shapes, strict=True
        ):
            if index in used:
                leaves.append(leaf)
                grads.append(part.view(shape))
        _C.share_gradients(leaves, grads)


class Reducer:
    """`limits` are in bytes: for the bucket that is complete last, and for the others."""

    # Without a __dict__, a static function does not watch its state.
    __slots__ = (
        *("__weakref__", "_bucket_of", "_buckets", "_channel", "_forms", "_group", "_limits"),
        *("_listener", "_parameters", "_reaches", "_spoiled", "_started", "_waiting"),
        *("is_due", "pauses"),
    )

    def __init__(self, parameters: Sequence[Tensor], group: Group, limits: Sequence[float]) -> None:
        self._parameters, self._group, self._limits = list(parameters), group, limits
        # These two are tensors so that a graph that has recorded their changes repeats them.
        self.is_due = _ops.zeros([], "bool", device=CPU)
        self.pauses = _ops.zeros([], "int32", device=CPU)
        # Buckets start at different moments on different ranks, so they have a communicator of
        # their own, apart from the collectives that backward runs.
        Task("DataParallel", group)._queue([]).wait()  # What is queued must start first.
        comm, request = group._comm.Idup()
        Task("DataParallel", group, [request]).wait()
        self._channel = Group(group.id, group.ranks, comm, group.timeout)
        weakref.finalize(self, self._channel._free).atexit = False
        self._forms: list[Any] = []
        self._listener = _C.listen_to_backward(
            self._parameters, _weakly(self._begin), _weakly(self._ready), _weakly(self._end)
        )

    def _plan(self, indices: Iterable[int]) -> None:
        """Buckets, last ones first, for the parameters that have had a dense gradient anywhere."""
        groups: list[dict[int, Tensor]] = []
        filling: dict[Any, tuple[dict[int, Tensor], float]] = {}
        for index in sorted(indices):
            parameter = self._parameters[index]
            kind = parameter.dtype, parameter.place.kind, parameter.place.index
            if kind not in filling or filling[kind][1] <= 0:
                groups.append({})
                filling[kind] = groups[-1], self._limits[kind in filling]
            members, room = filling[kind]
            members[index] = parameter
            filling[kind] = members, room - parameter.size * parameter.dtype.itemsize
        self._buckets = [_Bucket(members) for members in reversed(groups)]
        self._bucket_of = {i: k for k, bucket in enumerate(self._buckets) for i in bucket.members}

    def _begin(self, reaches: bool) -> bool:
        # A rank that has run forward takes part even if its loss needs none of the parameters.
        if self.pauses.item() or not (reaches or self.is_due.item()):
            return False
        forms = [(each.dtype, each.shape, each.place) for each in self._parameters]
        if forms != self._forms or not forms:
            self._forms = forms
            self._plan(())
        self._reaches = reaches
        self._waiting = [
            {index for index, each in bucket.members.items() if not each.stop_gradient}
            for bucket in self._buckets
        ]
        self._started: list[tuple[Tensor, Task]] = []
        self._spoiled = False
        return True

    def _ready(self, index: int) -> None:
        started, position = self._started, self._bucket_of.get(index)
        if position is not None:
            # A nested backward pass has added to a gradient that is already under way.
            self._spoiled |= position < len(started)
            self._waiting[position].discard(index)
            while len(started) < len(self._buckets) and not self._waiting[len(started)]:
                started.append(self._buckets[len(started)].start(self._channel))
        if started:
            started[-1][1].is_completed()  # MPI moves data only while it is being called.

    def _end(self) -> None:
        grads = [each.grad for each in self._parameters]
        own = (
            self._reaches,
            self._spoiled,
            [index for index, grad in enumerate(grads) if _is_dense(grad)],
            [index for index, grad in enumerate(grads) if isinstance(grad, SelectedRows)],
        )
        call = f"{_CALL}({len(grads)} parameters, {len(self._buckets)} buckets)"
        reaches, spoiled, dense_lists, sparse_lists = zip(
            *self._group._agree(call, own), strict=True
        )
        if not any(reaches):
            return  # The pass was another model's.
        self.is_due.fill_(False)
        dense = set[int]().union(*dense_lists)

        started, self._started = self._started, []
        started += [bucket.start(self._channel) for bucket in self._buckets[len(started) :]]
        if any(spoiled) or not dense <= self._bucket_of.keys():
            for _, task in started:
                task.wait()
            self._plan(dense | self._bucket_of.keys())
            self._group._agree(f"{_CALL}(buckets of {[sum(each.sizes) for each in self._buckets]})")
            started = [bucket.start(self._channel) for bucket in self._buckets]
        for bucket, (flat, task) in zip(self._buckets, started, strict=True):
            bucket.finish(flat, task, dense)
        for index in sorted(set[int]().union(*sparse_lists)):
            self._average_rows(self._parameters[index], grads[index], index in dense)

    def _average_rows(self, parameter: Tensor, grad: Tensor | None, has_dense_part: bool) -> None:
        rows, value = [], parameter.detach()[:0]
        if isinstance(grad, SelectedRows):
            rows, value = grad.rows(), grad.value()
        all_rows = functional.all_gather(_C.to_tensor(rows, "int64", CPU), self._group)
        values = _ops.concat(functional.all_gather(value, self._group)) / self._group.nranks
        average = SelectedRows(_ops.concat(all_rows), values, len(parameter))
        parameter.grad = average.to_dense() + parameter.grad if has_dense_part else average
