"""Jacobians and Hessians, computed a row at a time when they are read."""

from collections.abc import Callable, Sequence
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught.autograd.grad_mode import enable_grad
from naught.autograd.gradients import grad


class Jacobian:
    """The derivatives of `ys` by `xs`, of shape [*batch, *ys.shape, *xs.shape].

    Each has at most one axis beside the batch. Indexing gives a tensor, and computes only the rows
    that an int or a slice selects. Anything else that a tensor can do computes all of them.
    """

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        self._row_axis = batch_axes = int(is_batched)
        for name, tensor in ("ys", ys), ("xs", xs):
            if not isinstance(tensor, Tensor):
                raise TypeError(f"jacobian: {name} must hold tensors, not {type(tensor).__name__}")
            if tensor.ndim - batch_axes not in (0, 1):
                raise ValueError(
                    f"jacobian: {name} must have {batch_axes} or {batch_axes + 1} axes, "
                    f"but has shape {tensor.shape}"
                )
        if ys.shape[:batch_axes] != xs.shape[:batch_axes]:
            raise ValueError(
                f"jacobian: ys has shape {ys.shape} and xs has shape {xs.shape}; "
                "their batch sizes must match"
            )
        self.shape = ys.shape + xs.shape[batch_axes:]
        self._ys, self._xs = ys, xs
        self._rows: dict[int | None, Tensor] = {}

    @enable_grad()
    def __getitem__(self, index: Any) -> Tensor:
        axis = self._row_axis
        if self._ys.ndim == axis:
            return self._row(None)[index]
        key = list(index) if isinstance(index, tuple) else [index]
        rows = range(self.shape[axis])
        if len(key) > axis and all(type(part) in (int, slice) for part in key[: axis + 1]):
            if isinstance(key[axis], slice):
                rows, key[axis] = rows[key[axis]], slice(None)
            elif -len(rows) <= key[axis] < len(rows):
                row = rows[key[axis]]
                rows, key[axis] = range(row, row + 1), 0
        no_rows = self._xs.unsqueeze(axis)[(slice(None),) * axis + (slice(0),)]
        pieces = [self._row(row).unsqueeze(axis) for row in rows]
        return _ops.concat([no_rows, *pieces], axis)[tuple(key)]

    def _row(self, row: int | None) -> Tensor:
        if row not in self._rows:
            y = self._ys if row is None else self._ys[..., row]
            found = None
            if not y.stop_gradient:
                (found,) = grad(y, self._xs, create_graph=True, allow_unused=True)
            self._rows[row] = _ops.zeros_like(self._xs) if found is None else found
        return self._rows[row]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self[...], name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape})"


def _forward_to_tensor(name: str) -> Callable[..., Any]:
    def forward(*operands: Any, **options: Any) -> Any:
        whole = [each[...] if isinstance(each, Jacobian) else each for each in operands]
        return getattr(whole[0], name)(*whole[1:], **options)

    return forward


# Python looks special methods up on the class, where __getattr__ does not see them.
_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
_OTHERS = ["eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "bool", "float", "array"]
for _name in [*_ARITHMETIC, *("r" + name for name in _ARITHMETIC), *_OTHERS]:
    setattr(Jacobian, f"__{_name}__", _forward_to_tensor(f"__{_name}__"))


class Hessian(Jacobian):
    """The Jacobian of a gradient."""


def _for_each(function: Callable[[Tensor], Any], tensors: Tensor | Sequence[Tensor]) -> Any:
    return tuple(map(function, tensors)) if isinstance(tensors, Sequence) else function(tensors)


def _is_batched(batch_axis: int | None, caller: str) -> bool:
    if batch_axis not in (None, 0):
        raise ValueError(f"{caller}: batch_axis must be None or 0, not {batch_axis!r}")
    return batch_axis == 0


def jacobian(
    ys: Tensor | Sequence[Tensor], xs: Tensor | Sequence[Tensor], batch_axis: int | None = None
) -> Any:
    """The Jacobian of each of `ys` by each of `xs`; a sequence of either adds a level of tuples.

    With batch_axis=0, each sample of `ys` must depend on the same sample of `xs` alone.
    """
    is_batched = _is_batched(batch_axis, "jacobian")
    return _for_each(lambda y: _for_each(lambda x: Jacobian(y, x, is_batched), xs), ys)


@enable_grad()
def hessian(ys: Tensor, xs: Tensor | Sequence[Tensor], batch_axis: int | None = None) -> Any:
    """The Hessian of one number, or of one for each sample; tuples of blocks for several `xs`."""
    is_batched = _is_batched(batch_axis, "hessian")
    if not isinstance(ys, Tensor):
        raise TypeError(f"hessian: ys must be a Tensor, not {type(ys).__name__}")
    batch = ys.shape[: int(is_batched)]
    if any(size != 1 for size in ys.shape[len(batch) :]):
        each = " for each sample" if is_batched else ""
        raise ValueError(f"hessian: ys must hold one number{each}, but has shape {ys.shape}")

    def blocks(first: Tensor) -> Any:
        gradient = Jacobian(ys.reshape(batch), first, is_batched)[...]
        return _for_each(lambda second: Hessian(gradient, second, is_batched), xs)

    return _for_each(blocks, xs)
