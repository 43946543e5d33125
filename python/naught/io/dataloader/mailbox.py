"""Memory through which a process hands another a value with tensors in it."""

from __future__ import annotations

import mmap
import os
import pickle
import struct
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np

from naught import _C
from naught._C import Place, Tensor

# Where the pickle starts and ends. The elements of its tensors lie before it.
_HEADER = struct.Struct("2Q")
_ALIGNMENT = 64


class _Pickler(pickle.Pickler):
    def __init__(self, file: BytesIO, store: Callable[[Any], int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._store = store

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not Tensor:
            return NotImplemented
        array = value.__array__()
        return _stored_tensor, (array.shape, array.dtype.char, self._store(array))


def _stored_tensor(memory: Any, place: Place, shape: Any, dtype: str, offset: int) -> Tensor:
    """The reader supplies the first two arguments."""
    return _C.to_tensor(np.ndarray(shape, dtype, memory, offset), None, place)


class _Unpickler(pickle.Unpickler):
    def __init__(self, text: bytes, memory: Any, place: Place) -> None:
        super().__init__(BytesIO(text))
        self._tensor = partial(_stored_tensor, memory, place)

    def find_class(self, module: str, name: str) -> Any:
        is_tensor = (module, name) == (__name__, _stored_tensor.__name__)
        return self._tensor if is_tensor else super().find_class(module, name)


class Mailbox:
    """It holds one value, and grows to fit. The processes that share it must take turns.

    The memory is a file with no name, so it goes with the last process that has it, however that
    ends, and the size of /dev/shm does not limit it.
    """

    def __init__(self) -> None:
        self._file = open(os.memfd_create("naught-batch"), "r+b", buffering=0)  # noqa: SIM115
        self._mapped: Any = b""
        self._end = 0

    def close(self) -> None:
        self._mapped = b""
        self._file.close()

    def put(self, value: Any) -> None:
        self._end = _HEADER.size
        _Pickler(text := BytesIO(), self._store).dump(value)
        start = self._store(np.frombuffer(text.getvalue(), np.uint8))
        _HEADER.pack_into(self._mapped, 0, start, self._end)

    def take(self, place: Place) -> Any:
        """A copy of the value, with its tensors on `place`."""
        start, end = _HEADER.unpack_from(self._memory(_HEADER.size))
        memory = self._memory(end)
        return _Unpickler(memory[start:end], memory, place).load()

    def _store(self, array: Any) -> int:
        """Returns its offset."""
        start = self._end + -self._end % _ALIGNMENT
        self._end = start + array.nbytes
        np.ndarray(array.shape, array.dtype, self._memory(self._end), start)[...] = array
        return start

    def _memory(self, size: int) -> Any:
        """All of the file, which then has at least `size` bytes."""
        if size > len(self._mapped):
            if size > os.fstat(self._file.fileno()).st_size:
                self._file.truncate(size + size // 8 + mmap.PAGESIZE)
            self._mapped = mmap.mmap(self._file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        return self._mapped
