"""The methods and properties of Tensor that are not operators and need no C++."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from math import prod
from typing import Any

from naught import _C, _dtypes, _ops
from naught._C import SelectedRows, Tensor
from naught._dtypes import DTypeLike
from naught._extend import method_of
from naught.autograd.grad_mode import no_grad
from naught.device.places import CUDAPinnedPlace, PlaceLike, as_place

method = method_of(Tensor)


class VarType(Enum):
    """How a tensor is stored. The values are Paddle's."""

    DENSE_TENSOR = 7
    SELECTED_ROWS = 8


@method
def dim(x: Tensor) -> int:
    """The number of axes."""
    return x.ndim


@method
def element_size(x: Tensor) -> int:
    """The bytes that one element takes."""
    return x.dtype.itemsize


@method
def get_strides(x: Tensor) -> list[int]:
    """The step of each axis, in elements."""
    return x.strides


@method
def is_dense(x: Tensor) -> bool:
    """Whether x is a strided array, and so not a SelectedRows."""
    return not x.is_selected_rows()


@method
def is_sparse(x: Tensor) -> bool:
    """False: as in Paddle this asks for the COO and CSR formats, which SelectedRows is not."""
    return False


@method
def item(x: Tensor, *args: int) -> Any:
    """An element as a Python number: the only one, or the one at a flat or a full index."""
    if not args:
        return x._item()
    index = [operator.index(position) for position in args]
    if len(index) == 1:
        index = _unravel(index[0], x.shape)
    if len(index) != x.ndim:
        raise ValueError(f"item: {len(index)} indices do not fit the shape {x.shape}")
    return x[tuple(index)]._item()


