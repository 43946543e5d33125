"""The fully connected layers."""

from naught import _ops
from naught._C import Tensor
from naught._dtypes import get_default_dtype
from naught.nn._operator_layer import describe
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttrLike

__all__ = ["Bilinear", "Linear"]


class Linear(Layer):
    """input @ weight + bias, with a weight of shape [in_features, out_features].

    The weight starts Xavier-uniform and the bias at zero; bias_attr=False drops the bias.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        if weight_attr is False:
            raise ValueError("Linear: weight_attr cannot be False, as the layer needs its weight")
        super().__init__(dtype=get_default_dtype())
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return _ops.linear(input, self.weight, self.bias, self.name)

    def extra_repr(self) -> str:
        rows, columns = self.weight.shape
        name = "" if self.name is None else f", name={self.name}"
        return f"in_features={rows}, out_features={columns}, dtype={self.weight.dtype.name}{name}"


class Bilinear(Layer):
    """x1[b] @ weight[o] @ x2[b] + bias[0, o], for each row b and each output o."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return _ops.bilinear(x1, x2, self.weight, self.bias, self.name)

    def extra_repr(self) -> str:
        outputs, first, second = self.weight.shape
        return describe(in1_features=first, in2_features=second, out_features=outputs)
