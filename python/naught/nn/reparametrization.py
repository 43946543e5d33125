"""Weights that are computed from other parameters: weight and spectral normalisation."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from math import prod
from typing import Any, TypeVar

from naught import _C, _ops
from naught._C import Tensor
from naught._dtypes import DTypeLike
from naught._tracing.tracer import tracing
from naught.autograd.grad_mode import no_grad
from naught.nn.conv import _ConvTranspose
from naught.nn.initializer import Assign, Normal
from naught.nn.layer import Layer
from naught.nn.linear import Linear
from naught.nn.parameter import Parameter

_Layer = TypeVar("_Layer", bound=Layer)


@cache
def _with_computed(base: type) -> Any:
    """A subclass that computes the attributes in `_computed` whenever they are read. So they are
    never stale, and a call rebinds nothing, which a trace could not repeat."""

    def read(layer: Layer, name: str) -> Any:
        if (compute := vars(layer).get("_computed", {}).get(name)) is None:
            raise AttributeError(f"{base.__name__!r} object has no attribute {name!r}")
        return compute(layer)

    def reduce(layer: Layer) -> Any:
        return _blank, (base,), vars(layer)

    return type(base.__name__, (base,), {"__getattr__": read, "__reduce__": reduce})


def _blank(base: type) -> Any:
    return object.__new__(_with_computed(base))


def _parameter(layer: Layer, name: str, caller: str) -> Parameter:
    if name in vars(layer).get("_computed", ()):
        raise RuntimeError(f"{caller}: {name} is already normalised")
    if not isinstance(found := layer._parameters.get(name), Parameter):
        raise ValueError(f"{caller}: {type(layer).__name__} has no parameter {name!r}")
    return found


def _replace(layer: Layer, name: str, compute: Callable[[Layer], Tensor]) -> None:
    delattr(layer, name)
    if "_computed" not in vars(layer):
        layer._computed = {}
        base: type = type(layer)
        layer.__class__ = _with_computed(base)
    layer._computed[name] = compute


def _add_copy(layer: Layer, name: str, value: Tensor) -> None:
    made = layer.create_parameter(value.shape, Assign(value), value.dtype, device=value.place)
    layer.add_parameter(name, made)


def _checked_axis(dim: int, rank: int, caller: str) -> int:
    if not -rank <= dim < rank:
        raise ValueError(f"{caller}: dim {dim} is out of range for a weight with {rank} axes")
    return dim % rank


def _norms(weight: Tensor, dim: int | None) -> Tensor:
    """The norm of each slice along `dim`, shaped to broadcast; or of the whole."""
    others = [axis for axis in range(weight.ndim) if axis != dim]
    squares = weight.square()
    return ((squares.sum(others, keepdim=dim is not None) if others else squares) + 1e-24).sqrt()


def _from_direction(layer: Layer, name: str, dim: int | None) -> Tensor:
    direction: Tensor = getattr(layer, f"{name}_v")
    norms = _norms(direction, dim)
    return direction * (_ops.reshape(getattr(layer, f"{name}_g"), norms.shape) / norms)


def weight_norm(layer: _Layer, name: str = "weight", dim: int | None = 0) -> _Layer:
    """Replaces a parameter by a direction `<name>_v`, and a length `<name>_g` for each slice along
    `dim`. With None, or -1 as in Paddle, there is one length for the whole."""
    weight = _parameter(layer, name, "weight_norm")
    dim = None if dim is None or dim == -1 else _checked_axis(dim, weight.ndim, "weight_norm")
    with tracing(None), no_grad():
        norms = _norms(weight, dim)
        _add_copy(layer, f"{name}_v", weight)
        _add_copy(layer, f"{name}_g", norms if dim is None else norms.flatten())
    _replace(layer, name, partial(_from_direction, name=name, dim=dim))
    return layer


def remove_weight_norm(layer: _Layer, name: str = "weight") -> _Layer:
    """Undoes weight_norm, keeping the weight's present value."""
    compute = vars(layer).get("_computed", {}).get(name)
    if compute is None or compute.func is not _from_direction:
        raise ValueError(f"remove_weight_norm: {name} of {type(layer).__name__} has no weight norm")
    with tracing(None), no_grad():
        weight = layer._computed.pop(name)(layer)
        delattr(layer, f"{name}_v")
        delattr(layer, f"{name}_g")
        _add_copy(layer, name, weight)
    return layer


