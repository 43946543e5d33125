"""The table of learned vectors."""

from naught import _ops
from naught._C import Tensor
from naught._dtypes import DTypeLike
from naught._tracing.tracer import tracing
from naught.autograd.grad_mode import no_grad
from naught.device.places import PlaceLike
from naught.nn._operator_layer import describe
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttrLike

__all__ = ["Embedding"]


class Embedding(Layer):
    """A row of `weight` for each id, as `F.embedding` gives it.

    The weight starts Xavier-uniform, with zeros at `padding_idx`. With `sparse`, its gradient is a
    SelectedRows of the rows that were used.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: PlaceLike | None = None,
        dtype: DTypeLike = None,
        weight_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        shape = [num_embeddings, embedding_dim]
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(f"Embedding: padding_idx {padding_idx} is outside {shape[0]} rows")
        if _weight is not None and _weight.shape != shape:
            raise ValueError(f"Embedding: _weight must have shape {shape}, not {_weight.shape}")
        if weight_attr is False:
            raise ValueError(
                "Embedding: weight_attr cannot be False, as the layer needs its weight"
            )
        super().__init__()
        self._num_embeddings, self._embedding_dim = shape
        self.padding_idx = padding_idx
        self._max_norm, self._norm_type = max_norm, norm_type
        self._sparse, self._scale_grad_by_freq = sparse, scale_grad_by_freq
        self._name = name
        if _weight is None:
            self.weight = self.create_parameter(shape, weight_attr, dtype, device=device)
        else:
            self.weight = _weight
        if _freeze or _weight is not None:
            self.weight.stop_gradient = _freeze
        if padding_idx is not None:
            with tracing(None), no_grad():
                self.weight[padding_idx] = 0

    def forward(self, x: Tensor) -> Tensor:
        return _ops.embedding(
            x,
            self.weight,
            self.padding_idx,
            self._max_norm,
            self._norm_type,
            self._sparse,
            self._scale_grad_by_freq,
            self._name,
        )

    def extra_repr(self) -> str:
        settings = describe(padding_idx=self.padding_idx, sparse=self._sparse, name=self._name)
        return f"{self._num_embeddings}, {self._embedding_dim}, {settings}"
