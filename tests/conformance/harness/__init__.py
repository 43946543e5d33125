"""Turns rows into calls, and judges their results."""
