"""Making batches, in this process or in workers."""

from naught.io.dataloader.loader import DataLoader
from naught.io.dataloader.worker_info import get_worker_info

__all__ = ["DataLoader", "get_worker_info"]
