"""Fused operators."""

from naught.incubate.nn import functional as functional
