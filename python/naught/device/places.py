"""Places, and the device that new tensors go to."""

from collections.abc import Iterator
from itertools import count
from typing import TypeAlias

from naught import _C, _ops
from naught._C import Place
from naught._extend import method_of

PlaceLike: TypeAlias = Place | str

_ACCELERATORS = ("gpu", "opencl", "xpu")


class CPUPlace(Place):
    """The host's memory."""

    def __init__(self) -> None:
        super().__init__("cpu")


class CUDAPlace(Place):
    """An NVIDIA GPU."""

    def __init__(self, index: int, /) -> None:
        super().__init__(f"gpu:{index}")


class CUDAPinnedPlace(Place):
    """Page-locked host memory, for to_tensor. A tensor in it is a CPU tensor in every way."""

    pinned = True

    def __init__(self) -> None:
        super().__init__("cpu")


class OpenCLPlace(Place):
    """A device that OpenCL drives."""

    def __init__(self, index: int, /) -> None:
        super().__init__(f"opencl:{index}")


class XPUPlace(Place):
    """A Kunlunxin accelerator. Using one raises, since no backend for it is built in."""

    def __init__(self, index: int, /) -> None:
        super().__init__(f"xpu:{index}")


def _name_of(place: Place) -> str:
    return "cpu" if place.kind == "cpu" else f"{place.kind}:{place.index}"


@method_of(Place)
def is_cpu_place(place: Place) -> bool:
    return place.kind == "cpu"


@method_of(Place)
def is_gpu_place(place: Place) -> bool:
    return place.kind == "gpu"


def as_place(device: PlaceLike | None) -> Place:
    """The place that `device` names; None names the current one."""
    if device is None:
        return _C.get_device()
    if isinstance(device, str):
        return Place(device)
    if not isinstance(device, Place):
        raise TypeError(f"a device must be a Place or a name such as 'cpu', not {device!r}")
    return device


def get_device() -> str:
    """The name of the device that new tensors go to, such as "cpu" or "gpu:0"."""
    return _name_of(_C.get_device())


def set_device(device: PlaceLike) -> Place:
    """Sends new tensors to `device`, and returns its place."""
    place = as_place(device)
    _C.set_device(place)
    return place


def synchronize(device: PlaceLike | None = None) -> None:
    """Waits for a device's queued work, and raises any error that the work met."""
    _C.synchronize(as_place(device))


def stats(device: PlaceLike | None = None) -> dict[str, int]:
    """An accelerator's kernel "launches", kernel "compilations" and "downloads" to the host."""
    return _C.device_stats(as_place(device))


def _usable(kind: str) -> Iterator[str]:
    for index in count():
        name = f"{kind}:{index}"
        try:
            _ops.empty([1], device=name)
        except (RuntimeError, ValueError):
            return
        yield name


def get_available_device() -> list[str]:
    """The accelerators that can hold tensors. As in Paddle, the CPU is not listed."""
    return [name for kind in _ACCELERATORS for name in _usable(kind)]


def get_all_device_type() -> list[str]:
    """The kinds of the devices that get_available_device lists."""
    return [kind for kind in _ACCELERATORS if any(_usable(kind))]


# Backends load on first use, so "compiled with" means that one loads and finds a device. That is
# also what programs ask it for.
def is_compiled_with_cuda() -> bool:
    """Whether tensors can go to "gpu"."""
    return any(_usable("gpu"))


def is_compiled_with_xpu() -> bool:
    """Whether tensors can go to "xpu"."""
    return any(_usable("xpu"))


def is_compiled_with_custom_device(device_type: str) -> bool:
    """Whether tensors can go to a kind of device that Paddle has no name of its own for."""
    return device_type == "opencl" and any(_usable(device_type))


def is_compiled_with_rocm() -> bool:
    """False: naught has no ROCm backend."""
    return False


def is_compiled_with_cinn() -> bool:
    """False: naught does not use Paddle's compiler."""
    return False
