"""Sharing memory with other array libraries."""

from typing import Any

from naught import _C
from naught._C import Tensor
from naught.device.places import PlaceLike, as_place


def to_dlpack(x: Tensor) -> Any:
    """A DLPack capsule of the memory of x, which one consumer may take."""
    if not isinstance(x, Tensor):
        raise TypeError(f"to_dlpack: x must be a Tensor, not {type(x).__name__}")
    return x.detach().__dlpack__()


def from_dlpack(
    dlpack: Any, *, device: PlaceLike | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor on the memory of a capsule, or of an object that has `__dlpack__`.

    It is a copy if `copy` is true or `device` is another one; copy=False forbids that.
    """
    shared = _C.from_dlpack(dlpack)
    place = shared.place if device is None else as_place(device)
    if place == shared.place:
        return shared.clone() if copy else shared
    if copy is False:
        raise BufferError(f"from_dlpack: going from {shared.place} to {place} needs a copy")
    return shared._to(place)


def from_numpy(ndarray: Any) -> Tensor:
    """A tensor on the memory of a NumPy array."""
    import numpy as np

    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy: expected an ndarray, not {type(ndarray).__name__}")
    return Tensor(ndarray)
