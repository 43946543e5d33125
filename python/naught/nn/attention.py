"""Multi-head attention, and its caches."""

from math import inf
from typing import Any, NamedTuple

from naught import _ops
from naught._C import Tensor
from naught._dtypes import is_floating_point
from naught.nn.layer import Layer
from naught.nn.linear import Linear
from naught.nn.parameter import ParamAttrLike

__all__ = ["MultiHeadAttention"]

# Turns [batch, length, heads, width] into [batch, heads, length, width], and back.
_SWAP = (0, 2, 1, 3)


class Cache(NamedTuple):
    """The keys and values so far, of [batch, heads, length, width]. Each call extends them."""

    k: Tensor
    v: Tensor


class StaticCache(NamedTuple):
    """Keys and values that take the place of a call's own."""

    k: Tensor
    v: Tensor


class MultiHeadAttention(Layer):
    """Attention over tensors of [batch, length, features]. A query that sees no key attends to 0.

    A call returns the result, then the weights if `need_weights`, then the cache if it got one.
    """

    Cache = Cache
    StaticCache = StaticCache

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(
                f"MultiHeadAttention: num_heads must divide embed_dim {embed_dim}: {num_heads}"
            )
        super().__init__()
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)
        self.k_proj = Linear(self.kdim, embed_dim, weight_attr, bias_attr)
        self.v_proj = Linear(self.vdim, embed_dim, weight_attr, bias_attr)
        self.out_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """`key` and `value` default to `query`. The mask broadcasts to [batch, heads, queries,
        keys]: floats are added to the scores, and other dtypes are 0 for the keys to hide."""
        key, value = query if key is None else key, query if value is None else value
        q = self._heads(self.q_proj(query))
        if cache is None:
            k, v = self._heads(self.k_proj(key)), self._heads(self.v_proj(value))
        else:
            cache = self._advance(cache, key, value)
            k, v = cache.k.transpose(_SWAP), cache.v.transpose(_SWAP)
        if attn_mask is not None:
            attn_mask = attn_mask.astype(q.dtype if is_floating_point(attn_mask) else "bool")

        extras = [] if cache is None else [cache]
        if self.need_weights:
            extras.insert(0, weights := self._weights(q, k, attn_mask))
            attended = (weights @ v.transpose(_SWAP)).transpose(_SWAP)
        else:
            attended = _ops.scaled_dot_product_attention(
                q, k, v, attn_mask, self.dropout, False, self.training
            )
        result = self.out_proj(attended.flatten(2))
        return (result, *extras) if extras else result

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """The projected keys and values, as a cache holds them."""
        k, v = self._heads(self.k_proj(key)), self._heads(self.v_proj(value))
        return k.transpose(_SWAP), v.transpose(_SWAP)

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: Any = Cache) -> Any:
        """A StaticCache of the projections of `key` and `value`, or a Cache that starts as those
        two. Without `value`, the Cache starts empty, for the batch of `key`."""
        if type is StaticCache:
            return StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is not None:
            return Cache(key, value)
        shape = [key.shape[0], self.num_heads, 0, self.head_dim]
        return Cache(*(_ops.zeros(shape, key.dtype, device=key.place) for _ in "kv"))

    def _heads(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            raise ValueError(
                f"MultiHeadAttention: inputs must be [batch, length, features], not {x.ndim}-D"
            )
        return _ops.unflatten(x, 2, (self.num_heads, self.head_dim))

    def _advance(self, cache: Any, key: Tensor, value: Tensor) -> Any:
        if isinstance(cache, StaticCache):
            return cache
        if not isinstance(cache, Cache):
            raise TypeError(
                f"MultiHeadAttention: cache must be a Cache or StaticCache: {type(cache).__name__}"
            )
        k, v = self.compute_kv(key, value)
        return Cache(_ops.concat([cache.k, k], 2), _ops.concat([cache.v, v], 2))

    def _weights(self, q: Tensor, k: Tensor, mask: Tensor | None) -> Tensor:
        scaled = q.transpose(_SWAP) * max(self.head_dim, 1) ** -0.5
        scores = _ops.matmul(scaled, k.transpose(_SWAP), transpose_y=True)
        if mask is not None and not is_floating_point(mask):
            mask = _ops.where(mask, 0.0, -inf).astype(scores.dtype)
        weights = _ops.softmax(scores) if mask is None else _ops.softmax_mask_fuse(scores, mask)
        return _ops.dropout(weights, self.dropout, training=self.training)
