"""Layers that hold a sequence of layers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from naught.nn.layer import Layer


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

    def _of(self, sublayers: list[Layer]) -> Layer:
        return LayerList(sublayers)
