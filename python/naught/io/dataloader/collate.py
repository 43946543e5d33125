"""Joining samples into a batch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from naught import _C, _ops
from naught._C import Place, Tensor
from naught._dtypes import has_dtype_for

# The bytes of a sample from which a second copy costs more than the checks that avoid it.
_LARGE = 4096


def map_fields(function: Callable[[Any], Any], batch: Any) -> Any:
    """Applies `function` to each tensor and array. As in Paddle, mappings become dicts, and
    sequences lists."""
    if isinstance(batch, (Tensor, np.ndarray)):
        return function(batch)
    if isinstance(batch, (str, bytes)):
        return batch
    if isinstance(batch, Sequence):
        return [map_fields(function, field) for field in batch]
    if isinstance(batch, Mapping):
        return {key: map_fields(function, field) for key, field in batch.items()}
    return batch


def collate(samples: Sequence[Any], like: Any, stack: Callable[[Sequence[Any]], Any]) -> Any:
    """Joins samples, possibly none, that have the structure of `like`. `stack` joins one or more
    arrays, or tensors, of one shape."""
    if isinstance(like, (Tensor, np.ndarray)):
        try:
            return stack(samples) if samples else stack([like])[:0]
        except ValueError:
            shapes = list(dict.fromkeys(tuple(np.shape(each)) for each in samples))
            if len(shapes) == 1:
                raise
        raise ValueError(
            f"DataLoader: samples with the shapes {list(shapes[0])} and {list(shapes[1])} cannot "
            "be stacked; give a collate_fn that pads them, or keeps them in a list"
        )
    if isinstance(like, (str, bytes)):
        return list(samples)
    if isinstance(like, (Number, np.generic)):
        return np.array(samples) if samples else np.array([like])[:0]
    if not isinstance(like, (Sequence, Mapping)):
        raise TypeError(
            f"DataLoader: a {type(like).__name__} cannot be batched without a collate_fn; samples "
            "may hold tensors, arrays, numbers, strings, and lists and dicts of those"
        )
    if len(lengths := {len(like), *map(len, samples)}) > 1:
        raise ValueError(f"DataLoader: the samples of a batch have {sorted(lengths)} fields")
    keys = like.keys() if isinstance(like, Mapping) else range(len(like))
    fields = {key: collate([each[key] for each in samples], like[key], stack) for key in keys}
    return fields if isinstance(like, Mapping) else list(fields.values())


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stacks each field of the samples: tensors into a tensor, and arrays or numbers into an array.
    Strings become a list."""
    return collate(batch, batch[0], _stack)


def default_convert_fn(batch: Any) -> Any:
    """The sample, with its sequences as lists and its mappings as dicts."""
    return map_fields(lambda field: field, batch)


def _stack(fields: Sequence[Any]) -> Any:
    return _ops.stack(fields) if isinstance(fields[0], Tensor) else np.array(fields)


def stack_on_host(fields: Sequence[Any]) -> Any:
    """Large arrays go straight into a tensor, whose memory the allocator has ready."""
    first = fields[0]
    if isinstance(first, Tensor) or first.nbytes < _LARGE or not has_dtype_for(first):
        return _stack(fields)
    kind = first.shape, first.dtype
    if not all(type(each) is np.ndarray and (each.shape, each.dtype) == kind for each in fields):
        return _stack(fields)
    stacked = _ops.empty([len(fields), *first.shape], first.dtype, device="cpu")
    np.concatenate(fields, out=stacked.__array__().reshape(-1, *first.shape[1:]))
    return stacked


def as_tensor(place: Place, field: Any) -> Any:
    """A tensor with no history. An array is copied, since its owner may fill it again."""
    if isinstance(field, Tensor):
        return field.detach()._to(place)
    return _C.to_tensor(field, None, place) if has_dtype_for(field) else field
