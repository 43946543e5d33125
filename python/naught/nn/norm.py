"""Normalisation layers. A `data_format` of None means that the channels come second."""

from collections.abc import Iterable
from math import prod
from typing import ClassVar

from naught import _C, _ops
from naught._C import Tensor
from naught._dtypes import DTypeLike
from naught.device.places import PlaceLike
from naught.nn import functional
from naught.nn._operator_layer import CHANNELS_FIRST, OperatorLayer, Sizes, also_named, describe
from naught.nn.initializer import Constant
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttr, ParamAttrLike, Parameter

__all__ = [
    "BatchNorm",
    "BatchNorm1D",
    "BatchNorm2D",
    "BatchNorm3D",
    "GroupNorm",
    "InstanceNorm1D",
    "InstanceNorm2D",
    "InstanceNorm3D",
    "LayerNorm",
    "LocalResponseNorm",
]

_FORMATS = ("NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC")


class _Norm(Layer):
    # The numbers of axes that the input may have.
    _ranks: ClassVar[tuple[int, ...]] = (2, 3, 4, 5)

    def _create_affine(
        self,
        size: int,
        weight_attr: ParamAttrLike,
        bias_attr: ParamAttrLike,
        dtype: DTypeLike = None,
        device: PlaceLike | None = None,
    ) -> tuple[Parameter | None, Parameter | None]:
        """A scale of ones and a bias of zeros."""
        return (
            self.create_parameter([size], weight_attr, dtype, False, Constant(1.0), device),
            self.create_parameter([size], bias_attr, dtype, True, Constant(0.0), device),
        )

    def _checked_format(self, data_format: str | None) -> str:
        if data_format is not None and data_format not in _FORMATS:
            raise ValueError(
                f"{type(self).__name__}: data_format must be in {_FORMATS}, not {data_format!r}"
            )
        return data_format or CHANNELS_FIRST[self._ranks[-1] - 2]

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._ranks:
            raise ValueError(
                f"{type(self).__name__}: input must have {' or '.join(map(str, self._ranks))} "
                f"axes, but has shape {input.shape}"
            )


