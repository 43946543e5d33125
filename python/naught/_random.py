"""The state of the random generator. One generator serves every device."""

from collections.abc import Sequence
from operator import index

from naught import _C
from naught.device.places import PlaceLike, as_place


def seed(seed: int) -> None:
    """Restarts the generator, so that the same draws follow the same seed."""
    _C.seed(index(seed))


def get_rng_state(device: PlaceLike | None = None) -> list[tuple[int, int]]:
    """The state of the generator that `device` draws from, in a list of one."""
    as_place(device)
    return [_C.get_rng_state()]


def set_rng_state(state_list: Sequence[tuple[int, int]], device: PlaceLike | None = None) -> None:
    """Restores what get_rng_state returned."""
    as_place(device)
    match state_list:
        case [[int(key), int(offset)]]:
            _C.set_rng_state(key, offset)
        case _:
            raise ValueError(
                f"set_rng_state: state_list must come from get_rng_state, but is {state_list!r}"
            )


# Every device draws from the one generator, and gets the same numbers from it.
get_cuda_rng_state = get_rng_state
set_cuda_rng_state = set_rng_state
