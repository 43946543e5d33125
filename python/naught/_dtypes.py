"""The kinds of dtype, their limits, and the default one."""

from typing import Any, TypeAlias

from naught import _C
from naught._C import Tensor, as_dtype

# A dtype, its name, or a NumPy dtype or scalar type.
DTypeLike: TypeAlias = Any

_INTEGERS = {_C.dtype.uint8, _C.dtype.int8, _C.dtype.int16, _C.dtype.int32, _C.dtype.int64}
_PARTS = {_C.dtype.complex64: _C.dtype.float32, _C.dtype.complex128: _C.dtype.float64}
# The bits of the exponent, the bits of the fraction, and the decimal digits that always survive.
_FLOATS = {
    _C.dtype.float16: (5, 10, 3),
    _C.dtype.bfloat16: (8, 7, 2),
    _C.dtype.float32: (8, 23, 6),
    _C.dtype.float64: (11, 52, 15),
}


def _dtype_of(x: Tensor, caller: str) -> _C.dtype:
    if not isinstance(x, Tensor):
        raise TypeError(f"{caller}: x must be a Tensor, not {type(x).__name__}")
    return x.dtype


def has_dtype_for(array: Any) -> bool:
    """Whether a NumPy array can become a tensor. uint16 carries bfloat16."""
    return array.dtype.kind in "bi" or array.dtype.char in "BHefdFD"


def is_integer(x: Tensor) -> bool:
    """Whether x has an integer dtype; bool is not one."""
    return _dtype_of(x, "is_integer") in _INTEGERS


def is_floating_point(x: Tensor) -> bool:
    """Whether x has a real floating dtype."""
    return _dtype_of(x, "is_floating_point") in _FLOATS


def is_complex(x: Tensor) -> bool:
    """Whether x has a complex dtype."""
    return _dtype_of(x, "is_complex") in _PARTS


def get_default_dtype() -> str:
    """The name of the dtype that new floating tensors get."""
    return _C.get_default_dtype().name


def set_default_dtype(d: DTypeLike) -> None:
    """Sets the dtype that new floating tensors get."""
    _C.set_default_dtype(d)


class _Limits:
    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


class finfo(_Limits):
    """The limits of a floating dtype, or of the parts of a complex one."""

    def __init__(self, dtype: DTypeLike) -> None:
        real = as_dtype(dtype)
        real = _PARTS.get(real, real)
        if real not in _FLOATS:
            raise ValueError(f"finfo: dtype must be floating or complex, not {real.name}")
        exponent_bits, fraction_bits, digits = _FLOATS[real]
        largest_exponent = (1 << (exponent_bits - 1)) - 1
        self.eps = 2.0**-fraction_bits
        self.max = (2 - self.eps) * 2.0**largest_exponent
        self.min = -self.max
        self.resolution = 1 / 10.0**digits
        self.smallest_normal = self.tiny = 2.0 ** (1 - largest_exponent)
        self.bits = 8 * real.itemsize
        self.dtype = real.name


class iinfo(_Limits):
    """The limits of an integer dtype."""

    def __init__(self, dtype: DTypeLike) -> None:
        integer = as_dtype(dtype)
        if integer not in _INTEGERS:
            raise ValueError(f"iinfo: dtype must be an integer one, not {integer.name}")
        self.bits = 8 * integer.itemsize
        self.min = 0 if integer is _C.dtype.uint8 else -(1 << (self.bits - 1))
        self.max = self.min + (1 << self.bits) - 1
        self.dtype = integer.name
