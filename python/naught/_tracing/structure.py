"""Separates nested arguments and results into their tensors and a hashable description."""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, TypeAlias

from naught._C import Tensor, to_tensor
from naught._tracing.symbol import Symbol

# LEAF, or a tuple of a type, its keys or its value, and the structure of each item.
Structure: TypeAlias = Any
LEAF = None

_PLAIN = (type(None), bool, int, str, bytes, complex, range)


class Opaque:
    """Any other object, which counts as the same only if it is the same."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opaque) and other.value is self.value


def items_of(value: Any) -> tuple[Any, list[Any]] | None:
    """The keys, if it has any, and the items of a container that `rebuild` can make."""
    kind = type(value)
    if kind in (list, tuple) or hasattr(kind, "_make"):
        return None, list(value)
    if kind in (dict, OrderedDict):
        return tuple(value), list(value.values())
    if hasattr(kind, "__dataclass_fields__") and hasattr(value, "__dict__"):
        return tuple(vars(value)), list(vars(value).values())
    return None


def flatten(value: Any, leaves: list[Any], leaf_types: Any = (Tensor, Symbol)) -> Structure:
    """Appends the leaves of `value` to `leaves`."""
    kind = type(value)
    if issubclass(kind, leaf_types):
        leaves.append(value)
        return LEAF
    if kind in _PLAIN:
        return (kind, value, None)
    if kind is float:
        return (kind, value.hex(), None)  # Tells -0.0 from 0.0, and makes NaN equal itself.
    container = items_of(value)
    if container is None:
        is_value = kind.__module__ == "numpy" and getattr(value, "shape", None) == ()
        return (kind, value, None) if is_value else (Opaque, Opaque(value), None)
    keys, items = container
    return (kind, keys, tuple([flatten(item, leaves, leaf_types) for item in items]))


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    """The reverse of `flatten`."""
    if structure is LEAF:
        return next(leaves)
    kind, own, children = structure
    if children is None:
        return float.fromhex(own) if kind is float else own.value if kind is Opaque else own
    return _assemble(kind, own, [rebuild(child, leaves) for child in children])


def others_in(structure: Structure) -> list[Any]:
    """What is neither a leaf nor a container."""
    if structure is LEAF:
        return []
    if structure[2] is None:
        return [rebuild(structure, iter(()))]
    return [each for child in structure[2] for each in others_in(child)]


def _assemble(kind: type, keys: Any, items: list[Any]) -> Any:
    if keys is None:
        return getattr(kind, "_make", kind)(items)
    if issubclass(kind, dict):
        return kind(zip(keys, items, strict=True))
    instance = object.__new__(kind)
    vars(instance).update(zip(keys, items, strict=True))
    return instance


def with_tensors(value: Any) -> Any:
    """Nested arguments with a tensor for each NumPy array, as Paddle takes them."""
    numpy = sys.modules.get("numpy")
    arrays: list[Any] = []
    structure = flatten(value, arrays, numpy.ndarray) if numpy else None
    return rebuild(structure, map(to_tensor, arrays)) if arrays else value


def in_order_of_keys(value: Any) -> Any:
    """Nested arguments with each dict sorted, which is how a model numbers its inputs."""
    if (container := items_of(value)) is None:
        return value
    keys, items = container[0], list(map(in_order_of_keys, container[1]))
    if isinstance(value, dict):
        return dict(sorted(zip(keys, items, strict=True), key=lambda pair: _rank(pair[0])))
    return _assemble(type(value), keys, items)


def _rank(key: Any) -> tuple[bool, Any]:
    return (False, key) if isinstance(key, int) else (True, str(key))


def to_text(structure: Structure) -> str:
    """A result's structure as a model stores it: JSON, in which a tensor is null and anything else
    is an object with one key. Named tuples become tuples, and dataclasses dicts."""
    import json

    def encode(part: Structure) -> Any:
        if part is LEAF:
            return None
        kind, own, children = part
        if children is None:
            if kind not in (type(None), bool, int, float, str):
                name = type(rebuild(part, iter(()))).__name__
                raise TypeError(f"a saved model cannot return a {name}")
            return {"value": rebuild(part, iter(()))}
        items = list(map(encode, children))
        if own is None:
            return {"list" if kind is list else "tuple": items}
        if not all(type(key) in (str, int) for key in own):
            raise TypeError(f"a saved model cannot return a dict with the keys {own}")
        return {"dict": list(zip(own, items, strict=True))}

    return json.dumps(encode(structure))


def from_text(text: str, count: int) -> Structure:
    """The reverse, for `count` tensors."""
    import json

    def decode(part: Any) -> Structure:
        match part:
            case None:
                leaves.append(part)
                return LEAF
            case {"value": value}:
                return flatten(value, [])
            case {"list": [*items]} | {"tuple": [*items]}:
                return (list if "list" in part else tuple, None, tuple(map(decode, items)))
            case {"dict": [*pairs]}:
                return (dict, tuple(key for key, _ in pairs), tuple(decode(v) for _, v in pairs))
        raise ValueError(f"a model's results cannot be nested as {part!r}")

    leaves: list[None] = []
    structure = decode(json.loads(text))
    if len(leaves) != count:
        raise ValueError(f"its {count} results are nested as if they were {len(leaves)}")
    return structure


class Substitution:
    """A copy of nested arguments with other leaves. A function may change the copy's lists, dicts
    and dataclasses, which `write_back` then does to the caller's."""

    def __init__(self, value: Any, leaves: Iterator[Any], leaf_types: Any) -> None:
        self._leaves, self._leaf_types = leaves, leaf_types
        # The id of each part of the copy, to that part and what it stands for.
        self._originals: dict[int, tuple[Any, Any]] = {}
        self._containers: list[tuple[Any, Any, Any]] = []
        self.copy = self._substitute(value)

    def _substitute(self, value: Any) -> Any:
        if isinstance(value, self._leaf_types):
            copy = next(self._leaves)
        elif container := items_of(value):
            copy = _assemble(type(value), container[0], list(map(self._substitute, container[1])))
            self._containers.append((value, copy, _identities(copy)))
        else:
            return value
        self._originals[id(copy)] = copy, value
        return copy

    def original_of(self, part: Any) -> Any:
        return self._originals.get(id(part), (part, part))[1]

    def write_back(self) -> bool:
        """Returns whether anything had changed."""
        changed = [each for each in self._containers if _identities(each[1]) != each[2]]
        for original, copy, _ in changed:
            if isinstance(copy, list):
                original[:] = map(self.original_of, copy)
                continue
            target, source = (x if isinstance(x, dict) else vars(x) for x in (original, copy))
            target.clear()
            target.update((key, self.original_of(item)) for key, item in source.items())
        return bool(changed)


def _identities(container: Any) -> Any:
    keys, items = items_of(container) or (None, [])
    return keys, list(map(id, items))