def _as_matrix(weight: Tensor, dim: int) -> Tensor:
    return _ops.flatten(_ops.unsqueeze(_ops.moveaxis(weight, dim, 0), -1), 1)


@no_grad()
def _iterated(matrix: Tensor, u: Tensor, v: Tensor, count: int, eps: float) -> tuple[Tensor, ...]:
    """Better estimates of the first singular vectors."""
    for _ in range(count):
        v = _ops.normalize(u @ matrix, 2, 0, eps)
        u = _ops.normalize(matrix @ v, 2, 0, eps)
    return u, v


def _over_singular_value(layer: Layer, name: str, dim: int) -> Tensor:
    weight, u, v = (getattr(layer, f"{name}_{each}") for each in ("orig", "u", "v"))
    # Copies, since another call may change the estimates before this one's backward pass.
    return _ops.divide(weight, u.clone() @ _as_matrix(weight, dim) @ v.clone())


def _estimate(layer: Layer, _: Any, name: str, dim: int, count: int, eps: float) -> None:
    if layer.training:
        weight, u, v = (getattr(layer, f"{name}_{each}") for each in ("orig", "u", "v"))
        better = _iterated(_as_matrix(weight.detach(), dim), u, v, count, eps)
        u.copy_(better[0])
        v.copy_(better[1])


def spectral_norm(
    layer: _Layer,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _Layer:
    """Replaces a parameter by `<name>_orig` over its largest singular value, as a matrix with `dim`
    for rows: by default the outputs. Each call in training improves the estimate."""
    weight = _parameter(layer, name, "spectral_norm")
    if n_power_iterations < 1:
        raise ValueError(f"spectral_norm: n_power_iterations is below 1: {n_power_iterations}")
    if dim is None:
        dim = 1 if isinstance(layer, Linear | _ConvTranspose) else 0
    dim = _checked_axis(dim, weight.ndim, "spectral_norm")
    _replace(layer, name, partial(_over_singular_value, name=name, dim=dim))
    layer.add_parameter(f"{name}_orig", weight)
    with tracing(None), no_grad():
        for vector, size in zip("uv", _as_matrix(weight, dim).shape, strict=True):
            drawn = layer.create_parameter([size], Normal(), weight.dtype, device=weight.place)
            layer.register_buffer(f"{name}_{vector}", _ops.normalize(drawn, 2, 0, eps))
    layer.register_forward_pre_hook(
        partial(_estimate, name=name, dim=dim, count=n_power_iterations, eps=eps)
    )
    return layer


class SpectralNorm(Layer):
    """Divides a weight by its largest singular value, as a matrix with `dim` for rows. Each call
    estimates that in `power_iters` steps from the same random vectors."""

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: DTypeLike = "float32",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=_C.as_dtype(dtype).name)
        others = list(weight_shape)
        self._dim = _checked_axis(dim, len(others), "SpectralNorm")
        self._power_iters, self._eps, self._name = power_iters, eps, name
        rows = others.pop(self._dim)
        self.weight_u, self.weight_v = (
            self.create_parameter([size], None, dtype, default_initializer=Normal())
            for size in (rows, prod(others))
        )
        self.weight_u.stop_gradient = self.weight_v.stop_gradient = True

    def forward(self, x: Tensor) -> Tensor:
        matrix = _as_matrix(x, self._dim)
        u, v = _iterated(matrix, self.weight_u, self.weight_v, self._power_iters, self._eps)
        return _ops.divide(x, u @ matrix @ v, name=self._name)
