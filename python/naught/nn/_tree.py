"""The part of Layer that registers parameters, buffers and sublayers, and walks them."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import Any, Literal, TypeAlias

from naught._C import Tensor
from naught.nn.parameter import Parameter
from naught.utils import unique_name

Kind: TypeAlias = Literal["parameter", "buffer", "sublayer"]


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class _Members(MutableMapping[str, Any]):
    """A live view of a layer's members of one kind. Paddle programs edit these directly."""

    def __init__(self, layer: LayerTree, kind: Kind) -> None:
        self._layer, self._kind = layer, kind
        self._table = layer._members[kind]

    def __getitem__(self, name: str) -> Any:
        return self._table[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._layer._store(self._kind, name, value)

    def __delitem__(self, name: str) -> None:
        del self._table[name]
        delattr(self._layer, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


class LayerTree:
    """Each member is in the table of its kind, and is also a plain attribute, so that reading it
    runs no Python code."""

    def __init__(self) -> None:
        self._members: dict[Kind, dict[str, Any]] = {"parameter": {}, "buffer": {}, "sublayer": {}}
        self._persistable_buffers: set[str] = set()

    @property
    def _parameters(self) -> _Members:
        return _Members(self, "parameter")

    @property
    def _buffers(self) -> _Members:
        return _Members(self, "buffer")

    @property
    def _sub_layers(self) -> _Members:
        return _Members(self, "sublayer")

    def __setattr__(self, name: str, value: Any) -> None:
        kind = self._kind_of(name)
        if hasattr(getattr(type(self), name, None), "__set__"):
            kind = None
        elif isinstance(value, Parameter):
            kind = "parameter"
        elif isinstance(value, LayerTree) and kind != "parameter":
            kind = "sublayer"
        elif isinstance(value, Tensor) and kind is None:
            kind = "buffer"
        if kind is None:
            object.__setattr__(self, name, value)
        else:
            self._check(kind, name, value)
            self._store(kind, name, value)

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        self._unregister(name)

    def _kind_of(self, name: str) -> Kind | None:
        tables: dict[Kind, dict[str, Any]] = vars(self).get("_members", {})
        for kind, table in tables.items():
            if name in table:
                return kind
        return None

    def _unregister(self, name: str) -> None:
        self._persistable_buffers.discard(name)
        for table in self._members.values():
            table.pop(name, None)

    def _store(self, kind: Kind, name: str, value: Any) -> None:
        if name not in self._members[kind]:
            self._unregister(name)
        self._members[kind][name] = vars(self)[name] = value

    def _check(self, kind: Kind, name: str, value: Any) -> None:
        owner = type(self).__name__
        if "_members" not in vars(self):
            raise ValueError(f"{owner}: call super().__init__() before adding the {kind} {name!r}")
        if not isinstance(name, str):
            raise TypeError(f"{owner}: the name of a {kind} must be a string, not {name!r}")
        if value is not None and not isinstance(value, _TYPES[kind]):
            expected = "Layer" if kind == "sublayer" else _TYPES[kind].__name__
            raise TypeError(
                f"{owner}: the {kind} {name!r} must be a {expected} or None, "
                f"not {type(value).__name__}"
            )

    def _add(self, kind: Kind, name: str, value: Any) -> None:
        self._check(kind, name, value)
        owner = type(self).__name__
        if not name or ("." in name and kind != "sublayer"):
            raise KeyError(f"{owner}: {name!r} cannot name a {kind}")
        # A plain attribute may become a sublayer, as in Paddle, but no method may be hidden.
        if name not in self._members[kind] and hasattr(
            type(self) if kind == "sublayer" else self, name
        ):
            raise KeyError(f"{owner}: cannot add the {kind} {name!r}, as that attribute exists")
        self._store(kind, name, value)

    def add_parameter(self, name: str, parameter: Parameter | None) -> Any:
        """Registers a parameter under `name`, and returns it."""
        self._add("parameter", name, parameter)
        return parameter

    def add_sublayer(self, name: str, sublayer: LayerTree | None) -> Any:
        """Registers a sublayer under `name`, and returns it."""
        self._add("sublayer", name, sublayer)
        return sublayer

    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Registers a tensor that is not trained. A persistable one is part of the state dict."""
        self._add("buffer", name, tensor)
        if persistable:
            self._persistable_buffers.add(name)
        else:
            self._persistable_buffers.discard(name)
        if tensor is not None and not tensor.name:
            tensor.name = unique_name.generate(f"_buffers_{name}")

    def named_children(self) -> Iterator[tuple[str, Any]]:
        """The direct sublayers with their names, each once."""
        return self._named("sublayer", "", include_sublayers=False, remove_duplicate=True)

    def children(self) -> Iterator[Any]:
        """The direct sublayers, each once."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Any] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        """The sublayers at every depth with their dotted names, but for those in `layers_set`."""
        seen = set() if layers_set is None else layers_set
        if include_self and self not in seen:
            if remove_duplicate:
                seen.add(self)
            yield prefix, self
        for name, layer in self._members["sublayer"].items():
            if layer is not None:
                yield from layer.named_sublayers(_join(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False) -> list[Any]:
        """The sublayers at every depth, each once."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters with their dotted names."""
        return self._named("parameter", prefix, include_sublayers, remove_duplicate)

    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        """The parameters, each once."""
        return [each for _, each in self.named_parameters(include_sublayers=include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers with their dotted names."""
        return self._named("buffer", prefix, include_sublayers, remove_duplicate)

    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        """The buffers, each once."""
        return [each for _, each in self.named_buffers(include_sublayers=include_sublayers)]

    def _named(
        self, kind: Kind, prefix: str, include_sublayers: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        layers = (
            self.named_sublayers(prefix, True, remove_duplicate=remove_duplicate)
            if include_sublayers
            else [(prefix, self)]
        )
        seen: set[int] = set()
        for path, layer in layers:
            for name, member in layer._members[kind].items():
                if member is not None and id(member) not in seen:
                    if remove_duplicate:
                        seen.add(id(member))
                    yield _join(path, name), member


_TYPES: dict[Kind, type] = {"parameter": Parameter, "buffer": Tensor, "sublayer": LayerTree}
