"""The encoder and the decoder of a transformer. Masks and caches are MultiHeadAttention's."""

from collections.abc import Sequence
from copy import copy
from math import inf
from typing import Any, ClassVar, TypeAlias

from naught import _ops
from naught._C import Tensor
from naught.nn import functional
from naught.nn.attention import MultiHeadAttention, StaticCache
from naught.nn.container import LayerList
from naught.nn.dropout import Dropout
from naught.nn.layer import Layer
from naught.nn.linear import Linear
from naught.nn.norm import LayerNorm
from naught.nn.parameter import ParamAttr, ParamAttrLike

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

# One for all the steps of a layer, or one for each attention and one for the feed-forward network.
Attrs: TypeAlias = ParamAttrLike | Sequence[ParamAttrLike]


def _for_each_step(attr: Attrs, count: int) -> Sequence[Any]:
    if isinstance(attr, list | tuple):
        if len(attr) != count:
            raise ValueError(f"a list of attributes must have {count} items, not {len(attr)}")
        return attr
    if isinstance(attr, str):
        attr = ParamAttr(attr)
    if not isinstance(attr, ParamAttr) or attr.name is None:
        return [attr] * count
    numbered = [copy(attr) for _ in range(count)]
    for step, each in enumerate(numbered):
        each.name = f"{attr.name}_{step}"
    return numbered


class _TransformerLayer(Layer):
    """Steps of attention, then a feed-forward network. Each is added to its input, and has a
    normalisation after that, or before it with `normalize_before`."""

    _attentions: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        # A stack makes its further layers from these.
        config = {key: value for key, value in locals().items() if key not in ("self", "__class__")}
        super().__init__()
        if activation not in functional.__all__:
            raise ValueError(
                f"{type(self).__name__}: activation must name a function of nn.functional, "
                f"not {activation!r}"
            )
        self._config = config
        self.normalize_before = normalize_before
        self.activation = getattr(functional, activation)
        steps = len(self._attentions) + 1
        weights, biases = _for_each_step(weight_attr, steps), _for_each_step(bias_attr, steps)
        rate = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weights, biases, strict=False):
            attention = MultiHeadAttention(d_model, nhead, rate, weight_attr=weight, bias_attr=bias)
            self.add_sublayer(name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, weights[-1], biases[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[-1], biases[-1])
        for step in range(1, steps + 1):
            self.add_sublayer(f"norm{step}", LayerNorm(d_model, layer_norm_eps))
        for step in range(1, steps + 1):
            self.add_sublayer(f"dropout{step}", Dropout(dropout))

    def _attend(
        self,
        attention: Layer,
        norm: Layer,
        dropout: Layer,
        x: Tensor,
        memory: Tensor | None,
        mask: Tensor | None,
        cache: Any,
    ) -> tuple[Any, Any]:
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        change = attention(query, source, source, mask, cache)
        if cache is not None:
            change, cache = change
        x = x + dropout(change)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, norm: Layer, dropout: Layer, x: Tensor) -> Any:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.normalize_before else norm(x)


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention and a feed-forward network. Given a cache, a call also returns the next."""

    _attentions = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        x, cache = self._attend(
            self.self_attn, self.norm1, self.dropout1, src, None, src_mask, cache
        )
        x = self._feed_forward(self.norm2, self.dropout2, x)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: Tensor) -> Any:
        """An empty cache for the batch of `src`."""
        return self.self_attn.gen_cache(src)


class TransformerDecoderLayer(_TransformerLayer):
    """As TransformerEncoderLayer, with attention to `memory` between the two steps."""

    _attentions = ("self_attn", "cross_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        own, static = (None, None) if cache is None else cache
        x, own = self._attend(self.self_attn, self.norm1, self.dropout1, tgt, None, tgt_mask, own)
        x, static = self._attend(
            self.cross_attn, self.norm2, self.dropout2, x, memory, memory_mask, static
        )
        x = self._feed_forward(self.norm3, self.dropout3, x)
        return x if cache is None else (x, (own, static))

    def gen_cache(self, memory: Tensor) -> tuple[Any, Any]:
        """An empty cache for the self-attention, and the keys and values of `memory`."""
        return self.self_attn.gen_cache(memory), self.cross_attn.gen_cache(
            memory, memory, StaticCache
        )


class _Stack(Layer):
    """A layer, new layers with the same settings, and a last normalisation."""

    def __init__(self, first: Layer, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.layers = LayerList(
            type(first)(**first._config) if depth else first for depth in range(num_layers)
        )
        self.num_layers = num_layers
        self.norm = norm

    def _run(self, x: Tensor, cache: Any, *memory: Tensor, **masks: Tensor | None) -> Any:
        caches = []
        for depth, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *memory, **masks)
            else:
                x, extended = layer(x, *memory, **masks, cache=cache[depth])
                caches.append(extended)
        if self.norm is not None:
            x = self.norm(x)
        return x if cache is None else (x, caches)


class TransformerEncoder(_Stack):
    """`num_layers` layers like `encoder_layer`, which is the first, and then `norm`."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        return self._run(src, cache, src_mask=src_mask)

    def gen_cache(self, src: Tensor) -> list[Any]:
        """The first cache of each layer."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    """`num_layers` layers like `decoder_layer`, which is the first, and then `norm`."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        return self._run(tgt, cache, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        """The first pair of caches of each layer; with `do_zip`, all the layers' of each kind."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _share_out(attr: Attrs) -> tuple[Attrs, Attrs]:
    """The attributes of an encoder layer and of a decoder layer."""
    if not isinstance(attr, list | tuple):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise ValueError(f"Transformer: a list of attributes has 1 to 3 items, not {len(attr)}")
    return [attr[0], attr[-1]], attr if len(attr) == 3 else [attr[0], attr[0], attr[-1]]


class Transformer(Layer):
    """An encoder of `src`, and a decoder of `tgt` that attends to its result."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead = d_model, nhead
        sizes = d_model, nhead, dim_feedforward
        settings = *sizes, dropout, activation, attn_dropout, act_dropout, normalize_before
        weights, biases = _share_out(weight_attr), _share_out(bias_attr)
        encoder, decoder = custom_encoder, custom_decoder
        first: Layer
        if encoder is None:
            first = TransformerEncoderLayer(*settings, weights[0], biases[0])
            encoder = TransformerEncoder(first, num_encoder_layers, LayerNorm(d_model))
        if decoder is None:
            first = TransformerDecoderLayer(*settings, weights[1], biases[1])
            decoder = TransformerDecoder(first, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder = encoder, decoder

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
    ) -> Any:
        memory = self.encoder(src, src_mask=src_mask)
        return self.decoder(tgt, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: int | Tensor) -> Tensor:
        """A mask that hides from each position those after it: -inf above the diagonal."""
        return _ops.triu(_ops.full([length, length], -inf), 1)
