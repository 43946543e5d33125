"""`auto_cast`, and which operators it runs in which precision."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from naught import _C
from naught._dtypes import DTypeLike
from naught.device.places import PlaceLike, as_place

_WHITE = """matmul mm linear fused_linear einsum tensordot inner outer conv1d conv2d
    scaled_dot_product_attention fused_rotary_position_embedding"""
_ALWAYS_BLACK = "interpolate upsample scatter"
# With every operator whose name has "loss" or "cross_entropy" in it.
_BLACK = """tan acos asin sinh cosh atanh tanhshrink erfinv exp expm1 log log2 log10 reciprocal
    rsqrt pow square sum mean var std prod cumsum cumprod dist norm vector_norm matrix_norm renorm
    layer_norm group_norm softmax log_softmax softplus kl_div"""
# Their other tensors are statistics, may stay float32, or only lend a shape.
_ONLY_FIRST = "batch_norm instance_norm layer_norm group_norm expand_as reduce_as view_as"
# They convert or reinterpret.
_EXEMPT = "cast astype view assign"

# The operators that one of Paddle's kernels serves, where the names differ.
_KERNELS = {
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "matmul": "matmul mm",
    "conv2d": "conv1d conv2d",
    "depthwise_conv2d": "conv1d conv2d",
    "pool2d": "avg_pool1d avg_pool2d max_pool1d max_pool2d",
    "lookup_table": "embedding",
    "flash_attn": "scaled_dot_product_attention",
    "pnorm": "norm vector_norm",
    "p_norm": "norm vector_norm",
    "softmax_with_cross_entropy": "softmax_with_cross_entropy cross_entropy",
    "cross_entropy_with_softmax": "softmax_with_cross_entropy cross_entropy",
    "sigmoid_cross_entropy_with_logits": "binary_cross_entropy_with_logits",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
}


def as_half(caller: str, dtype: DTypeLike) -> _C.dtype:
    half = _C.as_dtype(dtype)
    if half not in (_C.dtype.float16, _C.dtype.bfloat16):
        raise ValueError(f"{caller}: dtype must be float16 or bfloat16, not {half.name}")
    return half


def as_level(caller: str, level: str) -> str:
    if str(level).upper() not in ("O0", "OD", "O1", "O2"):
        raise ValueError(f"{caller}: level must be 'O0', 'OD', 'O1' or 'O2', not {level!r}")
    return level.upper()


def _operators_named(names: frozenset[str], known: set[str]) -> set[str]:
    found = set()
    for name in sorted(names):
        plain = name.removeprefix("elementwise_").removeprefix("reduce_").removesuffix("_v2")
        plain = "interpolate" if plain.endswith("_interp") else plain
        plain = name if name in known or name in _KERNELS else plain
        meant = known & set(_KERNELS.get(plain, plain).split())
        if not meant:
            warnings.warn(f"auto_cast: there is no operator named {name!r}", stacklevel=4)
        found |= meant
    return found


# A static function has traces for each policy, so equal settings must give the same one.
@cache
def _policy(
    white_names: frozenset[str],
    black_names: frozenset[str],
    level: str,
    dtype: DTypeLike,
    use_promote: bool,
) -> _C.CastPolicy | None:
    level, half = as_level("auto_cast", level), as_half("auto_cast", dtype)
    known = {operator.__name__ for operator in _C.operators}
    own_white, own_black = (_operators_named(each, known) for each in (white_names, black_names))
    if both := own_white & own_black:
        raise ValueError(f"auto_cast: {sorted(both)} are in both the white and the black list")
    black = set(_ALWAYS_BLACK.split())
    if level == "O1":
        black |= {*_BLACK.split(), *(n for n in known if "loss" in n or "cross_entropy" in n)}
    fallback = {"OD": _C.dtype.float32, "O2": None if use_promote else half}.get(level)
    white, black = {*_WHITE.split(), *own_white}, black - own_white | own_black
    lists = list(white), list(black), _ONLY_FIRST.split(), _EXEMPT.split()
    return None if level == "O0" else _C.CastPolicy(half, *lists, fallback)


@contextmanager
def _under(policy: _C.CastPolicy | None) -> Iterator[None]:
    outer = _C.set_cast_policy(policy)
    try:
        yield
    finally:
        _C.set_cast_policy(outer)


def auto_cast(
    enable: bool = True,
    custom_white_list: Collection[str] | None = None,
    custom_black_list: Collection[str] | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> AbstractContextManager[None]:
    """Casts the floating arguments of this thread's operators, in a `with` block or a decorated
    function. float64 stays, and so do the arguments of a call in place or with `out`.

    Those of white operators (products and convolutions) become `dtype`, and those of black ones
    float32. At the level "O1" sums, exponentials, softmax and losses are black; at "O2" they are
    not. The others take their widest argument's dtype; or float32 at "OD"; or `dtype` at "O2"
    without `use_promote`. The lists take the names of operators, or of Paddle's kernels.
    """
    if not enable:
        return _under(None)
    if isinstance(custom_white_list, str) or isinstance(custom_black_list, str):
        raise TypeError("auto_cast: a custom list must be a collection of names, not one string")
    white, black = frozenset(custom_white_list or ()), frozenset(custom_black_list or ())
    return _under(_policy(white, black, level, dtype, use_promote))


def is_float16_supported(device: PlaceLike | None = None) -> bool:
    """True: every device stores float16, and computes it as float32."""
    as_place(device)
    return True


def is_bfloat16_supported(device: PlaceLike | None = None) -> bool:
    """True, as for float16."""
    return is_float16_supported(device)
