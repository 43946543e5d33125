"""The first values of parameters."""

from math import erf, prod, sqrt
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


class TruncatedNormal(Initializer):
    """Normal numbers from a to b. The bounds are values, not multiples of `std`."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        name: str | None = None,
    ) -> None:
        if std <= 0 or a > b:
            raise ValueError(f"TruncatedNormal: std must be positive and a <= b: {std}, {a}, {b}")
        super().__init__(name)
        self._mean, self._std, self._bounds = mean, std, (a, b)

    def forward(self, var: Tensor) -> None:
        spread = self._std * sqrt(2)
        low, high = (erf((bound - self._mean) / spread) for bound in self._bounds)
        shares = _ops.uniform(var.shape, "float64", low, high, device=var.place)
        var.copy_(shares.erfinv().scale(spread, self._mean).clip(*self._bounds))


class Uniform(Initializer):
    """Uniform numbers from low to high."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if low > high:
            raise ValueError(f"Uniform: low {low} is above high {high}")
        super().__init__(name)
        self._low, self._high = low, high

    def forward(self, var: Tensor) -> None:
        _fill_uniform(var, self._low, self._high)


class Orthogonal(Initializer):
    """`gain` times a random matrix with orthonormal rows or columns. Axis 0 holds the rows."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        super().__init__(name)
        self._gain = gain

    def forward(self, var: Tensor) -> None:
        if var.ndim < 2:
            raise ValueError(f"Orthogonal: the parameter needs 2 or more axes, not {var.shape}")
        sizes = [var.shape[0], prod(var.shape[1:])]
        dtype = "float64" if var.dtype.name == "float64" else "float32"
        q, r = _ops.qr(_ops.randn(sorted(sizes, reverse=True), dtype, device=var.place))
        # With these signs the matrix is uniform among the orthogonal ones.
        tall = q * r.diagonal().sign() * self._gain
        var.copy_((tall.T if sizes[0] < sizes[1] else tall).reshape(var.shape))


class Dirac(Initializer):
    """A convolution's weight that passes on as many channels of each group as it can."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        if groups < 1:
            raise ValueError(f"Dirac: groups must be positive, not {groups}")
        super().__init__(name)
        self._groups = groups

    def forward(self, var: Tensor) -> None:
        if not 3 <= var.ndim <= 5 or var.shape[0] % self._groups:
            raise ValueError(
                f"Dirac: the parameter needs 3 to 5 axes, the first a multiple of groups "
                f"{self._groups}, not {var.shape}"
            )
        outputs, inputs, *kernel = var.shape
        identity = _ops.eye(outputs // self._groups, inputs, var.dtype, device=var.place)
        centre = (slice(size // 2, size // 2 + 1) for size in kernel)
        var.fill_(0)[:, :, *centre] = identity.tile([self._groups, 1])[..., *[None] * len(kernel)]


class Bilinear(Initializer):
    """The square kernels with which a transposed convolution interpolates bilinearly."""

    def forward(self, var: Tensor) -> None:
        if var.ndim != 4 or var.shape[2] != var.shape[3]:
            raise ValueError(f"Bilinear: the parameter must be 4-D and end square: {var.shape}")
        factor = (var.shape[3] + 1) // 2
        centre = factor - (1 + factor % 2) / 2
        offsets = _ops.arange(var.shape[3], dtype="float64", device=var.place) - centre
        tent = 1 - offsets.abs() / factor
        var.copy_(tent.outer(tent).expand(var.shape))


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


# For weights and for biases.
_global_initializers: list[Initializer | None] = [None, None]


def set_global_initializer(
    weight_init: Initializer | None, bias_init: Initializer | None = None
) -> None:
    """Sets initializers that come before a layer's own defaults, but after a ParamAttr's."""
    for argument, value in ("weight_init", weight_init), ("bias_init", bias_init):
        if not isinstance(value, Initializer | None):
            raise TypeError(f"set_global_initializer: {argument} is no Initializer: {value!r}")
    _global_initializers[:] = weight_init, bias_init
