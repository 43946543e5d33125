"""Pickling and copying of tensors.

A pickle holds a call to `rebuild_tensor` and the tensor's attributes. That makes the function's
name and parameters a stored format: add to them, and change nothing.
"""

from typing import Any

from naught._C import SelectedRows, Tensor, to_tensor
from naught._extend import method_of


def rebuild_tensor(
    cls: type[Tensor], contents: tuple[Any, ...], stop_gradient: bool, name: str
) -> Tensor:
    """A pickled tensor, on the current device.

    `contents` is (dtype name, shape, little-endian bytes in row-major order), or for a SelectedRows
    (rows, value, height).
    """
    arguments = contents if issubclass(cls, SelectedRows) else (_from_bytes(*contents),)
    return _instantiate(cls, arguments, stop_gradient, name)


def _from_bytes(dtype: str, shape: list[int], data: bytes) -> Tensor:
    import numpy as np

    stored = np.dtype("uint16" if dtype == "bfloat16" else dtype).newbyteorder("<")
    return to_tensor(np.frombuffer(data, stored).reshape(shape))


def _to_bytes(x: Tensor) -> bytes:
    array = x.numpy()
    data: bytes = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return data


def _instantiate(
    cls: type[Tensor], arguments: tuple[Any, ...], stop_gradient: bool, name: str
) -> Tensor:
    # As pickle does, this skips a subclass's own constructor, whose parameters are unknown.
    base: Any = SelectedRows if issubclass(cls, SelectedRows) else Tensor
    tensor: Tensor = base.__new__(cls)
    base.__init__(tensor, *arguments)
    tensor.stop_gradient = stop_gradient
    tensor.name = name
    return tensor


@method_of(Tensor)
def __reduce__(x: Tensor) -> tuple[Any, ...]:
    contents: tuple[Any, ...]
    if isinstance(x, SelectedRows):
        contents = (x.rows(), x.value().detach(), x.height())
    else:
        contents = (x.dtype.name, x.shape, _to_bytes(x))
    return rebuild_tensor, (type(x), contents, x.stop_gradient, x.name), vars(x) or None


@method_of(Tensor)
def __deepcopy__(x: Tensor, memo: dict[int, Any]) -> Tensor:
    """A leaf with memory of its own, on the same device."""
    from copy import deepcopy

    arguments: tuple[Any, ...]
    if isinstance(x, SelectedRows):
        arguments = (x.rows(), x.value().detach().clone(), x.height())
    else:
        arguments = (x.detach().clone(),)
    memo[id(x)] = copy = _instantiate(type(x), arguments, x.stop_gradient, x.name)
    vars(copy).update(deepcopy(vars(x), memo))
    return copy
