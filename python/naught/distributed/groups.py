"""Sets of ranks that communicate."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from datetime import timedelta
from importlib.util import find_spec
from itertools import count
from typing import Any

from naught.distributed._environment import placement
from naught.distributed._job import NEW_GROUP_TAG, Lane, job

_groups: dict[int, Group] = {}
_ids = count(1)


class Group:
    """Some ranks of the job. `rank` is this process's position among them, or -1."""

    def __init__(self, id: int, ranks: list[int], comm: Any, timeout: float) -> None:
        self.id, self.ranks, self.timeout = id, ranks, timeout
        self.rank = self.get_group_rank(job().rank)
        self.nranks = self.world_size = len(ranks)
        self.name, self.backend = f"group {id}", "MPI"
        self._comm, self._lane = comm, Lane()

    def is_member(self) -> bool:
        """Whether this process is."""
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """The position of a rank of the job, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1

    def get_global_rank(self, rank: int) -> int:
        """The rank of the job at a position."""
        return self.ranks[rank]

    def __repr__(self) -> str:
        return f"Group(id={self.id}, ranks={self.ranks})"

    def _agree(self, call: str, note: Any = None) -> list[Any]:
        """Waits until every member has made this call, and returns the note of each."""
        return job().agree(self.ranks, self._qualified(call), note, self.timeout)

    def _free(self) -> None:
        """A communicator that is still in use is left for MPI to free at the end."""
        if self._lane not in job().busy_lanes and not job().mpi.Is_finalized():
            self._comm.Free()

    def _qualified(self, call: str) -> str:
        return f"{call} in {self.name}" if self.id else call

    def _position(self, caller: str, argument: str, rank: int) -> int:
        if operator.index(rank) not in self.ranks:
            raise ValueError(f"{caller}: {argument} must be one of {self.ranks}, not {rank}")
        return self.ranks.index(rank)


def init_parallel_env() -> Group:
    """Joins the job, and returns the group of all ranks. Any call that communicates does too."""
    if 0 not in _groups:
        _groups[0] = Group(0, list(range(job().size)), job().comm, job().timeout)
    return _groups[0]


def resolve(caller: str, group: Group | None) -> Group:
    """The group that a call is made in."""
    if group is None:
        return init_parallel_env()
    if not isinstance(group, Group):
        raise TypeError(f"{caller}: group must be a Group or None, not {type(group).__name__}")
    if _groups.get(group.id) is not group:
        raise ValueError(f"{caller}: {group.name} has been destroyed")
    return group


def new_group(
    ranks: Iterable[int] | None = None, backend: str | None = None, timeout: timedelta | None = None
) -> Group:
    """A group of `ranks`, in ascending order. Every rank of the job must make this call.

    A call in the group that waits for longer than `timeout` raises TimeoutError.
    """
    if backend is not None and backend.lower() != "mpi":
        raise ValueError(f"new_group: backend must be None or 'mpi', not {backend!r}")
    world = init_parallel_env()
    members = world.ranks if ranks is None else sorted(map(operator.index, ranks))
    if len(set(members) & set(world.ranks)) != len(members):
        raise ValueError(f"new_group: ranks must be distinct and below {world.nranks}: {members}")
    seconds = world.timeout if timeout is None else timeout.total_seconds()
    world._agree(f"new_group({members})")
    comm = None
    if job().rank in members and len(members) > 1:
        comm = world._comm.Create_group(world._comm.group.Incl(members), NEW_GROUP_TAG)
    group = Group(next(_ids), list(members), comm, seconds)
    _groups[group.id] = group
    return group


def destroy_process_group(group: Group | None = None) -> None:
    """Frees a group, or all of them. MPI itself runs until the process ends."""
    everything = group is None or resolve("destroy_process_group", group).id == 0
    for each in [each for each in _groups.values() if everything or each is group]:
        del _groups[each.id]
        if each.id != 0 and each._comm is not None:
            each._free()


def get_group(id: int = 0) -> Group | None:
    """The group with that id; 0 is that of all ranks."""
    return _groups.get(id)


def get_backend(group: Group | None = None) -> str:
    """Always "MPI"."""
    return resolve("get_backend", group).backend


def get_rank(group: Group | None = None) -> int:
    """This process's rank in the job, or its position in `group`."""
    return placement()[0] if group is None else resolve("get_rank", group).rank


def get_world_size(group: Group | None = None) -> int:
    """The number of ranks in the job, or in `group`."""
    return placement()[1] if group is None else resolve("get_world_size", group).nranks


def is_initialized() -> bool:
    """Whether this process has joined the job."""
    return 0 in _groups


def is_available() -> bool:
    """Whether a job can have more than one rank."""
    return find_spec("mpi4py") is not None
