"""What an optimizer remembers of each parameter, under the keys that Paddle gives it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from naught import _C, _ops
from naught._C import Tensor

HALF_DTYPES = (_C.dtype.float16, _C.dtype.bfloat16)


class Slot(NamedTuple):
    """One tensor of a parameter's state. By default it has the parameter's shape."""

    # Its name in state dicts, and as an argument of the rule if that differs.
    key: str
    fill: float = 0.0
    argument: str = ""
    shape: tuple[int, ...] | None = None
    dtype: _C.dtype | None = None
    # Paddle keeps this single number once for each element of the parameter.
    is_repeated: bool = False

    def dtype_for(self, parameter: Tensor) -> _C.dtype:
        return self.dtype or (
            _C.dtype.float32 if parameter.dtype in HALF_DTYPES else parameter.dtype
        )

    def make(self, parameter: Tensor) -> Tensor:
        shape = parameter.shape if self.shape is None else self.shape
        return _ops.full(shape, self.fill, self.dtype_for(parameter), device=parameter.place)


class State:
    """Tensors stay the same objects, so that graphs that hold them see what is loaded."""

    # Without a __dict__, a static function does not watch each entry.
    __slots__ = ("_masters", "_prefix", "_tensors")

    def __init__(self, name: str | None) -> None:
        self._prefix = f"{name}_" if name else ""
        self._tensors: dict[Tensor, dict[str, tuple[Slot, Tensor]]] = {}
        self._masters: dict[Tensor, Tensor] = {}

    def tensor(self, parameter: Tensor, slot: Slot) -> Tensor:
        """Made on first use. It follows its parameter to another device or dtype."""
        own = self._tensors.setdefault(parameter, {})
        if slot.key not in own:
            own[slot.key] = slot, slot.make(parameter)
        return _moved(own[slot.key][1], parameter, slot.dtype_for(parameter))

    def master(self, parameter: Tensor) -> Tensor:
        """The float32 copy of a half-precision parameter."""
        self._tensors.setdefault(parameter, {})
        if parameter not in self._masters:
            self._masters[parameter] = parameter.detach().to("float32", copy=True)
        return _moved(self._masters[parameter], parameter, _C.dtype.float32)

    def drop_master(self, parameter: Tensor) -> None:
        self._masters.pop(parameter, None)

    def reset(self) -> None:
        """As before the first step."""
        for own in self._tensors.values():
            for slot, tensor in own.values():
                tensor._overwrite(slot.fill)
        for parameter, master in self._masters.items():
            master._overwrite(parameter.detach()._to(master.place))

    def named(self, parameters: Iterable[Tensor] = ()) -> dict[str, Tensor]:
        """Every tensor by its name, which it is also given."""
        named = {}
        for parameter, name in self._names(parameters):
            if parameter in self._masters:
                name += "_fp32_master_0"
                named[name] = self._masters[parameter]
            for key, (_, tensor) in self._tensors.get(parameter, {}).items():
                named[f"{name}_{self._prefix}{key}_0"] = tensor
        for name, tensor in named.items():
            tensor.name = name
        return named

    def export(self, parameters: Iterable[Tensor]) -> dict[str, Any]:
        """As Paddle's optimizers give it."""
        self.named(parameters)
        exported: dict[str, Any] = {}
        for parameter, own in self._tensors.items():
            for slot, tensor in own.values():
                exported[tensor.name] = tensor
                if slot.is_repeated:
                    exported[tensor.name] = _ops.expand(tensor[0], parameter.shape).clone()
                    exported[tensor.name].name = tensor.name
        if self._masters:
            exported["master_weights"] = {
                name: self._masters[each]
                for each, name in self._names(parameters)
                if each in self._masters
            }
        return exported

    def restore(
        self, slots: Mapping[Tensor, Iterable[Slot]], state_dict: Mapping[str, Any], caller: str
    ) -> None:
        """Copies in what `export` gave. If anything does not fit, nothing changes. A parameter
        that it does not mention starts afresh, since Paddle leaves out those never updated."""
        import re

        # The numbers in Paddle's keys count the optimizers that the process has made.
        stem = re.compile(r"_fp32_master_\d+|_\d+$")
        keys = {stem.sub("", key): key for key in state_dict if key != "master_weights"}
        masters = dict(state_dict.get("master_weights", {}))
        values, master_values, missing = [], [], []
        for parameter, name in self._names(slots):
            wanted = {f"{name}_{self._prefix}{s.key}": s for s in slots.get(parameter, ())}
            if wanted.keys() & keys.keys():
                missing += [f"{key}_0" for key in wanted if key not in keys]
            for key in wanted.keys() & keys.keys():
                slot, key = wanted[key], keys.pop(key)
                value = _fitted(state_dict[key], parameter, slot, f"{caller}: {key}")
                values.append((parameter, slot, value))
            if name in masters:
                value = _fitted(masters.pop(name), parameter, Slot(name), f"{caller}: {name}")
                master_values.append((parameter, value))
        if unknown := [*keys.values(), *masters]:
            raise ValueError(f"{caller}: keeps no state named {_listed(unknown)}")
        if missing:
            raise ValueError(f"{caller}: the state dict lacks {_listed(missing)}")

        self.reset()
        for parameter, slot, value in values:
            self.tensor(parameter, slot)._overwrite(value)
        for parameter, value in master_values:
            self.master(parameter)._overwrite(value)

    def _names(self, parameters: Iterable[Tensor]) -> Iterator[tuple[Tensor, str]]:
        """Plain tensors may have no name, and copies of a layer share theirs."""
        seen: Counter[str] = Counter()
        for parameter in dict.fromkeys([*parameters, *self._tensors]):
            name = parameter.name or "parameter"
            yield parameter, f"{name}@{seen[name]}" if seen[name] else name
            seen[name] += 1


def _moved(tensor: Tensor, parameter: Tensor, dtype: _C.dtype) -> Tensor:
    if tensor.place != parameter.place or tensor.dtype != dtype:
        tensor.data = _ops.cast(tensor, dtype)._to(parameter.place)
    return tensor


def _fitted(value: Any, parameter: Tensor, slot: Slot, label: str) -> Tensor:
    """A copy of a tensor or an array, for the slot."""
    if not hasattr(value, "__array__"):
        raise TypeError(f"{label} must be a Tensor or an array, not {type(value).__name__}")
    tensor = _C.to_tensor(value, place=parameter.place)
    shape = parameter.shape if slot.shape is None else list(slot.shape)
    if slot.is_repeated and tensor.shape == parameter.shape:
        # An empty parameter has no copy of the number, and no use for it.
        return _ops.concat([tensor.flatten()[:1], slot.make(parameter)])[:1]
    if tensor.shape != shape:
        raise ValueError(f"{label} must have the shape {shape}, not {tensor.shape}")
    return tensor


def _listed(keys: list[str], most: int = 8) -> str:
    return ", ".join(keys[:most]) + (f" and {len(keys) - most} more" if len(keys) > most else "")
