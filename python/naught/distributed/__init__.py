"""Several processes, on one machine or many, that exchange tensors through MPI."""

from importlib import import_module
from typing import Any

from naught.distributed.parallel import DataParallel

# Most programs use none of these, so each is imported when it is first asked for.
_MODULES = {
    "_environment": ["ParallelEnv"],
    "_lockstep": ["in_lockstep"],
    "_spawn": ["spawn"],
    "_transfers": ["ReduceOp", "wait"],
    "collectives": [
        *("all_gather", "all_gather_object", "all_reduce", "alltoall", "alltoall_single"),
        *("barrier", "broadcast", "broadcast_object_list", "gather", "reduce", "reduce_scatter"),
        "scatter",
    ],
    "functional": ["mean"],
    "groups": [
        *("Group", "destroy_process_group", "get_backend", "get_group", "get_rank"),
        *("get_world_size", "init_parallel_env", "is_available", "is_initialized", "new_group"),
    ],
    "launch": ["launch"],
    "messages": ["irecv", "isend", "recv", "send"],
}
__all__ = ["DataParallel", "functional"]
__all__ += [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name == "functional":
        return import_module(f"{__name__}.functional")
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
