"""Tensors with given values and unusual strides."""

from dataclasses import replace

import numpy as np

import naught


def _tensor(array, values):
    return replace(array, values=np.asarray(values)).tensor()


def transposed(array):
    return _tensor(array, array.values.T).transpose(list(range(len(array.shape)))[::-1]).detach()


def sliced(array):
    """Every other element along each axis, after an offset."""
    window = (slice(1, None, 2),) * len(array.shape)
    padded = np.full([2 * size + 1 for size in array.shape], 99).astype(array.values.dtype)
    padded[window] = array.values
    return _tensor(array, padded)[window].detach()


def cropped(array):
    """Rows that are contiguous but not aligned, with gaps between them."""
    padded = np.pad(array.values, 1, constant_values=99) if array.shape else array.values
    return _tensor(array, padded)[(slice(1, -1),) * len(array.shape)].detach()


def backwards(array):
    window = (slice(None, None, -1),) * len(array.shape)
    return _tensor(array, array.values[window])[window].detach()


def repeated(array, axis):
    """The array with its first slice all along `axis`, which `expanded` can store once."""
    if array.values.size <= 1:
        return array
    return replace(array, values=np.broadcast_to(array.values.take([0], axis), array.shape))


def expanded(array):
    """A stride of 0 along each axis that `repeated` has made constant.

    Only NumPy's memory comes so. On other devices, operands that are broadcast reach these strides.
    """
    window = tuple(slice(None if stride else 1) for stride in array.values.strides)
    once = _tensor(array, array.values[window]).detach()
    if not once.place.is_cpu_place():
        return once.expand(list(array.shape))
    return naught.from_numpy(np.broadcast_to(once.numpy(), array.shape))
