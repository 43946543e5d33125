"""What a graph takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import index
from typing import Any

from naught import _C
from naught._C import Tensor
from naught._dtypes import DTypeLike
from naught._tracing.structure import flatten, items_of, rebuild


class InputSpec:
    """The shape and dtype of an input. None or -1 is a dynamic axis, which takes any size."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: DTypeLike = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        if not isinstance(shape, list | tuple):
            raise TypeError(f"InputSpec: shape must be a list, not {type(shape).__name__}")
        self.shape = tuple(-1 if size is None else index(size) for size in shape)
        if any(size < -1 for size in self.shape):
            raise ValueError(f"InputSpec: shape {list(shape)} has a size below -1")
        self.dtype = _C.get_default_dtype() if dtype is None else _C.as_dtype(dtype)
        self.name = name
        self.stop_gradient = stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> InputSpec:
        """That of a tensor, with its sizes."""
        if not isinstance(tensor, Tensor):
            raise ValueError(f"from_tensor: expected a Tensor, not {type(tensor).__name__}")
        return cls(
            getattr(tensor, "sizes", tensor.shape), tensor.dtype, name or tensor.name or None
        )

    @classmethod
    def from_numpy(cls, ndarray: Any, name: str | None = None) -> InputSpec:
        """That of an array, with its sizes."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int | None] | None) -> InputSpec:
        """Adds a first axis."""
        sizes = batch_size if isinstance(batch_size, list | tuple) else [batch_size]
        if len(sizes) != 1:
            raise ValueError(f"batch: expected one size, not {batch_size}")
        self.shape = InputSpec([*sizes, *self.shape]).shape
        return self

    def unbatch(self) -> InputSpec:
        """Drops the first axis."""
        if not self.shape:
            raise ValueError("unbatch: the shape has no axis")
        self.shape = self.shape[1:]
        return self

    def check(self, tensor: Tensor, name: str) -> None:
        """Raises unless the tensor suits it. `name` serves if it has none."""
        _C.InputSpec(self.name or name, self.shape, self.dtype).check(tensor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return (
            f"InputSpec(shape={self.shape}, dtype={self.dtype}, name={self.name}, "
            f"stop_gradient={self.stop_gradient})"
        )


def batched_specs(arguments: Any) -> Any:
    """Nested arguments with an InputSpec for each tensor, whose first axis is dynamic."""
    tensors: list[Tensor] = []
    structure = flatten(arguments, tensors, Tensor)
    specs = (InputSpec([None, *each.shape[1:]][: each.ndim], each.dtype) for each in tensors)
    return rebuild(structure, specs)


def match_specs(
    function: Callable[..., Any],
    specs: Sequence[Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> dict[int, InputSpec]:
    """Checks a call's arguments. Returns the InputSpec for the id of each tensor that has one."""
    if len(args) < len(specs):
        import inspect

        bound = inspect.signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        args = bound.args
    matched: dict[int, InputSpec] = {}
    for position, (spec, argument) in enumerate(zip(specs, args, strict=False)):
        _match(spec, argument, f"argument {position}", matched)
    return matched


def _match(spec: Any, value: Any, name: str, matched: dict[int, InputSpec]) -> None:
    if isinstance(spec, InputSpec | Tensor):
        if not isinstance(value, Tensor):
            raise TypeError(f"to_static: {name} must be a Tensor, not {type(value).__name__}")
        matched[id(value)] = spec if isinstance(spec, InputSpec) else InputSpec.from_tensor(spec)
        matched[id(value)].check(value, name)
    elif wanted := items_of(spec):
        given = items_of(value)
        if given is None or len(given[1]) < len(wanted[1]):
            raise TypeError(f"to_static: {name} is not nested as input_spec says")
        items = dict(zip(given[0] or range(len(given[1])), given[1], strict=True))
        for key, inner in zip(wanted[0] or range(len(wanted[1])), wanted[1], strict=True):
            _match(inner, items.get(key), f"{name}[{key!r}]", matched)
