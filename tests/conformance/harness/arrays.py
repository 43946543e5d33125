"""NumPy values that stand for a tensor of any dtype, and the way to and from tensors."""

from dataclasses import dataclass

import numpy as np

import naught

from .dtypes import rounded, widest


@dataclass(frozen=True)
class Array:
    values: np.ndarray  # In the widest dtype of the category, since NumPy has no bfloat16.
    dtype: str

    @classmethod
    def of(cls, values, dtype):
        return cls(rounded(values, dtype), dtype)

    @classmethod
    def read(cls, tensor):
        dtype = tensor.dtype.name.lower()
        values = tensor.numpy()
        assert list(values.shape) == tensor.shape
        if dtype == "bfloat16":
            values = (values.astype("uint32") * np.uint32(1 << 16)).view("float32")
        with np.errstate(invalid="ignore"):  # Poison may be a signalling NaN.
            return cls(np.asarray(values, widest(dtype)), dtype)

    @property
    def shape(self):
        return self.values.shape

    def tensor(self, library=naught):
        carrier = "float32" if self.dtype == "bfloat16" else self.dtype
        return library.to_tensor(self.values.astype(carrier, order="C"), dtype=self.dtype)

    def __repr__(self):
        return f"{self.dtype}{list(self.shape)}"


def read_all(tensors):
    return [Array.read(tensor) for tensor in tensors]


def listed(result):
    """The outputs of an operator that returns one or several, lists flattened and None left out."""
    if isinstance(result, list | tuple):
        return [out for part in result for out in listed(part)]
    return [] if result is None else [result]


def on_arrays(function):
    """For `Row.through`: lets a function of NumPy arrays take tensors, without their gradients.

    Each result gets the dtype of the output in its position.
    """

    def lifted(*outputs):
        if isinstance(outputs[0], np.ndarray):
            return function(*outputs)
        arrays = read_all(outputs)
        results = listed(function(*(x.values for x in arrays)))
        return [Array.of(x, like.dtype).tensor() for x, like in zip(results, arrays, strict=False)]

    return lifted
