"""Memory through which a process hands another a value with tensors in it."""

from __future__ import annotations

import os
import pickle
import struct
from collections.abc import Callable
from io import BytesIO
from typing import Any

from naught import _ops
from naught._C import Place, Tensor

_LENGTH = struct.Struct("Q")


class _Pickler(pickle.Pickler):
    """Writes only a description of each tensor, and lists them."""

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.tensors: list[Tensor] = []

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not Tensor:
            return NotImplemented
        self.tensors.append(value)
        return _next_tensor, (value.shape, value.dtype.name)


def _next_tensor(shape: list[int], dtype: str) -> Tensor:
    """Stands in a pickle for the reader's function."""
    raise NotImplementedError


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BytesIO, next_tensor: Callable[..., Tensor]) -> None:
        super().__init__(file)
        self._next_tensor = next_tensor

    def find_class(self, module: str, name: str) -> Any:
        is_tensor = (module, name) == (__name__, _next_tensor.__name__)
        return self._next_tensor if is_tensor else super().find_class(module, name)


def _bytes_of(tensor: Tensor) -> memoryview:
    return memoryview(tensor.__array__().ravel().view("uint8"))


class Mailbox:
    """It holds one value: a pickle's length, the pickle, and the elements of its tensors.

    The memory is a file with no name, so it goes with the last process that has it, however that
    ends, and the size of /dev/shm does not limit it.
    """

    def __init__(self) -> None:
        self._file = open(os.memfd_create("naught-batch"), "r+b", buffering=0)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def put(self, value: Any) -> None:
        pickler = _Pickler(text := BytesIO())
        pickler.dump(value)
        offset = self._move(os.pwritev, memoryview(_LENGTH.pack(text.tell()) + text.getvalue()), 0)
        for tensor in pickler.tensors:
            offset = self._move(os.pwritev, _bytes_of(tensor), offset)

    def take(self, place: Place) -> Any:
        (length,) = _LENGTH.unpack(os.pread(self._file.fileno(), _LENGTH.size, 0))
        offset = self._move(os.preadv, memoryview(text := bytearray(length)), _LENGTH.size)

        def next_tensor(shape: list[int], dtype: str) -> Tensor:
            nonlocal offset
            tensor = _ops.empty(shape, dtype, device="cpu")
            offset = self._move(os.preadv, _bytes_of(tensor), offset)
            return tensor._to(place)

        return _Unpickler(BytesIO(text), next_tensor).load()

    def _move(self, transfer: Callable[..., int], data: memoryview, offset: int) -> int:
        """Returns the offset after the data. One call moves at most 2 GiB."""
        while data:
            count = transfer(self._file.fileno(), [data], offset)
            if count == 0:
                raise EOFError("DataLoader: a batch is incomplete")
            data, offset = data[count:], offset + count
        return offset
