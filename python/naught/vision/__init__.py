"""Computer vision."""

from naught.vision import ops as ops
