"""Finds the values of a graph among an operator's Python arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from naught._C import Tensor
from naught._tracing.symbol import is_symbol

if TYPE_CHECKING:
    from naught._tracing.tracer import Tracer

_SLICE_PARTS = 3


class Binder:
    """Replaces each Symbol, and each tensor that stands for numbers, by what it holds now, and
    notes in `bindings` which value of the graph fills which element of which argument."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self.bindings: list[tuple[int, int, int]] = []

    def bind(self, position: int, value: Any, takes: set[str]) -> Any:
        self._position, self._element = position, 0
        if "subscript" in takes:
            entries = value if isinstance(value, tuple) else (value,)
            return tuple(self._entry(entry, index) for index, entry in enumerate(entries))
        if isinstance(value, Tensor) and "tensor" in takes:
            return self._tensor(value)
        is_list = isinstance(value, list | tuple)
        if is_list and "tensors" in takes and all(isinstance(each, Tensor) for each in value):
            return list(map(self._tensor, value))
        return self._numbers(value) if "list" in takes else self._number(value)

    def _note(self, value: int | None) -> None:
        if value is not None:
            self.bindings.append((self._position, self._element, value))
        self._element += 1

    def _tensor(self, tensor: Tensor) -> Tensor:
        self._note(self._tracer.id_of(tensor))
        return tensor

    def _number(self, value: Any) -> Any:
        # Any other tensor is left for the operator to refuse.
        if isinstance(value, Tensor) and all(n in (1, -1) for n in self._tracer.sizes_of(value)):
            value = self._tracer.call("item", value)
        self._note(self._tracer.id_of(value) if is_symbol(value) else None)
        return value.value if is_symbol(value) else value

    def _numbers(self, value: Any) -> Any:
        if isinstance(value, Tensor) and value.ndim > 0:
            value = self._tracer.unbind(value)
        if isinstance(value, list | tuple | range):
            return list(map(self._numbers, value))
        if hasattr(value, "__array_interface__") and value.ndim > 0:
            return self._numbers(value.tolist())
        return self._number(value)

    def _entry(self, entry: Any, index: int) -> Any:
        self._element = index * _SLICE_PARTS
        if isinstance(entry, slice):
            return slice(*map(self._number, (entry.start, entry.stop, entry.step)))
        if isinstance(entry, list | tuple) and self._tracer.holds_values(entry):
            entry = self._tracer.stack(entry)
        if isinstance(entry, Tensor) and not (entry.ndim == 0 and entry.is_integer()):
            return self._tensor(entry)
        if is_symbol(entry) and isinstance(entry.value, bool):
            return entry.read()
        return self._number(entry)
