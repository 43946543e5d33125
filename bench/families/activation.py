"""Activations."""

from operators import Operator, filled


def activation(name: str, call: str, jax: str, numpy: str | None = None) -> Operator:
    return Operator(name, filled(x="normal"), call, call, jax, numpy, gradients=("x",))


OPERATORS = (
    activation("sigmoid", "F.sigmoid(x)", "jax.nn.sigmoid(x)", "1 / (1 + np.exp(-x))"),
    activation("silu", "F.silu(x)", "jax.nn.silu(x)", "x / (1 + np.exp(-x))"),
    activation("gelu", "F.gelu(x)", "x * 0.5 * (1 + jax.lax.erf(x * 0.70710678))"),
    activation("gelu_tanh", "F.gelu(x, approximate='tanh')", "jax.nn.gelu(x)"),
    activation("softplus", "F.softplus(x)", "jax.nn.softplus(x)"),
    activation("elu", "F.elu(x)", "jax.nn.elu(x)"),
    activation("leaky_relu", "F.leaky_relu(x)", "jax.nn.leaky_relu(x)", "np.maximum(x, 0.01 * x)"),
)
