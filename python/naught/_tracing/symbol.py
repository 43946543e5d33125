"""A number that a tracer follows: a size, an element, or arithmetic on those."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from naught import _C

if TYPE_CHECKING:
    from naught._tracing.tracer import Tracer


class Symbol:
    """Arithmetic and comparisons give Symbols. Whatever needs the number itself, such as `if` or
    `range`, goes through `read`. It is no subclass of int, as C code would read that unseen."""

    __slots__ = ("__weakref__", "id", "is_constant", "shows_as_dynamic", "tracer", "value")
    __array_priority__ = 100

    def __init__(self, tracer: Tracer, id: int, value: Any, is_constant: bool = False) -> None:
        self.tracer, self.id, self.value = tracer, id, value
        # It is the same for all the inputs that were declared.
        self.is_constant = is_constant
        # A dynamic size in a static program, which Paddle's users print and compare as -1.
        self.shows_as_dynamic = False

    def read(self) -> Any:
        """The number, on which the graph then depends."""
        self.tracer.guard(self)
        return self.value

    if not TYPE_CHECKING:
        # So that isinstance(x.shape[0], int) holds, as it does eagerly.
        __class__ = property(lambda self: type(self.value))

    def __bool__(self) -> bool:
        return bool(self.read() if isinstance(self.value, bool) else _calculate("ne", self, 0))

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        return format(-1 if self.shows_as_dynamic else self.read(), spec)

    def __neg__(self) -> Any:
        return _calculate("mul", self, -1)

    def __pos__(self) -> Any:
        return _calculate("mul", self, 1)

    def __divmod__(self, other: Any) -> Any:
        return _calculate("floordiv", self, other), _calculate("mod", self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return _calculate("floordiv", other, self), _calculate("mod", other, self)

    def __rlshift__(self, other: Any) -> Any:
        return other << self.read()

    def __rrshift__(self, other: Any) -> Any:
        return other >> self.read()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        return np.asarray(self.read(), dtype, copy=copy)

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return type(self.value), (self.read(),)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.read(), name)


def is_symbol(value: object) -> bool:
    return type(value) is Symbol


def plain(value: Any) -> Any:
    """The number that a Symbol has now, unguarded; anything else as it is."""
    return value.value if is_symbol(value) else value


def _calculate(name: str, *operands: Any) -> Any:
    if any(isinstance(each, _C.Tensor) for each in operands):
        return NotImplemented
    function = getattr(math if name in ("floor", "ceil", "trunc") else operator, name)
    if _asks_if_dynamic(name, *operands):
        return function(-1, operands[1])
    operands = tuple(each.item() if _is_numpy_number(each) else each for each in operands)
    tracer = _C.get_tracer()
    symbols = list(filter(is_symbol, operands))
    is_real = all(isinstance(plain(each), int | float) for each in operands)
    # The type of a power depends on its exponent's sign.
    if name == "pow" and is_symbol(operands[1]):
        is_real = is_real and not all(isinstance(each, int) for each in operands)
    if not is_real or all(each.tracer is not tracer for each in symbols):
        return function(*(each.read() if is_symbol(each) else each for each in operands))
    result = _record(tracer, name, operands)
    result.is_constant = all(each.is_constant for each in symbols)
    return result


def _asks_if_dynamic(name: str, left: Any, right: Any = None) -> bool:
    """`size == -1`, `size != -1` or `size < 0`, which mean nothing else."""
    is_test = type(right) is int and (name, right) in (("eq", -1), ("ne", -1), ("lt", 0))
    return is_test and is_symbol(left) and left.shows_as_dynamic


def _record(tracer: Tracer, name: str, operands: tuple[Any, ...]) -> Any:
    with tracer.paused():
        return tracer.call("calculate", name, *(*operands, 0)[:2])


def _is_numpy_number(value: object) -> bool:
    return type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()


def _forward(name: str) -> Callable[..., Any]:
    return lambda *operands: _calculate(name, *operands)


def _reflected(name: str) -> Callable[..., Any]:
    return lambda right, left: _calculate(name, left, right)


def _reading(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda symbol, *rest: function(symbol.read(), *rest)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_", "xor"):
    setattr(Symbol, f"__{_name.rstrip('_')}__", _forward(_name))
    setattr(Symbol, f"__r{_name.rstrip('_')}__", _reflected(_name))
for _name in ("lt", "le", "eq", "ne", "abs", "floor", "ceil", "trunc"):
    setattr(Symbol, f"__{_name}__", _forward(_name))
for _name, _mirror in (("gt", "lt"), ("ge", "le")):
    setattr(Symbol, f"__{_name}__", _reflected(_mirror))
_READERS: tuple[Callable[..., Any], ...] = (
    *(int, float, complex, hash, round),
    *(operator.index, operator.lshift, operator.rshift, operator.invert),
)
for _function in _READERS:
    setattr(Symbol, f"__{_function.__name__}__", _reading(_function))

_C.set_symbol_type(Symbol)
