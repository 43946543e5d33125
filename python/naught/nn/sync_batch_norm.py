"""Batch normalisation over the batches of all ranks."""

from __future__ import annotations

from math import prod

from naught import _ops
from naught._C import Tensor
from naught.autograd.grad_mode import no_grad
from naught.nn.layer import Layer
from naught.nn.norm import _BatchNormBase
from naught.nn.parameter import ParamAttrLike


def _merged(count: int, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The count, the mean and the variance of the union of all ranks' elements."""
    from naught.distributed.functional import all_gather

    own = _ops.stack([mean, variance]).cpu().cast("float64")
    own = _ops.concat([_ops.full_like(own[:1], count), own])
    counts, means, variances = _ops.unbind(_ops.stack(all_gather(own), 1))
    total = counts.detach().sum(0)
    shares = counts.detach() / total.clip(min=1)
    overall = (shares * means).sum(0)
    # Deviations from the overall mean lose no digits, as a difference of sums of squares would.
    spread = (shares * (variances + (means - overall).square())).sum(0)
    return total, overall, spread


class SyncBatchNorm(_BatchNormBase):
    """Batch normalisation of any rank whose statistics, in training, are those of all ranks'
    batches as one. Each counts by its size, and may be empty. Every rank must call it."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(
            num_features, momentum, epsilon, weight_attr, bias_attr, data_format, None, name
        )

    def forward(self, x: Tensor) -> Tensor:
        from naught.distributed._environment import placement

        is_frozen = not self.training if self._use_global_stats is None else self._use_global_stats
        if is_frozen or placement()[1] == 1:
            return super().forward(x)
        self._check_input_dim(x)
        channels = 1 if self._data_format.startswith("NC") else x.ndim - 1
        if x.shape[channels] != self._num_features:
            raise ValueError(
                f"SyncBatchNorm: x has shape {x.shape}, without {self._num_features} channels "
                f"along axis {channels}"
            )
        axes = [axis for axis in range(x.ndim) if axis != channels]
        wide = x.cast("float32") if x.dtype.itemsize < 4 else x

        def per_channel(values: Tensor) -> Tensor:
            along = values.cast(wide.dtype).to(x.place)
            return _ops.unsqueeze(along, axes)

        own_mean = wide.mean(axes, empty=0)
        own_variance = (wide - per_channel(own_mean)).square().mean(axes, empty=0)
        total, mean, variance = _merged(prod(x.shape[k] for k in axes), own_mean, own_variance)
        self._follow(self._mean, mean, total)
        self._follow(self._variance, variance, total)

        scale = per_channel((variance + self._epsilon).rsqrt())
        if self.weight is not None:
            scale = scale * per_channel(self.weight)
        result = (wide - per_channel(mean)) * scale
        return (result if self.bias is None else result + per_channel(self.bias)).cast(x.dtype)

    def _follow(self, running: Tensor, own: Tensor, total: Tensor) -> None:
        with no_grad():
            moved = self._momentum * running + (1 - self._momentum) * own.to(running)
            running.copy_(_ops.where((total > 0).to(running.place), moved, running))

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """The layer, with each BatchNorm1D, 2D and 3D in it replaced by one that shares its
        parameters."""
        if isinstance(layer, _BatchNormBase) and type(layer).forward is _BatchNormBase.forward:
            converted = cls(layer._num_features, layer._momentum, layer._epsilon)
            for name in (
                "weight",
                "bias",
                "_mean",
                "_variance",
                "_data_format",
                "_use_global_stats",
            ):
                setattr(converted, name, getattr(layer, name))
            return converted.train(layer.training)
        for name, child in list(layer._sub_layers.items()):
            if child is not None:
                layer.add_sublayer(name, cls.convert_sync_batchnorm(child))
        return layer
