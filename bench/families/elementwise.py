"""Element-wise and special functions."""

from operators import Operator, filled


def function(name: str, pattern: str, jax: str = "jnp", numpy: str = "np") -> Operator:
    return Operator(
        name,
        filled(x=pattern),
        paddle=f"paddle.{name}(x)",
        torch=f"torch.{name}(x)",
        jax=f"{jax}.{name}(x)",
        numpy=f"{numpy}.{name}(x)",
        gradients=("x",),
    )


OPERATORS = (
    function("tanh", "normal"),
    function("log1p", "probability"),
    function("erf", "normal", "jax.scipy.special", "special"),
    function("erfinv", "probability", "jax.scipy.special", "special"),
    function("digamma", "seed", "jax.scipy.special", "special"),
    Operator(
        "lgamma",
        filled(x="probability"),
        paddle="paddle.lgamma(x)",
        torch="torch.lgamma(x)",
        jax="jax.lax.lgamma(x)",
        numpy="special.gammaln(x)",
        gradients=("x",),
    ),
    Operator(
        "lerp",
        filled(x="normal", y="uniform"),
        paddle="paddle.lerp(x, y, 0.3)",
        torch="torch.lerp(x, y, 0.3)",
        jax="x + 0.3 * (y - x)",
        numpy="x + 0.3 * (y - x)",
        gradients=("x", "y"),
    ),
)