def _unravel(position: int, shape: list[int]) -> list[int]:
    size = prod(shape)
    if not -size <= position < size:
        raise IndexError(f"item: index {position} is out of range for {size} elements")
    return [position // prod(shape[axis + 1 :]) % extent for axis, extent in enumerate(shape)]


@method
def __iter__(x: Tensor) -> Iterator[Tensor]:
    if x.ndim == 0:
        raise TypeError("iteration over a 0-D tensor")
    return map(x.__getitem__, range(len(x)))


@method
def __reversed__(x: Tensor) -> Iterator[Tensor]:
    return map(x.__getitem__, reversed(range(len(x))))


@method
def __contains__(x: Tensor, value: Any) -> bool:
    return bool((x == value).any())


@method
def __format__(x: Tensor, spec: str) -> str:
    if x.ndim == 0 or (spec and x.size == 1):
        return format(x._item(), spec)
    return object.__format__(x, spec)


def _made_like(x: Tensor, factory: Callable[..., Tensor], *args: Any, **options: Any) -> Tensor:
    given = {name: value for name, value in options.items() if value is not None}
    return factory(*args, **{"dtype": x.dtype, "device": x.place} | given)


@method
def new_full(x: Tensor, size: Any, fill_value: Any, **options: Any) -> Tensor:
    """`full`, by default in the dtype and on the device of x."""
    return _made_like(x, _ops.full, size, fill_value, **options)


@method
def new_zeros(x: Tensor, *size: Any, **options: Any) -> Tensor:
    """`zeros`, by default in the dtype and on the device of x."""
    return _made_like(x, _ops.zeros, *size, **options)


@method
def new_ones(x: Tensor, *size: Any, **options: Any) -> Tensor:
    """`ones`, by default in the dtype and on the device of x."""
    return _made_like(x, _ops.ones, *size, **options)


@method
def new_empty(x: Tensor, *size: Any, **options: Any) -> Tensor:
    """`empty`, by default in the dtype and on the device of x."""
    return _made_like(x, _ops.empty, *size, **options)


def _reverse_axes(x: Tensor) -> Tensor:
    """A view with the axes in reverse order."""
    return x.transpose(list(reversed(range(x.ndim))))


def _storage_type(x: Tensor) -> VarType:
    """How the tensor is stored."""
    return VarType.SELECTED_ROWS if x.is_selected_rows() else VarType.DENSE_TENSOR


@method
def cpu(x: Tensor) -> Tensor:
    """x itself if it is on the CPU, or else a copy there that gradients flow through."""
    return to(x, "cpu")


@method
def cuda(x: Tensor, device_id: int | None = None, blocking: bool = False) -> Tensor:
    """x on a GPU: the one given, or else the current one, or else the first."""
    current = _C.get_device()
    if device_id is None:
        device_id = current.index if current.is_gpu_place() else 0
    return to(x, f"gpu:{device_id}", blocking=blocking)


@method
def pin_memory(x: Tensor) -> Tensor:
    """A copy on the CPU, in page-locked memory, which moves to and from a GPU faster."""
    return _C.pin_memory(x)


@method
def to(
    x: Tensor, *args: Any, non_blocking: bool = False, copy: bool = False, **kwargs: Any
) -> Tensor:
    """x on another device or in another dtype; x itself if nothing changes and `copy` is off.

    The forms are to(device, dtype, blocking), to(dtype, blocking) and to(other, blocking).
    """
    device, dtype, blocking = _read_target(args, kwargs)
    result = x if dtype is None or _C.as_dtype(dtype) == x.dtype else x.cast(dtype)
    if device is not None and as_place(device) != x.place:
        result = result._to(device)
    if isinstance(device, CUDAPinnedPlace):
        result = pin_memory(result)
    if copy and result is x:
        result = x.clone()
    if blocking and not non_blocking:
        _C.synchronize(result.place)
    return result


def _read_target(
    args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[PlaceLike | None, DTypeLike, bool | None]:
    names = ["device", "dtype", "blocking"]
    first = args[0] if args else None
    if isinstance(first, Tensor) or "other" in kwargs:
        names = ["other", "blocking"]
    elif _names_dtype(first):
        names = ["dtype", "blocking"]
    if len(args) > len(names) or not (args or kwargs):
        raise TypeError("to: expected (device, dtype, blocking), (dtype, ...) or (other, ...)")
    given = dict(zip(names, args, strict=False))
    for name, value in kwargs.items():
        if name in given or name not in (*names, "device"):
            raise TypeError(f"to: unexpected or repeated argument {name!r}")
        given[name] = value
    if "other" in given:
        given = {"device": given["other"].place, "dtype": given["other"].dtype} | given
    return given.get("device"), given.get("dtype"), given.get("blocking")


def _names_dtype(value: object) -> bool:
    if isinstance(value, str):
        return value in _C.dtype.__members__
    return not isinstance(value, _C.Place | None)


@method
def copy_(x: Tensor, other: Tensor, blocking: bool = False) -> Tensor:
    """Copies `other`, broadcast and converted, into x.

    Gradients flow through the copy, unless x is itself a leaf that collects them.
    """
    if not isinstance(other, Tensor):
        raise TypeError(f"copy_: other must be a Tensor, not {type(other).__name__}")
    target = x.detach() if x.is_leaf and not x.stop_gradient else x
    target._overwrite(other._to(x.place))
    if blocking:
        _C.synchronize(x.place)
    return x


def as_value_for(x: Tensor, value: Any, caller: str) -> Tensor:
    """A tensor or an array as a tensor on the device of x, whose shape and dtype it must have."""
    if not hasattr(value, "__array__"):
        raise TypeError(f"{caller}: expected a Tensor or an array, not {type(value).__name__}")
    tensor = value if isinstance(value, Tensor) else _C.to_tensor(value, place=x.place)
    if tensor.shape != x.shape:
        raise ValueError(f"{caller}: expected the shape {x.shape}, not {tensor.shape}")
    if tensor.dtype != x.dtype:
        raise TypeError(f"{caller}: expected the dtype {x.dtype.name}, not {tensor.dtype.name}")
    return tensor._to(x.place)


@method
@partial(_C.traceable, "set_value")
def set_value(x: Tensor, value: Any) -> None:
    """Copies in a tensor or an array of the same shape and dtype, recording no history."""
    with no_grad():
        x._overwrite(as_value_for(x, value, "set_value"))


@method
def apply(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """func(x), for an x that takes no gradient."""
    if not x.stop_gradient:
        raise RuntimeError("apply: the tensor takes gradients; detach it first")
    return func(x)


@method
def apply_(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """Replaces the elements of x with func(x), for an x that takes no gradient."""
    x._overwrite(apply(x, func))
    return x


@method
def detach_(x: Tensor) -> Tensor:
    """Cuts x from its history."""
    x.stop_gradient = True
    return x


@method
def gradient(x: Tensor) -> Any:
    """The gradient as an array, as (values, rows) if it is a SelectedRows, or None."""
    grad = x.grad
    if isinstance(grad, SelectedRows):
        return grad.value().numpy(), _C.to_tensor(grad.rows(), "int64", "cpu").numpy()
    return None if grad is None else grad.numpy()


def _set_requires_grad(x: Tensor, requires_grad: bool) -> None:
    x.stop_gradient = not requires_grad


_MEMBERS = {
    "T": property(_reverse_axes),
    "mT": property(_ops.transpose_matrices),
    "type": property(_storage_type),
    "requires_grad": property(lambda x: not x.stop_gradient, _set_requires_grad),
    "persistable": False,
    "is_complex": _dtypes.is_complex,
    "is_floating_point": _dtypes.is_floating_point,
    "is_integer": _dtypes.is_integer,
}
_ALIASES = {
    "clear_gradient": "clear_grad",
    "ndimension": "dim",
}
for _name, _member in _MEMBERS.items():
    setattr(Tensor, _name, _member)
for _name, _original in _ALIASES.items():
    setattr(Tensor, _name, vars(Tensor)[_original])
