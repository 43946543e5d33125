"""Layers that drop random elements in training."""

from naught import _ops
from naught.nn._operator_layer import OperatorLayer, Sizes

__all__ = ["AlphaDropout", "Dropout", "Dropout2D", "Dropout3D", "FeatureAlphaDropout"]


class Dropout(OperatorLayer):
    """Zeroes each element, or each position along `axis`, with probability p."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: Sizes | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__(
            _ops.dropout, name, p=p, axis=axis, training=True, inplace=inplace, mode=mode
        )


class Dropout2D(OperatorLayer):
    """Dropout of whole channels of images."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(_ops.dropout2d, name, p=p, training=True, data_format=data_format)


class Dropout3D(OperatorLayer):
    """Dropout of whole channels of volumes."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(_ops.dropout3d, name, p=p, training=True, data_format=data_format)


class AlphaDropout(OperatorLayer):
    """Dropout that keeps the mean and the variance of SELU's results."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__(_ops.alpha_dropout, name, p=p, training=True)


class FeatureAlphaDropout(OperatorLayer):
    """AlphaDropout of whole channels."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__(_ops.feature_alpha_dropout, name, p=p, training=True)
