"""`save` and `load`: Paddle's checkpoints, and safetensors."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, BinaryIO, TypeAlias

from naught import _C
from naught._C import Tensor
from naught._dtypes import has_dtype_for
from naught.jit.export import refuse_options

File: TypeAlias = str | os.PathLike[str] | BinaryIO

# Paddle's entries in a state dict: the names of its tensors, and how its arrays were split.
_NAMES = "StructuredToParameterName@@"
_SPLITS = "UnpackBigParamInfor@@"
_LARGEST_UNSPLIT = 2**30 - 1


def _safetensors_path(caller: str, path: File, chosen: bool | None) -> str | None:
    """None if the file is a pickle."""
    if isinstance(path, str | os.PathLike):
        name = os.fsdecode(path)
        return name if (name.endswith(".safetensors") if chosen is None else chosen) else None
    if not hasattr(path, "write" if caller == "save" else "read"):
        raise TypeError(f"{caller}: path must be a path or an open file, not {type(path).__name__}")
    if chosen:
        raise ValueError(f"{caller}: safetensors takes a path, not an open file")
    return None


@partial(_C.traceable, "save")
def save(
    obj: Any,
    path: File,
    protocol: int = 4,
    *,
    safetensors: bool | None = None,
    use_binary_format: bool = False,
    pickle_protocol: int | None = None,
) -> None:
    """Writes a state dict, or any nesting of tensors, arrays and plain data, as Paddle does.

    A path that ends in ".safetensors", or any with `safetensors=True`, gets that format, which
    holds one dict of tensors or arrays. Whatever happens meanwhile, the path holds either the old
    file or the new one, whole. `pickle_protocol` is Paddle's older name for `protocol`.
    """
    if use_binary_format:
        raise NotImplementedError("save: use_binary_format is not supported")
    if (name := _safetensors_path("save", path, safetensors)) is not None:
        return _C.save_safetensors(name, _flat_tensors(obj))
    from naught import _pickles

    protocol = protocol if pickle_protocol is None else pickle_protocol
    if _is_state_dict(obj):
        tensors = {key: each for key, each in obj.items() if isinstance(each, Tensor)}
        arrays = {key: _pickles.array_of(each) for key, each in tensors.items()}
        obj = {**obj, **arrays, _NAMES: {key: each.name for key, each in tensors.items()}}
        if protocol in (2, 3):
            _split(obj, arrays)
    _pickles.write(path, obj, protocol)


def _flat_tensors(obj: Any) -> dict[str, Tensor]:
    if not isinstance(obj, Mapping):
        raise TypeError(f"save: safetensors holds a dict, not a {type(obj).__name__}")
    for key, value in obj.items():
        if not isinstance(key, str) or not hasattr(value, "__array__"):
            raise TypeError(
                f"save: safetensors holds only tensors, under strings, "
                f"but {key!r} is a {type(value).__name__}"
            )
    return {
        key: value if isinstance(value, Tensor) else _C.to_tensor(value, place="cpu")
        for key, value in obj.items()
    }


def _is_state_dict(obj: Any) -> bool:
    """Paddle's test: beside tensors, it may have only dicts that hold none."""
    return isinstance(obj, dict) and all(
        isinstance(each, Tensor) or (isinstance(each, dict) and not _holds_tensor(each, set()))
        for each in obj.values()
    )


def _holds_tensor(value: Any, seen: set[int]) -> bool:
    if not isinstance(value, dict | list | tuple) or id(value) in seen:
        return isinstance(value, Tensor)
    seen.add(id(value))
    items = value.values() if isinstance(value, dict) else value
    return any(_holds_tensor(each, seen) for each in items)


def _split(state: dict[Any, Any], arrays: dict[Any, Any]) -> None:
    """The older protocols cannot hold long bytes."""
    for key, array in arrays.items():
        if array.nbytes > _LARGEST_UNSPLIT:
            flat, step = state.pop(key).ravel(), _LARGEST_UNSPLIT // array.itemsize
            starts = range(0, flat.size, step)
            parts = {f"{key}@@.{start // step}": flat[start : start + step] for start in starts}
            state |= parts
            state.setdefault(_SPLITS, {})[key] = {"OriginShape": array.shape, "slices": list(parts)}


@partial(_C.traceable, "load")
def load(
    path: File,
    *,
    return_numpy: bool = False,
    keep_name_table: bool = False,
    safetensors: bool | None = None,
    **configs: Any,
) -> Any:
    """What `save` wrote, here or in Paddle, with tensors on the current device, or as arrays if
    `return_numpy`. `keep_name_table` leaves in a state dict Paddle's table of its tensors' names.

    No code from the file is run, so one that holds more than arrays and plain data is refused.
    """
    refuse_options("load", configs)
    place = _C.get_device()
    if (name := _safetensors_path("load", path, safetensors)) is not None:
        stored = _C.load_safetensors(name)
        return {key: x.__array__() if return_numpy else x._to(place) for key, x in stored.items()}
    from naught import _pickles

    def convert(name: str, array: Any) -> Any:
        if return_numpy or not has_dtype_for(array):
            return array
        tensor = Tensor(array)._to(place)
        tensor.name = name
        return tensor

    return _pickles.read(path, partial(_restore, convert, keep_name_table))


def _restore(convert: Any, keep_name_table: bool, value: Any) -> Any:
    """Passes to `convert` the arrays that Paddle takes for tensors, with their names."""
    import numpy as np

    from naught._pickles import replace

    if isinstance(value, dict):
        for key, split in value.pop(_SPLITS, {}).items():
            parts = [value.pop(part) for part in split["slices"]]
            value[key] = np.concatenate(parts).reshape(split["OriginShape"])
        if _NAMES in value:
            names = value[_NAMES] if keep_name_table else value.pop(_NAMES)
            for key, name in names.items():
                if isinstance(value.get(key), np.ndarray):
                    value[key] = convert(name, value[key])
            return value

    named = []

    def convert_named(each: Any) -> Any:
        match each:
            case tuple([str(name), np.ndarray() as array]):
                named.append(name)
                return convert(name, array)
        return each

    value = replace(value, convert_named)
    # Beside named tensors, bare arrays were saved as arrays.
    if named:
        return value
    return replace(value, lambda each: convert("", each) if isinstance(each, np.ndarray) else each)
