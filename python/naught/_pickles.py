"""Pickles of NumPy arrays, as Paddle stores parameters.

Reading one runs no code of the file's choosing. It does not even reach NumPy's own constructors,
which trust their arguments: it gets stand-ins that check them.
"""

from __future__ import annotations

import builtins
import os
import pickle
import re
import warnings
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from io import BytesIO
from types import BuiltinFunctionType, FunctionType
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from naught import _C
from naught._C import Tensor
from naught.nn.layer import Layer

Path: TypeAlias = str | os.PathLike[str]
Converter: TypeAlias = Callable[[Any], Any]


def replace(value: Any, convert: Converter, done: dict[int, Any] | None = None) -> Any:
    """Offers `convert` the value, and if that gives it back, whatever it contains. Lists and dicts
    are changed in place."""
    if isinstance(value, int | float | str):
        return value
    done = {} if done is None else done
    if id(value) in done:
        return done[id(value)][1]
    result = convert(value)
    done[id(value)] = value, result  # Holding the value keeps its id from being used again.
    if result is value and isinstance(value, dict):
        value.update({key: replace(each, convert, done) for key, each in value.items()})
    elif result is value and isinstance(value, list):
        value[:] = [replace(each, convert, done) for each in value]
    elif result is value and isinstance(value, tuple | set | frozenset):
        result = type(value)([replace(each, convert, done) for each in value])
        done[id(value)] = value, result
    return result


# Reading.


class _StandIn:
    value: Any


class _DType(_StandIn):
    def __init__(self, code: str, align: bool = False, copy: bool = True) -> None:
        if not re.fullmatch(r"[biufcSU]\d+", code):
            raise pickle.UnpicklingError(f"it has an array of {code!r}, not of numbers or text")
        self.value = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.value = self.value.newbyteorder(state[1])


class _Array(_StandIn):
    def __init__(self, *placeholder: Any) -> None:
        self.value = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        *_, shape, dtype, is_column_major, data = state
        if isinstance(data, memoryview):
            flat = np.frombuffer(data, _checked(dtype))
            native = flat.astype(flat.dtype.newbyteorder("="), copy=False)
            self.value = native.reshape(shape, order="F" if is_column_major else "C")
        else:
            self.value = np.empty(0)
            self.value.__setstate__((1, shape, _checked(dtype), is_column_major, data))


def _checked(dtype: Any) -> Any:
    if not isinstance(dtype, _DType):
        raise pickle.UnpicklingError("an array has no dtype")
    return dtype.value


def _from_buffer(data: bytes, dtype: _DType, shape: Any, order: Any, axes: Any = None) -> _Array:
    array = _Array()
    array.__setstate__((shape, dtype, order == "F", bytes(memoryview(data))))
    if axes is not None:
        array.value = array.value.transpose(axes)
    return array


def _scalar(dtype: _DType, data: bytes | str) -> Any:
    raw = data.encode("latin1") if isinstance(data, str) else data
    return np.ndarray((), _checked(dtype), memoryview(raw))[()]


def _encode(text: str, encoding: str) -> bytes:
    """Protocol 2 has bytes as text."""
    if encoding != "latin1":
        raise pickle.UnpicklingError(f"it would load the codec {encoding!r}")
    return text.encode(encoding)


def _look_up(name: str, variables: dict[str, Any]) -> Any:
    """Paddle pickles a DenseTensor as eval("data", {"data": array})."""
    if name != "data":
        raise pickle.UnpicklingError("it would call eval")
    return variables[name]


