"""What is timed: a row for each operator, a column for each library.

A cell is a Python expression over the row's inputs. Kept as text, it is compiled straight into the
timing loop, where a wrapping function would add a quarter to a 100 ns call. It is the library's own
operator if there is one. A tuple gives other usual spellings too, and the fastest counts;
torch.compile gets the first of PyTorch's. naught runs Paddle's cell. A library without a cell
does not enter.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from inputs import Input

Shape = tuple[int, int]
Cell = str | tuple[str, ...] | None


@dataclass(frozen=True)
class Operator:
    name: str
    inputs: Callable[[Shape], dict[str, Input]]
    paddle: Cell
    torch: Cell = None
    jax: Cell = None
    numpy: Cell = None
    # For each input that takes a gradient, its value in NumPy, from the result `out` and the seed
    # `g`. These are for checking only: NumPy has no autograd, and is not timed with backward.
    # With only the inputs' names, or with no cell for NumPy, the libraries check each other.
    gradients: dict[str, str] | tuple[str, ...] = ()
    # False where right results may differ, as random ones do. Shape and dtype are still checked.
    determined: bool = True
    # Functions that the cells may call.
    helpers: tuple[Callable, ...] = ()
    # jit needs the result's size first. This is read back on every call and passed as `size`.
    jax_size: str | None = None
    # For a library whose gradient takes quadratic time, the fewest columns that it is not tried on.
    quadratic_from: dict[str, int] = field(default_factory=dict)
    memory_bound: bool = True
    sizes: tuple[str, ...] = ("64", "262k", "4M")
    modes: tuple[str, ...] = ("forward", "backward")

    def spellings(self, column: str) -> tuple[str, ...]:
        cell = getattr(self, column)
        return (cell,) if isinstance(cell, str) else cell or ()


def filled(dtype: str = "float32", **patterns: str) -> Callable[[Shape], dict[str, Input]]:
    return lambda shape: {name: Input(pattern, shape, dtype) for name, pattern in patterns.items()}


def everywhere(expression: str) -> dict[str, str]:
    return dict.fromkeys(("paddle", "torch", "jax", "numpy"), expression)


def points(shape: Shape) -> dict[str, Input]:
    """As many rows as make pairs times features about the size of `shape`."""
    features = min(shape[1], 128)
    return {"x": Input("normal", (math.isqrt(2 * math.prod(shape) // features), features))}


def predicate(name: str, equivalent: str | None = None) -> Operator:
    others = (equivalent,) if equivalent else ()
    return Operator(
        name,
        filled(x="special"),
        paddle=f"paddle.{name}(x)",
        torch=(f"torch.{name}(x)", *others),
        jax=f"jnp.{name}(x)",
        numpy=(f"np.{name}(x)", *others),
    )


_FIRST = (
    Operator(
        "kl_div",
        filled(x="normal", y="probability"),
        paddle="F.kl_div(x, y, 'sum')",
        torch="F.kl_div(x, y, reduction='sum')",
        jax="jnp.where(y > 0, y * (jnp.log(y) - x), 0).sum()",
        numpy="np.where(y > 0, y * (np.log(y) - x), 0).sum()",
        gradients={"x": "-g * y"},
    ),
    Operator(
        "hinge_embedding_loss",
        filled(x="normal", y="sign"),
        paddle="F.hinge_embedding_loss(x, y)",
        torch="F.hinge_embedding_loss(x, y)",
        jax="jnp.where(y == 1, x, jnp.where(y == -1, jnp.maximum(1 - x, 0), 0)).mean()",
        numpy="((y == 1) * x + (y == -1) * np.maximum(1 - x, 0)).sum() / x.size",
        gradients={"x": "g * y * ((y == 1) | (x < 1)) / x.size"},
    ),
    Operator(
        "l1_loss",
        filled(x="normal", y="uniform"),
        paddle="F.l1_loss(x, y)",
        torch="F.l1_loss(x, y)",
        jax="jnp.abs(x - y).mean()",
        numpy="np.abs(x - y).sum() / x.size",
        gradients={"x": "g * np.sign(x - y) / x.size"},
    ),
    Operator(
        "log_loss",
        lambda shape: filled(x="probability", y="bit")((math.prod(shape), 1)),
        paddle="F.log_loss(x, y)",
        torch="-torch.lerp(torch.log(1.0001 - x), torch.log(x + 1e-4), y)",
        jax="(y - 1) * jnp.log(1.0001 - x) - y * jnp.log(x + 1e-4)",
        numpy="(y - 1) * np.log(1.0001 - x) - y * np.log(x + 1e-4)",
        gradients={"x": "g * ((1 - y) / (1.0001 - x) - y / (x + 1e-4))"},
    ),
    Operator(
        "one_hot",
        lambda shape: {"x": Input("class", (math.prod(shape) // 32,), "int64")},
        paddle="F.one_hot(x, 32)",
        torch=(
            "F.one_hot(x, 32).float()",
            "torch.zeros(len(x), 32, device=x.device).scatter_(1, x[:, None], 1.0)",
        ),
        jax="jax.nn.one_hot(x, 32, dtype=jnp.float32)",
        numpy="np.eye(32, dtype=np.float32).take(x, 0)",
    ),
    Operator(
        "cumprod",
        filled(x="factor"),
        paddle="paddle.cumprod(x, 1)",
        torch="torch.cumprod(x, 1)",
        jax="jnp.cumprod(x, 1)",
        numpy="np.multiply.accumulate(x, 1)",
        gradients={"x": "np.cumsum((g * out)[:, ::-1], 1)[:, ::-1] / x"},
        # Either would take minutes: torch.compile unrolls the axis while it traces.
        quadratic_from={"paddle": 512, "compile": 32},
    ),
    Operator(
        "masked_select",
        lambda shape: {"x": Input("normal", shape), "mask": Input("bit", shape, "bool")},
        paddle="paddle.masked_select(x, mask)",
        torch="torch.masked_select(x, mask)",
        jax="compact(x.ravel(), mask.ravel(), size)",
        jax_size="mask.sum(dtype=jnp.int32)",
        numpy=("x[mask]", "x.compress(mask.ravel())"),
        gradients={"x": "expand(g, mask)"},
    ),
    Operator(
        "pdist",
        points,
        paddle="paddle.pdist(x)",
        torch="torch.pdist(x)",
        jax=("pdist_by_pairs(x)", "pdist_by_matrix(x)"),
        numpy="distance.pdist(x).astype(np.float32)",
        gradients={"x": "pdist_gradient(x, g / out)"},
        memory_bound=False,
    ),
    Operator(
        "polar",
        filled(r="probability", angle="uniform"),
        paddle="paddle.polar(r, angle)",
        torch="torch.polar(r, angle)",
        jax="jax.lax.complex(r * jnp.cos(angle), r * jnp.sin(angle))",
        numpy="to_complex(r * np.cos(angle), r * np.sin(angle))",
        gradients={"r": "g.real * np.cos(angle)", "angle": "-g.real * r * np.sin(angle)"},
    ),
    Operator(
        "sinc",
        filled(x="uniform"),
        paddle="paddle.sinc(x)",
        torch="torch.sinc(x)",
        jax="jnp.sinc(x)",
        numpy="np.sinc(x)",
        gradients={"x": "g * (np.cos(np.pi * x) - out) / x"},
    ),
    predicate("isfinite"),
    predicate("isinf"),
    predicate("isnan"),
    predicate("isposinf", "x == inf"),
    predicate("isneginf", "x == -inf"),
)
# The headline means are over these.
FIRST = tuple(replace(one, sizes=("empty", "64", "262k", "odd", "large")) for one in _FIRST)

BULK = ("262k", "large")
SOFTMAX = {
    "paddle": "F.softmax(x, -1)",
    "torch": "torch.softmax(x, -1)",
    "jax": "jax.nn.softmax(x, -1)",
    "numpy": "special.softmax(x, -1)",
}

OTHER = (
    Operator(
        "add",
        filled(x="normal"),
        **everywhere("x + x"),
        gradients={"x": "2 * g"},
        sizes=("64", *BULK),
    ),
    *(
        Operator(f"add_{dtype}", filled(dtype, x="normal"), **everywhere("x + x"), sizes=BULK)
        for dtype in ("bfloat16", "float64")
    ),
    Operator(
        "add_broadcast",
        lambda shape: {"x": Input("normal", shape), "y": Input("uniform", shape[1:])},
        **everywhere("x + y"),
        sizes=("odd", *BULK),
    ),
    Operator(
        "add_transposed", filled(x="normal", y="uniform"), **everywhere("x + y.T"), sizes=BULK
    ),
    *(
        Operator(
            name, filled(x="probability"), **everywhere(f"x.sum({axis})"), sizes=("odd", *BULK)
        )
        for name, axis in (("sum", ""), ("sum_axis0", 0), ("sum_axis1", 1))
    ),
    Operator(
        "softmax",
        filled(x="normal"),
        **SOFTMAX,
        gradients={"x": "out * (g - (g * out).sum(-1, keepdims=True))"},
        memory_bound=False,
        sizes=BULK,
    ),
    Operator(
        "softmax_bfloat16",
        filled("bfloat16", x="normal"),
        **SOFTMAX,
        memory_bound=False,
        sizes=("262k",),
    ),
    *(
        Operator(
            name,
            filled(dtype, x="normal", y="uniform"),
            **everywhere("x @ y"),
            memory_bound=False,
            sizes=sizes,
        )
        for name, dtype, sizes in (
            ("matmul", "float32", ("64", "1M")),
            ("matmul_bfloat16", "bfloat16", ("1M",)),
            ("matmul_float64", "float64", ("1M",)),
        )
    ),
    # One step of SGD on a 64-128-10 classifier with soft labels, in batches of 64.
    Operator(
        "train",
        lambda _: {
            "x": Input("normal", (64, 64)),
            "y": Input("probability", (64, 10)),
            "w1": Input("weight", (64, 128)),
            "b1": Input("weight", (128,)),
            "w2": Input("weight", (128, 10)),
            "b2": Input("weight", (10,)),
        },
        paddle="-(y * F.log_softmax(F.linear(F.relu(F.linear(x, w1, b1)), w2, b2))).mean()",
        torch="-(y * F.log_softmax(b2.addmm(b1.addmm(x, w1).relu(), w2), -1)).mean()",
        jax="-(y * jax.nn.log_softmax(jax.nn.relu(x @ w1 + b1) @ w2 + b2)).mean()",
        numpy="-(y * special.log_softmax(np.maximum(x @ w1 + b1, 0) @ w2 + b2, -1)).mean()",
        gradients={
            name: f"g * classifier_gradients(x, y, w1, b1, w2, b2)[{index}]"
            for index, name in enumerate(("w1", "b1", "w2", "b2"))
        },
        memory_bound=False,
        sizes=("64",),
        modes=("step",),
    ),
)
