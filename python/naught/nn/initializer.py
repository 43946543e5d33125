"""The first values of parameters."""

from math import prod, sqrt
from typing import Any

from naught import _ops
from naught._C import Tensor, to_tensor
from naught.autograd.grad_mode import no_grad


class Initializer:
    """Overwrites the tensor that it is called on. A subclass defines `forward`."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name

    def __call__(self, param: Tensor, block: None = None) -> None:
        if block is not None:
            raise NotImplementedError("Initializer: block is for static graphs, which naught lacks")
        with no_grad():
            self.forward(param)

    def forward(self, var: Tensor) -> None:
        """Overwrites `var`."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")


def _fill_uniform(var: Tensor, low: float, high: float) -> None:
    var.copy_(_ops.uniform(var.shape, var.dtype, low, high, device=var.place))


def _fill_normal(var: Tensor, mean: float, std: float) -> None:
    var.copy_(_ops.randn(var.shape, var.dtype, device=var.place).scale(std, mean))


class Constant(Initializer):
    """One value everywhere."""

    def __init__(self, value: float = 0.0) -> None:
        if value is None:
            raise ValueError("Constant: value cannot be None")
        super().__init__()
        self._value = value

    def forward(self, var: Tensor) -> None:
        var.fill_(self._value)


class Assign(Initializer):
    """The values of a tensor, an array or a nested list, which has the parameter's shape."""

    def __init__(self, value: Any, name: str | None = None) -> None:
        super().__init__(name)
        self._value = value

    def forward(self, var: Tensor) -> None:
        value = to_tensor(self._value, var.dtype, var.place)
        if value.shape != var.shape:
            raise ValueError(f"Assign: value has shape {value.shape}, the parameter {var.shape}")
        var.copy_(value)


class Normal(Initializer):
    """Normal numbers."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        if std < 0:
            raise ValueError(f"Normal: std cannot be negative, but is {std}")
        super().__init__(name)
        self._mean, self._std = mean, std

    def forward(self, var: Tensor) -> None:
        _fill_normal(var, self._mean, self._std)


class Uniform(Initializer):
    """Uniform numbers from low to high."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if low > high:
            raise ValueError(f"Uniform: low {low} is above high {high}")
        super().__init__(name)
        self._low, self._high = low, high

    def forward(self, var: Tensor) -> None:
        _fill_uniform(var, self._low, self._high)


_GAINS = {"linear": 1.0, "sigmoid": 1.0, "tanh": 5 / 3, "relu": sqrt(2), "selu": 3 / 4} | {
    pattern.format(rank): 1.0
    for pattern in ("conv{}d", "conv{}d_transpose", "conv_transpose{}d")
    for rank in (1, 2, 3)
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for an activation. `param` is the slope of "leaky_relu"."""
    if nonlinearity == "leaky_relu":
        return sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"calculate_gain: unknown nonlinearity {nonlinearity!r}")
    return _GAINS[nonlinearity]


class _FanScaled(Initializer):
    """Centred numbers with the standard deviation gain / sqrt(fan). A fan counts as at least 1."""

    _is_uniform: bool

    def __init__(
        self, fan_in: float | None, fan_out: float | None, gain: float, name: str | None = None
    ) -> None:
        for argument, fan in ("fan_in", fan_in), ("fan_out", fan_out):
            if fan is not None and fan < 0:
                raise ValueError(f"{type(self).__name__}: {argument} is negative: {fan}")
        super().__init__(name)
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _choose_fan(self, fan_in: float, fan_out: float) -> float:
        raise NotImplementedError

    def forward(self, var: Tensor) -> None:
        match var.shape:
            case [outputs, inputs, *kernel] if kernel:
                inputs, outputs = inputs * prod(kernel), outputs * prod(kernel)
            case [inputs, outputs]:
                pass
            case _:
                inputs = outputs = var.size
        fan = self._choose_fan(
            inputs if self._fan_in is None else self._fan_in,
            outputs if self._fan_out is None else self._fan_out,
        )
        std = self._gain / sqrt(max(fan, 1))
        if self._is_uniform:
            _fill_uniform(var, -sqrt(3) * std, sqrt(3) * std)
        else:
            _fill_normal(var, 0, std)


class _Xavier(_FanScaled):
    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(fan_in, fan_out, gain, name)

    def _choose_fan(self, fan_in: float, fan_out: float) -> float:
        return (fan_in + fan_out) / 2


class _Kaiming(_FanScaled):
    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        name = type(self).__name__
        if mode not in ("fan_in", "fan_out"):
            raise ValueError(f"{name}: mode must be 'fan_in' or 'fan_out', not {mode!r}")
        if mode == "fan_out" and fan_in is not None:
            raise ValueError(f"{name}: fan_in cannot be given with mode='fan_out'")
        super().__init__(fan_in, None, calculate_gain(nonlinearity, negative_slope))
        self._mode = mode

    def _choose_fan(self, fan_in: float, fan_out: float) -> float:
        return fan_in if self._mode == "fan_in" else fan_out


class XavierNormal(_Xavier):
    """Normal numbers of variance gain² * 2 / (fan_in + fan_out)."""

    _is_uniform = False


class XavierUniform(_Xavier):
    """Uniform numbers of variance gain² * 2 / (fan_in + fan_out)."""

    _is_uniform = True


class KaimingNormal(_Kaiming):
    """Normal numbers of variance calculate_gain(nonlinearity)² / fan."""

    _is_uniform = False


class KaimingUniform(_Kaiming):
    """Uniform numbers of variance calculate_gain(nonlinearity)² / fan."""

    _is_uniform = True
