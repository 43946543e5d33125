"""Exchange with other array libraries, and automatic names."""

from naught.utils import dlpack, unique_name

__all__ = ["dlpack", "unique_name"]
