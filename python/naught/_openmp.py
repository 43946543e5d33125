"""Loads the extension with a short wait for OpenMP's idle workers.

By default a waiting thread spins for milliseconds. When another program has one of the cores, that
keeps the awaited thread off the other, and a call of 50 microseconds takes 8 milliseconds. OpenMP
reads the setting once, as it is loaded; a choice that the user has made stands.
"""

import os

_SETTING = "GOMP_SPINCOUNT"
_ours = _SETTING not in os.environ and "OMP_WAIT_POLICY" not in os.environ
if _ours:
    os.environ[_SETTING] = "10000"
try:
    import naught._C  # noqa: F401
finally:
    if _ours:
        del os.environ[_SETTING]
