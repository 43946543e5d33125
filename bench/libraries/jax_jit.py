"""JAX, with each case one jitted function."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy
import numpy as np

from cases import LEARNING_RATE, Case
from inputs import Input
from libraries.base import Job, Library, as_function


def compact(x: jax.Array, mask: jax.Array, size: int) -> jax.Array:
    """x[mask] as one scan and one scatter, where jnp.extract takes two scans."""
    positions = jnp.where(mask, jnp.cumsum(mask, dtype=jnp.int32) - 1, size)
    return jnp.zeros(size, x.dtype).at[positions].set(x, mode="drop", unique_indices=True)


def pdist_by_pairs(x: jax.Array) -> jax.Array:
    first, second = np.triu_indices(len(x), 1)
    return jnp.linalg.norm(x[first] - x[second], axis=-1)


def pdist_by_matrix(x: jax.Array) -> jax.Array:
    return jnp.sqrt(jnp.square(x[:, None] - x).sum(-1)[np.triu_indices(len(x), 1)])


def with_backward(forward: Any, case: Case) -> Any:
    """A function of the seed and the arguments, giving the result and the gradients or a step."""

    def run(seed: jax.Array, *arguments: Any) -> tuple[jax.Array, ...]:
        def of_leaves(*leaves: jax.Array) -> jax.Array:
            changed = dict(zip(positions, leaves, strict=True))
            return forward(*(changed.get(index, value) for index, value in enumerate(arguments)))

        positions = [list(case.inputs).index(name) for name in case.leaves]
        leaves = [arguments[index] for index in positions]
        result, pull_back = jax.vjp(of_leaves, *leaves)
        gradients = pull_back(seed)
        if case.mode == "step":
            return result, *(x - LEARNING_RATE * g for x, g in zip(leaves, gradients, strict=True))
        return result, *gradients

    return run


class Jit(Library):
    column = "jax"
    version = jax.__version__

    def __init__(self, device: str, folder: Path) -> None:
        super().__init__(device, folder)
        jax.config.update("jax_enable_x64", True)
        # The others do not round float32 products to TF32.
        jax.config.update("jax_default_matmul_precision", "highest")
        if device == "cpu":
            # Handing a call to another thread only adds latency when the caller waits at once.
            jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.place = jax.devices(device)[0]
        helpers = (compact, pdist_by_pairs, pdist_by_matrix)
        self.names = {"jax": jax, "jnp": jnp, "lax": jax.lax} | {
            helper.__name__: helper for helper in helpers
        }
        # JAX can only wait for an array, so on a GPU each call leaves its result here.
        self.latest: list[Any] = [None]

    def load(self, source: Input) -> jax.Array:
        values = source.load(self.folder).astype(jnp.dtype(source.dtype), copy=False)
        return jax.device_put(values, self.place)

    def synchronize(self) -> None:
        jax.block_until_ready(self.latest[0])

    def prepare(self, case: Case, expression: str) -> Job:
        scope = self.scope(case) | {"latest": self.latest}
        parameters, arguments = list(case.inputs), list(case.inputs)
        if size := case.operator.jax_size:
            scope["count"] = jax.jit(as_function(size, parameters, self.vocabulary(case)))
            arguments.append(f"int(count({', '.join(parameters)}))")
            parameters.append("size")
        function = forward = as_function(expression, parameters, self.vocabulary(case))

        if case.mode != "forward":
            values = [eval(argument, scope) for argument in arguments]
            scope["g"] = self.seed(jax.eval_shape(lambda: forward(*values)))
            function = with_backward(forward, case)
            arguments.insert(0, "g")
        scope["jitted"] = jax.jit(function, static_argnums=[len(arguments) - 1] if size else [])

        call = f"jitted({', '.join(arguments)})"
        result = eval(call, scope)
        # A function's outputs are all ready together.
        array = call if isinstance(result, jax.Array) else f"{call}[0]"
        statement = "latest[0] = {}" if self.device == "gpu" else "{}.block_until_ready()"
        return Job(statement.format(array), scope, jax.tree.leaves(result))
