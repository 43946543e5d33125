"""Layers that hold other layers, or parameters."""

from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, ClassVar, Self

from naught._C import Tensor
from naught.nn._tree import Kind
from naught.nn.layer import Layer
from naught.nn.parameter import Parameter

__all__ = ["LayerDict", "LayerList", "ParameterDict", "ParameterList", "Sequential"]


class _LayerSequence(Layer):
    """A list of sublayers. Each is named by its position, unless it was given a name."""

    def __len__(self) -> int:
        return len(self._members["sublayer"])

    def __iter__(self) -> Iterator[Layer]:
        return iter(self._members["sublayer"].values())

    def __getitem__(self, index: int | str | slice) -> Any:
        if isinstance(index, slice):
            return self._of(list(self)[index])
        return self._sub_layers[self._name_at(index)]

    def __setitem__(self, index: int | str, sublayer: Layer) -> None:
        self.add_sublayer(index if isinstance(index, str) else self._name_at(index), sublayer)

    def __delitem__(self, index: int | str | slice) -> None:
        names = list(self._sub_layers)
        doomed = names[index] if isinstance(index, slice) else [self._name_at(index)]
        for name in doomed:
            del self._sub_layers[name]

    def append(self, sublayer: Layer) -> Self:
        """Adds a layer at the end."""
        position = len(self)
        while str(position) in self._sub_layers:
            position += 1
        self.add_sublayer(str(position), sublayer)
        return self

    def extend(self, sublayers: Iterable[Layer]) -> Self:
        """Adds layers at the end."""
        for sublayer in list(sublayers):
            self.append(sublayer)
        return self

    def insert(self, index: int, sublayer: Layer) -> Self:
        """Adds a layer before position `index`."""
        if not -len(self) <= index <= len(self):
            raise self._out_of_range(index)
        entries = list(self._sub_layers.items())
        self.append(sublayer)
        entries.insert(index, ("0", sublayer))
        self._renumber(entries)
        return self

    def _of(self, sublayers: list[Layer]) -> Layer:
        raise NotImplementedError

    def _name_at(self, index: int | str) -> str:
        if isinstance(index, str):
            return index
        if not -len(self) <= index < len(self):
            raise self._out_of_range(index)
        return list(self._members["sublayer"])[index]

    def _out_of_range(self, index: int) -> IndexError:
        name = type(self).__name__
        return IndexError(f"{name}: index {index} is out of range for {len(self)} layers")

    def _renumber(self, entries: list[tuple[str, Layer]]) -> None:
        self._sub_layers.clear()
        for position, (name, sublayer) in enumerate(entries):
            self.add_sublayer(str(position) if name.isdigit() else name, sublayer)


class Sequential(_LayerSequence):
    """Runs layers one after another. It takes layers, (name, layer) pairs, or one dict."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        is_dict = len(layers) == 1 and isinstance(layers[0], Mapping)
        for entry in layers[0].items() if is_dict else layers:
            match entry:
                case [str(name), layer]:
                    self.add_sublayer(name, layer)
                case _:
                    self.append(entry)

    def forward(self, input: Any) -> Any:
        for layer in self._members["sublayer"].values():
            input = layer(input)
        return input

    def _of(self, sublayers: list[Layer]) -> Layer:
        return Sequential(*sublayers)


class LayerList(_LayerSequence):
    """A list whose layers are sublayers of whatever holds it."""

    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(() if sublayers is None else sublayers)

    def __delitem__(self, index: int | str | slice) -> None:
        super().__delitem__(index)
        self._renumber(list(self._sub_layers.items()))

    def __add__(self, other: Iterable[Layer]) -> "LayerList":
        return LayerList([*self, *other])

    def __iadd__(self, other: Iterable[Layer]) -> Self:
        return self.extend(other)

    def pop(self, key: int | slice = -1) -> Any:
        """Removes a layer, or a slice of them, and returns it."""
        removed = self[key]
        del self[key]
        return removed

    def _of(self, sublayers: list[Layer]) -> Layer:
        return LayerList(sublayers)


class ParameterList(Layer):
    """A list whose parameters belong to whatever holds it."""

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        for parameter in () if parameters is None else parameters:
            self.append(parameter)

    def __len__(self) -> int:
        return len(self._members["parameter"])

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self._members["parameter"].values())

    def __getitem__(self, index: int) -> Parameter:
        return list(self)[index]

    def __setitem__(self, index: int, value: Tensor) -> None:
        """Copies `value` into the parameter that is there, as in Paddle."""
        self[index].set_value(value)

    def append(self, parameter: Parameter) -> Self:
        """Adds a parameter at the end."""
        self.add_parameter(str(len(self)), parameter)
        return self


class _MemberDict(Layer):
    """The members of one kind, by name, in the order in which they were added."""

    _kind: ClassVar[Kind]

    def __len__(self) -> int:
        return len(self._members[self._kind])

    def __iter__(self) -> Iterator[str]:
        return iter(self._members[self._kind])

    def __contains__(self, key: str) -> bool:
        return key in self._members[self._kind]

    def __getitem__(self, key: str) -> Any:
        return self._members[self._kind][key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._add(self._kind, key, value)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def pop(self, key: str) -> Any:
        """Removes a member, and returns it."""
        removed = self[key]
        delattr(self, key)
        return removed

    def clear(self) -> None:
        """Removes every member."""
        for key in list(self):
            delattr(self, key)

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._members[self._kind].keys()

    def values(self) -> ValuesView[Any]:
        """The members."""
        return self._members[self._kind].values()

    def items(self) -> ItemsView[str, Any]:
        """The names with their members."""
        return self._members[self._kind].items()

    def update(self, members: Mapping[str, Any] | Iterable[Any]) -> None:
        """Adds or replaces members, from a dict or from (name, member) pairs."""
        for key, value in dict(members).items():
            self[key] = value


class LayerDict(_MemberDict):
    """A dict whose layers are sublayers of whatever holds it."""

    _kind = "sublayer"

    def __init__(self, sublayers: Mapping[str, Layer] | Iterable[Any] | None = None) -> None:
        super().__init__()
        self.update(() if sublayers is None else sublayers)


class ParameterDict(_MemberDict):
    """A dict whose parameters belong to whatever holds it."""

    _kind = "parameter"

    def __init__(self, parameters: Mapping[str, Parameter] | Iterable[Any] | None = None) -> None:
        super().__init__()
        self.update(() if parameters is None else parameters)
