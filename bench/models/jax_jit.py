"""The layers in JAX, with images channels last, and each step one jitted function."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.ndimage import map_coordinates

from models.net import LEARNING_RATE, Net, Tensor

EPSILON = 1e-5


def adam(weights: list, gradients: list, moments: tuple) -> tuple[list, tuple]:
    count, means, squares = moments
    count += 1
    means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
    squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, gradients)
    rate, correction = LEARNING_RATE / (1 - 0.9**count), 1 / (1 - 0.999**count)
    weights = jax.tree.map(
        lambda w, m, v: w - rate * m / (jnp.sqrt(v * correction) + 1e-8), weights, means, squares
    )
    return weights, (count, means, squares)


class Jit(Net):
    xp, F = jnp, jax.nn
    layouts = ("NHWC",)

    @classmethod
    def load(cls) -> None:
        # Handing a call to another thread only adds latency when the caller waits at once.
        jax.config.update("jax_cpu_enable_async_dispatch", False)

    def tensor(self, array: np.ndarray) -> Tensor:
        return array.transpose(0, 2, 3, 1) if self.layout == "NHWC" and array.ndim == 4 else array

    def parameter(self, array: np.ndarray) -> Tensor:
        return array

    def prepare(self) -> Callable[[], Tensor]:
        jax.eval_shape(self.forward, *self.batch)
        weights, statistics, batch = jax.device_put((self.weights, self.statistics, self.batch))

        def forward(weights: list, statistics: list, batch: list) -> tuple[Tensor, list]:
            self.weights, self.statistics = weights, statistics
            return self.forward(*batch), self.new_statistics

        if not self.model.trains:
            infer = jax.jit(forward)
            return lambda: infer(weights, statistics, batch)[0].block_until_ready()

        def step(state: tuple, batch: list) -> tuple[Tensor, tuple]:
            weights, statistics, moments = state
            (loss, statistics), gradients = jax.value_and_grad(forward, has_aux=True)(
                weights, statistics, batch
            )
            weights, moments = adam(weights, gradients, moments)
            return loss, (weights, statistics, moments)

        zeros = [[np.zeros(weight.shape, np.float32) for weight in weights] for _ in range(2)]
        state = weights, statistics, jax.device_put((np.float32(0), *zeros))
        jitted = jax.jit(step, donate_argnums=0)

        def advance() -> Tensor:
            nonlocal state
            loss, state = jitted(state, batch)
            return loss.block_until_ready()

        return advance

    def forward(self, *batch: Tensor) -> Tensor:
        self.new_statistics: list[Tensor] = []
        return super().forward(*batch)

    def linear(self, x: Tensor, inputs: int, outputs: int) -> Tensor:
        return x @ self.weight(inputs, outputs, fan_in=inputs) + self.vector(outputs, 0)

    def against(self, x: Tensor, table: Tensor) -> Tensor:
        return x @ table.T

    def conv(self, x: Tensor, inputs: int, filters: int, side: int, stride: int = 1) -> Tensor:
        shape, fan_in = (filters, inputs, side, side), inputs * side * side
        weight = self.weight(*shape, fan_in=fan_in, arrange=lambda w: w.transpose(2, 3, 1, 0))
        padding, axes = [(side // 2, side // 2)] * 2, ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(x, weight, (stride,) * 2, padding, dimension_numbers=axes)

    def channels_first(self, images: Tensor) -> Tensor:
        return images.transpose(0, 3, 1, 2)

    def max_pool(self, x: Tensor, side: int, stride: int, padding: int = 0) -> Tensor:
        margins = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
        window, strides = (1, side, side, 1), (1, stride, stride, 1)
        return lax.reduce_window(x, -jnp.inf, lax.max, window, strides, margins)

    def normalized(self, x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        scale, shift = self.affine(x.shape[-1])
        return (x - mean) * lax.rsqrt(variance + EPSILON) * scale + shift

    def batch_norm(self, x: Tensor, size: int) -> Tensor:
        running = self.mean_and_variance(size)
        if not self.model.trains:
            return self.normalized(x, *running)
        axes = tuple(range(x.ndim - 1))
        seen = x.mean(axes), x.var(axes)
        self.new_statistics += jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, running, seen)
        return self.normalized(x, *seen)

    def layer_norm(self, x: Tensor, size: int) -> Tensor:
        return self.normalized(x, x.mean(-1, keepdims=True), x.var(-1, keepdims=True))

    def gelu(self, x: Tensor) -> Tensor:
        return jax.nn.gelu(x)

    def attention(self, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
        return jax.nn.dot_product_attention(q, k, v, is_causal=causal)

    def embedding(self, ids: Tensor, table: Tensor, sparse: bool = False) -> Tensor:
        return jnp.asarray(table)[ids]

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()

    def unstack(self, x: Tensor, axis: int) -> tuple[Tensor, ...]:
        return jnp.unstack(x, axis=axis)

    def concat(self, parts: list[Tensor], axis: int) -> Tensor:
        return jnp.concatenate(parts, axis)

    def best(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return x.max(1, keepdims=True), x.argmax(1)

    def route(self, rows: Tensor, choice: Tensor, expert: Callable, count: int) -> Tensor:
        """Sizes are static, so every expert must have room for every row."""
        return sum(jnp.where(choice[:, None] == index, expert(rows), 0) for index in range(count))

    def segment_sum(self, x: Tensor, ids: Tensor, count: int) -> Tensor:
        return jax.ops.segment_sum(x, ids, count, indices_are_sorted=True)

    def segment_mean(self, x: Tensor, ids: Tensor, count: int) -> Tensor:
        return self.segment_sum(x, ids, count) / jnp.bincount(ids, length=count).clip(1)[:, None]

    def roi_align(self, x: Tensor, boxes: Tensor, side: int) -> Tensor:
        def crop(image: Tensor, box: Tensor) -> Tensor:
            ticks = (jnp.arange(side) + 0.5) / side
            xs, ys = jnp.meshgrid(*(box[i] + (box[i + 2] - box[i]) * ticks - 0.5 for i in (0, 1)))
            return jax.vmap(lambda plane: map_coordinates(plane, [ys, xs], 1), 2)(image)

        return jax.vmap(jax.vmap(crop, (None, 0)))(x, boxes)

    def gradient(self, function: Callable, x: Tensor) -> Tensor:
        return jax.grad(function)(x)
