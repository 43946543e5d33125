"""The counters behind automatic names such as linear_0.w_0."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

_prefix = ""
_counters: dict[str, Iterator[int]] = {}


def generate(key: str) -> str:
    """key_0 on the first call with this key, then key_1, and so on."""
    return f"{_prefix}{key}_{next(_counters.setdefault(key, count()))}"


@contextmanager
def guard(new_generator: str | None = None) -> Iterator[None]:
    """Counts from 0 again inside the block, putting `new_generator` before each name."""
    global _prefix, _counters
    outer = _prefix, _counters
    _prefix, _counters = new_generator or "", {}
    try:
        yield
    finally:
        _prefix, _counters = outer
