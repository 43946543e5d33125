"""Layers that apply an activation function."""

from naught import _ops
from naught._C import Tensor
from naught.nn._operator_layer import OperatorLayer, also_named, describe
from naught.nn.initializer import Constant
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttrLike

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Maxout",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softmax2D",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


class ReLU(OperatorLayer):
    """max(x, 0)."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.relu, name)


class ReLU6(OperatorLayer):
    """x, limited to [0, 6]."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.relu6, name)


class LeakyReLU(OperatorLayer):
    """x, times `negative_slope` where it is negative."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(_ops.leaky_relu, name, negative_slope=negative_slope)


class PReLU(Layer):
    """LeakyReLU with a learned slope: one for all, or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, default_initializer=Constant(init)
        )
        self._data_format = data_format
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        return _ops.prelu(x, self._weight, self._data_format, self._name)

    def extra_repr(self) -> str:
        return describe(num_parameters=self._weight.size, data_format=self._data_format)


class RReLU(OperatorLayer):
    """LeakyReLU with slopes drawn from lower to upper in training, and otherwise their mean."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__(_ops.rrelu, name, lower=lower, upper=upper, training=True)


class ThresholdedReLU(OperatorLayer):
    """x where it is above `threshold`, and else `value`."""

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(_ops.thresholded_relu, name, threshold=threshold, value=value)


class Hardtanh(OperatorLayer):
    """x, limited to [min, max]."""

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(_ops.hardtanh, name, min=min, max=max)


class Hardsigmoid(OperatorLayer):
    """x / 6 + 1 / 2, limited to [0, 1]."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.hardsigmoid, name)


class Hardswish(OperatorLayer):
    """x * relu6(x + 3) / 6."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.hardswish, name)


class Hardshrink(OperatorLayer):
    """x, or 0 where its magnitude is below `threshold`."""

    @also_named(lambd="threshold")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(_ops.hardshrink, name, threshold=threshold)


class Softshrink(OperatorLayer):
    """x, moved toward 0 by `threshold`, and no further than 0."""

    @also_named(lambd="threshold")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(_ops.softshrink, name, threshold=threshold)


class ELU(OperatorLayer):
    """x where it is positive, and else alpha * expm1(x)."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(_ops.elu, name, alpha=alpha)


class CELU(OperatorLayer):
    """x where it is positive, and else alpha * expm1(x / alpha)."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(_ops.celu, name, alpha=alpha)


class SELU(OperatorLayer):
    """scale * elu(x, alpha)."""

    def __init__(
        self,
        scale: float = 1.0507009873554805,
        alpha: float = 1.6732632423543772,
        name: str | None = None,
    ) -> None:
        super().__init__(_ops.selu, name, scale=scale, alpha=alpha)


class Sigmoid(OperatorLayer):
    """1 / (1 + exp(-x))."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.sigmoid, name)


class LogSigmoid(OperatorLayer):
    """The logarithm of Sigmoid."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.log_sigmoid, name)


class Tanh(OperatorLayer):
    """The hyperbolic tangent of x."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.tanh, name)


class Tanhshrink(OperatorLayer):
    """x - tanh(x)."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.tanhshrink, name)


class Softplus(OperatorLayer):
    """log(1 + exp(beta * x)) / beta, or x where beta * x is above `threshold`."""

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(_ops.softplus, name, beta=beta, threshold=threshold)


class Softsign(OperatorLayer):
    """x / (1 + |x|)."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.softsign, name)


class Swish(OperatorLayer):
    """x * sigmoid(x)."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.swish, name)


class Silu(OperatorLayer):
    """The same as Swish. With `inplace` it overwrites x."""

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__(_ops.silu, name, inplace=inplace)


class Mish(OperatorLayer):
    """x * tanh(softplus(x))."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.mish, name)


class GELU(OperatorLayer):
    """x times the normal distribution function of x, or its approximation by tanh."""

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(_ops.gelu, name, approximate=approximate)


class GLU(OperatorLayer):
    """The first half of x along `axis`, times the sigmoid of the second."""

    @also_named(dim="axis")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(_ops.glu, name, axis=axis)


class Maxout(OperatorLayer):
    """The largest of each `groups` consecutive elements along `axis`."""

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(_ops.maxout, name, groups=groups, axis=axis)


class Softmax(OperatorLayer):
    """exp(x), scaled to sum to 1 along `axis`."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(_ops.softmax, name, axis=axis)


class Softmax2D(OperatorLayer):
    """Softmax over the channels of images."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(_ops.softmax, name, axis=-3)


class LogSoftmax(OperatorLayer):
    """The logarithm of Softmax."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(_ops.log_softmax, name, axis=axis)
