"""Where this process stands in its job, as the program that started it says."""

import os
import sys

# The variables for the rank, the number of ranks, and the rank among those of this machine.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
)


def placement() -> tuple[int, int, int]:
    """The rank, the number of ranks, and the local rank. It starts nothing."""
    for rank, size, local in _LAUNCHERS:
        if rank in os.environ and size in os.environ:
            local_rank = os.environ.get(local) or os.environ.get("SLURM_LOCALID") or 0
            return int(os.environ[rank]), int(os.environ[size]), int(local_rank)
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is not None and mpi.Is_initialized() and not mpi.Is_finalized():
        return mpi.COMM_WORLD.rank, mpi.COMM_WORLD.size, 0
    return 0, 1, 0


class ParallelEnv:
    """`rank`, `world_size`, and `device_id`, which counts the ranks of this machine.

    As in Paddle, `local_rank`, `nranks` and `dev_id` are older names of those three.
    """

    def __init__(self) -> None:
        self.rank, self.world_size, self.device_id = placement()
        self.local_rank, self.nranks, self.dev_id = self.rank, self.world_size, self.device_id
