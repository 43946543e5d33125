"""Operators and layers for detectors."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from naught import _C, _ops
from naught._C import Tensor
from naught._dtypes import get_default_dtype
from naught.nn.initializer import Normal
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttrLike

globals().update(_C.namespaces["vision.ops"])
__all__ = sorted([*_C.namespaces["vision.ops"], "DeformConv2D", "RoIAlign", "RoIPool"])

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...


Sizes = int | Sequence[int]


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: float,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor, list[Tensor] | None]:
    flat = list(
        _ops.distribute_fpn_proposals(
            fpn_rois,
            min_level,
            max_level,
            refer_level,
            refer_scale,
            pixel_offset,
            rois_num,
            name=name,
        )
    )
    levels = len(flat) - 1 if rois_num is None else len(flat) // 2
    return flat[:levels], flat[levels], flat[levels + 1 :] or None


distribute_fpn_proposals.__doc__ = _ops.distribute_fpn_proposals.__doc__


class _RegionLayer(Layer):
    def __init__(self, output_size: Sizes, spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size = output_size
        self._spatial_scale = spatial_scale

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}, spatial_scale={self._spatial_scale}"


class RoIAlign(_RegionLayer):
    """`roi_align` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return _ops.roi_align(
            x, boxes, boxes_num, self._output_size, self._spatial_scale, aligned=aligned
        )


class RoIPool(_RegionLayer):
    """`roi_pool` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return _ops.roi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)


class DeformConv2D(Layer):
    """`deform_conv2d` with a weight of its own, which starts Kaiming-normal, and a bias of zeros.

    bias_attr=False drops the bias.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        if weight_attr is False:
            raise ValueError(
                "DeformConv2D: weight_attr cannot be False, as the layer needs its weight"
            )
        if groups <= 0 or in_channels % groups:
            raise ValueError(
                f"DeformConv2D: groups must be a positive divisor of the {in_channels} channels, "
                f"not {groups}"
            )
        kernel = list(kernel_size) if isinstance(kernel_size, Sequence) else [kernel_size] * 2
        if len(kernel) != 2:
            raise ValueError(f"DeformConv2D: kernel_size must be one size or two, not {kernel}")
        super().__init__(dtype=get_default_dtype())
        self._settings = (stride, padding, dilation, deformable_groups, groups)
        deviation = math.sqrt(2 / max(in_channels * math.prod(kernel), 1))
        self.weight = self.create_parameter(
            [out_channels, in_channels // groups, *kernel],
            weight_attr,
            default_initializer=Normal(0.0, deviation),
        )
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return _ops.deform_conv2d(x, offset, self.weight, self.bias, *self._settings, mask)