_LENGTH_BYTES = {pickle.FRAME: 8, pickle.BINBYTES: 4, pickle.BINBYTES8: 8}
_CONTAINERS = ("bytearray", "bytes", "complex", "frozenset", "set", "slice", "tuple")
_ALLOWED: dict[str, Callable[..., Any]] = {
    "_codecs.encode": _encode,
    "builtins.eval": _look_up,
    "collections.OrderedDict": OrderedDict,
    "numpy.dtype": _DType,
    "numpy.ndarray": _Array,
    "numpy._core.multiarray._reconstruct": _Array,
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _from_buffer,
    **{f"builtins.{name}": getattr(builtins, name) for name in _CONTAINERS},
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # As NumPy 1 and Python 2 named them.
        current = module.replace("numpy.core.", "numpy._core.").replace("__builtin__", "builtins")
        allowed = _ALLOWED.get(f"{current}.{name}")
        if allowed is None:
            raise pickle.UnpicklingError(
                f"it would call {module}.{name}, and only arrays and plain data are loaded"
            )
        # A pickle can set attributes on whatever it gets, so that must be its own.
        return partial(allowed)


def _lift_out_long_bytes(file: BinaryIO) -> tuple[BinaryIO, list[memoryview]]:
    """The pickle without its long bytes, which several threads read straight into tensors.

    Protocol 4 puts them between its frames, so they are found without parsing the rest. Each gives
    way to protocol 5's opcode for a buffer that is passed separately.
    """
    size, rest, ranges = os.fstat(file.fileno()).st_size, [file.read(2)], []
    while (opcode := file.read(1)) in _LENGTH_BYTES:
        field = file.read(_LENGTH_BYTES[opcode])
        length = int.from_bytes(field, "little")
        if length > size - file.tell():
            raise EOFError
        if opcode == pickle.FRAME:
            rest += opcode, field, file.read(length)
        else:
            rest.append(pickle.NEXT_BUFFER)
            ranges.append((file.tell(), length))
            file.seek(length, os.SEEK_CUR)
    tensors = _C.read_ranges(file.name, file.fileno(), ranges)
    return BytesIO(b"".join([*rest, opcode, file.read()])), [x.__array__().data for x in tensors]


def _unpickle(source: Path | BinaryIO) -> Any:
    if not isinstance(source, str | os.PathLike):
        return _Unpickler(source, encoding="latin1").load()
    with open(source, "rb") as file:
        has_frames = file.seekable() and file.peek(2).startswith(pickle.PROTO + b"\4")
        text, buffers = _lift_out_long_bytes(file) if has_frames else (file, [])
        return _Unpickler(text, encoding="latin1", buffers=buffers).load()


def _real(value: Any) -> Any:
    if isinstance(value, memoryview):
        return bytes(value)
    return value.value if isinstance(value, _StandIn) else value


def read(source: Path | BinaryIO, finish: Converter = lambda value: value) -> Any:
    """What the file holds, passed through `finish`. A ValueError names a file that is at fault."""
    try:
        return finish(replace(_unpickle(source), _real))
    except OSError:
        raise
    except Exception as error:
        is_short = isinstance(error, EOFError) or "truncated" in str(error)
        reason = "it is cut short" if is_short else str(error) or type(error).__name__
        name = (
            os.fspath(source)
            if isinstance(source, os.PathLike)
            else getattr(source, "name", source)
        )
        raise ValueError(f"{name!r} cannot be loaded: {reason}") from error


# Writing.


def array_of(tensor: Tensor) -> Any:
    """It shares the memory of a tensor on the CPU."""
    if tensor.is_selected_rows():
        raise TypeError("a SelectedRows cannot be saved; save its to_dense()")
    return np.asarray(tensor)


class _Sink:
    """Passes on what a pickler writes, under another protocol's number."""

    def __init__(self, write: Callable[[Any], Any], protocol: int) -> None:
        self._write = write
        self._head = pickle.PROTO + bytes([protocol])

    def write(self, data: Any) -> None:
        if self._head:
            data, self._head = self._head + data[len(self._head) :], b""
        self._write(data)


class _Pickler(pickle.Pickler):
    """Below protocol 5, pickle keeps a copy of each array until it has written them all. Protocol 5
    writes a read-only buffer straight from its memory, as protocol 4 writes bytes, so it stands in
    for 4."""

    def __init__(self, write: Callable[[Any], Any], protocol: int) -> None:
        self._streams = protocol == 4
        super().__init__(_Sink(write, protocol), 5 if self._streams else protocol)
        self.unreadable: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            return tuple, ((value.name, array_of(value)),)
        if isinstance(value, Layer):
            raise ValueError(f"a {type(value).__name__} cannot be saved; save its state_dict()")
        if type(value) is np.ndarray:
            return self._reduce_array(value)
        if isinstance(value, type | FunctionType | BuiltinFunctionType):
            self.unreadable |= {f"{value.__module__}.{value.__qualname__}"} - _ALLOWED.keys()
        return NotImplemented

    def _reduce_array(self, array: Any) -> Any:
        if array.dtype.kind not in "biufcSU":
            self.unreadable.add(f"an array of {array.dtype}")
        elif self._streams:
            data = array.ravel().view(np.uint8)
            data.flags.writeable = False
            state = 1, array.shape, array.dtype, False, pickle.PickleBuffer(data)
            return *np.empty(0).__reduce__()[:2], state
        return array.__reduce__()


def write(target: Path | BinaryIO, value: Any, protocol: int) -> None:
    """A path is replaced atomically. Tensors become (name, array), as in Paddle."""
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise ValueError(f"protocol must be 2, 3 or 4, not {protocol!r}")

    def dump(write: Callable[[Any], Any]) -> None:
        pickler = _Pickler(write, protocol)
        pickler.dump(value)
        if pickler.unreadable:
            warnings.warn(
                f"load will refuse this file, which only pickle.load can read, since it holds "
                f"{', '.join(sorted(pickler.unreadable))}; save arrays and plain data instead",
                stacklevel=4,
            )

    if isinstance(target, str | os.PathLike):
        _C.write_atomically(target, dump)
    else:
        dump(target.write)
