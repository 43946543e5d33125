"""Random numbers and dropout."""

from operators import Operator, filled

# Made from the input, so that jit cannot compute the draw ahead of the call.
KEY = "jax.random.key(x[0, 0].astype(jnp.uint32))"


def draw(name: str, paddle: str, torch: str, jax: str) -> Operator:
    return Operator(
        name, filled(x="seed"), paddle, torch, jax, determined=False, modes=("forward",)
    )


OPERATORS = (
    Operator(
        "dropout",
        filled(x="normal"),
        paddle="F.dropout(x, 0.1)",
        torch="F.dropout(x, 0.1)",
        jax=f"jnp.where(jax.random.bernoulli({KEY}, jnp.float32(0.9), x.shape), x / 0.9, 0)",
        gradients=("x",),
        determined=False,
    ),
    draw(
        "rand",
        "paddle.rand(x.shape)",
        "torch.rand_like(x)",
        f"jax.random.uniform({KEY}, x.shape, x.dtype)",
    ),
    draw(
        "randn",
        "paddle.randn(x.shape)",
        "torch.randn_like(x)",
        f"jax.random.normal({KEY}, x.shape, x.dtype)",
    ),
    draw(
        "randint",
        "paddle.randint(0, 1000, x.shape)",
        "torch.randint(0, 1000, x.shape, device=x.device)",
        f"jax.random.randint({KEY}, x.shape, 0, 1000)",
    ),
    draw(
        "multinomial",
        "paddle.multinomial(x)",
        "torch.multinomial(x, 1)",
        f"jax.random.categorical({KEY}, jnp.log(x))[:, None]",
    ),
    draw(
        "poisson",
        "paddle.poisson(x)",
        "torch.poisson(x)",
        f"jax.random.poisson({KEY}, x).astype(x.dtype)",
    ),
)