class _BatchNormBase(_Norm):
    """The running statistics, `_mean` and `_variance`, are parameters that are not trained."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str | None = None,
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._num_features, self._momentum, self._epsilon = num_features, momentum, epsilon
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        self._data_format = self._checked_format(data_format)
        self._use_global_stats = use_global_stats
        self._name = name
        self._create_parameters()

    def _create_parameters(self) -> None:
        names = [self._name and f"{self._name}_{each}" for each in ("mean", "variance")]
        self._create_as(None, *(ParamAttr(name, trainable=False) for name in names))

    def _create_as(self, dtype: DTypeLike, mean: ParamAttr, variance: ParamAttr) -> None:
        dtype = _C.get_default_dtype() if dtype is None else _C.as_dtype(dtype)
        self._dtype = dtype = "float32" if dtype.name == "float16" else dtype.name
        size = self._num_features
        self.weight, self.bias = self._create_affine(
            size, self._weight_attr, self._bias_attr, dtype
        )
        mean.initializer, variance.initializer = Constant(0.0), Constant(1.0)
        self._mean = self.create_parameter([size], mean, dtype)
        self._variance = self.create_parameter([size], variance, dtype)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        return _ops.batch_norm(
            input,
            self._mean,
            self._variance,
            self.weight,
            self.bias,
            self.training,
            self._momentum,
            self._epsilon,
            self._data_format,
            self._use_global_stats,
        )

    def extra_repr(self) -> str:
        return describe(
            num_features=self._num_features,
            momentum=self._momentum,
            epsilon=self._epsilon,
            data_format=self._data_format,
            name=self._name,
        )


class BatchNorm1D(_BatchNormBase):
    """As BatchNorm2D, over vectors or sequences."""

    _ranks = (2, 3)


class BatchNorm2D(_BatchNormBase):
    """Normalises each channel of images: by the batch's statistics in training, which the running
    ones follow, and otherwise by those. An empty batch leaves them as they are."""

    _ranks = (4,)


class BatchNorm3D(_BatchNormBase):
    """As BatchNorm2D, over volumes."""

    _ranks = (5,)


class BatchNorm(_BatchNormBase):
    """Batch normalisation of any rank, followed by the function of `F` that `act` names.

    With `trainable_statistics` it uses the batch's statistics outside training too.
    """

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        dtype: DTypeLike = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        if in_place:
            raise NotImplementedError("BatchNorm: in_place is not supported")
        if act is not None and act not in functional.__all__:
            raise ValueError(f"BatchNorm: act must name a function of nn.functional, not {act!r}")
        is_global = True if use_global_stats else False if trainable_statistics else None
        super().__init__(
            num_channels, momentum, epsilon, param_attr, bias_attr, data_layout, is_global
        )
        statistics = (
            ParamAttr(name, trainable=False, do_model_average=do_model_average_for_mean_and_var)
            for name in (moving_mean_name, moving_variance_name)
        )
        self._create_as(dtype, *statistics)
        self._act = act
        self.training = not is_test

    def _create_parameters(self) -> None:
        """The constructor does, as it has a dtype and names of its own."""

    def forward(self, input: Tensor) -> Tensor:
        result = super().forward(input)
        return result if self._act is None else getattr(functional, self._act)(result)


class _InstanceNormBase(_Norm):
    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._num_features, self._momentum, self._epsilon = num_features, momentum, epsilon
        self._data_format = self._checked_format(data_format)
        self._name = name
        self.scale, self.bias = self._create_affine(num_features, weight_attr, bias_attr)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        return _ops.instance_norm(
            input,
            None,
            None,
            self.scale,
            self.bias,
            True,
            self._momentum,
            self._epsilon,
            self._data_format,
            self._name,
        )

    def extra_repr(self) -> str:
        return describe(num_features=self._num_features, epsilon=self._epsilon)


class InstanceNorm1D(_InstanceNormBase):
    """As InstanceNorm2D, over vectors or sequences."""

    _ranks = (2, 3)


class InstanceNorm2D(_InstanceNormBase):
    """Normalises each channel of each image. It keeps no running statistics for `momentum`."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """As InstanceNorm2D, over volumes."""

    _ranks = (5,)


class GroupNorm(_Norm):
    """Normalises each of `num_groups` runs of channels in each sample."""

    @also_named(eps="epsilon")
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
        *,
        affine: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__()
        self._num_groups, self._num_channels, self._epsilon = num_groups, num_channels, epsilon
        self._data_format = self._checked_format(data_format)
        self._name = name
        attrs = (weight_attr, bias_attr) if affine else (False, False)
        self.weight, self.bias = self._create_affine(num_channels, *attrs, dtype, device)

    def forward(self, input: Tensor) -> Tensor:
        return _ops.group_norm(
            input,
            self._num_groups,
            self._epsilon,
            self.weight,
            self.bias,
            self._data_format,
            self._name,
        )

    def extra_repr(self) -> str:
        return describe(
            num_groups=self._num_groups, num_channels=self._num_channels, epsilon=self._epsilon
        )


class LayerNorm(_Norm):
    """Normalises over the last axes, which have `normalized_shape`. The parameters are flat."""

    @also_named(eps="epsilon")
    def __init__(
        self,
        normalized_shape: Sizes,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__()
        shape = (
            list(normalized_shape) if isinstance(normalized_shape, Iterable) else [normalized_shape]
        )
        self._normalized_shape, self._epsilon, self._name = shape, epsilon, name
        attrs = (
            (weight_attr, bias_attr if bias else False) if elementwise_affine else (False, False)
        )
        self.weight, self.bias = self._create_affine(prod(shape), *attrs, dtype, device)

    def forward(self, input: Tensor) -> Tensor:
        return _ops.layer_norm(
            input, self._normalized_shape, self.weight, self.bias, self._epsilon, self._name
        )

    def extra_repr(self) -> str:
        return describe(normalized_shape=self._normalized_shape, epsilon=self._epsilon)


class LocalResponseNorm(OperatorLayer):
    """x / (k + alpha * m) ** beta, where m is the mean square over `size` neighbouring channels."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        settings = {"size": size, "alpha": alpha, "beta": beta, "k": k, "data_format": data_format}
        super().__init__(_ops.local_response_norm, name, **settings)
