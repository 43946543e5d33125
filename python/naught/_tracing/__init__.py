"""Turns Python's calls into graphs, for naught.jit and naught.static."""
