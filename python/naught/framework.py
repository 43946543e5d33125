"""Settings of the whole process: flags, printing and the execution mode."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from naught import _C
from naught.device.places import PlaceLike, set_device


class _Flag(NamedTuple):
    get: Callable[[], Any]
    set: Callable[[Any], None]


# Those of Paddle's flags that control something here.
_FLAGS = {"FLAGS_paddle_num_threads": _Flag(_C.get_num_threads, _C.set_num_threads)}


def _flag(name: str, caller: str) -> _Flag:
    if name not in _FLAGS:
        raise ValueError(f"{caller}: naught has no flag {name!r}; it has {', '.join(_FLAGS)}")
    return _FLAGS[name]


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """The values of one flag or of several, by name."""
    if not isinstance(flags, str | list | tuple):
        raise TypeError(f"get_flags: flags must be a name or a list of names, not {flags!r}")
    names = [flags] if isinstance(flags, str) else flags
    return {name: _flag(name, "get_flags").get() for name in names}


def set_flags(flags: Mapping[str, Any]) -> None:
    """Sets flags by name. If one is unknown, none is set."""
    if not isinstance(flags, Mapping):
        raise TypeError(f"set_flags: flags must be a dict, not {type(flags).__name__}")
    for flag, value in [(_flag(name, "set_flags"), value) for name, value in flags.items()]:
        flag.set(value)


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Sets how tensors print. None keeps an option as it is."""
    _C.set_printoptions(precision, threshold, edgeitems, sci_mode, linewidth)


def in_dynamic_mode() -> bool:
    """Whether this thread's operators run as they are called, and do not build a static program."""
    return not getattr(_C.get_tracer(), "builds_program", False)


def enable_static() -> None:
    """Has this thread's operators add to the default main program, instead of running."""
    from naught.static.program import default_main_program

    _C.set_tracer(default_main_program().tracer)


def disable_static(place: PlaceLike | None = None) -> None:
    """Selects the dynamic mode, and `place` as the device if given."""
    if not in_dynamic_mode():
        _C.set_tracer(None)
    if place is not None:
        set_device(place)
