"""The layers in Paddle and in naught, which share an interface."""

import importlib
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from models.net import LEARNING_RATE, Net, Tensor


class Eager(Net):
    package = "naught"

    @classmethod
    def load(cls) -> None:
        cls.xp = importlib.import_module(cls.package)
        cls.F = cls.xp.nn.functional

    def tensor(self, array: np.ndarray) -> Tensor:
        return self.xp.to_tensor(array)

    def parameter(self, array: np.ndarray) -> Tensor:
        zeros = self.xp.nn.initializer.Constant(0)
        weight = self.xp.create_parameter(array.shape, "float32", default_initializer=zeros)
        weight.set_value(array)
        return weight

    def compiled(self, function: Callable) -> Callable:
        return function

    def prepare(self) -> Callable[[], Tensor]:
        self.xp.set_grad_enabled(self.model.trains)
        self.forward(*self.batch)
        optimizer = self.xp.optimizer.Adam(LEARNING_RATE, parameters=self.weights, lazy_mode=True)

        def step(*batch: Tensor) -> Tensor:
            loss = self.forward(*batch)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad(False)
            return loss

        return partial(self.compiled(step if self.model.trains else self.forward), *self.batch)

    def linear(self, x: Tensor, inputs: int, outputs: int) -> Tensor:
        weight = self.weight(inputs, outputs, fan_in=inputs)
        return self.F.linear(x, weight, self.vector(outputs, 0))

    def against(self, x: Tensor, table: Tensor) -> Tensor:
        return self.xp.matmul(x, table, transpose_y=True)

    def conv(self, x: Tensor, inputs: int, filters: int, side: int, stride: int = 1) -> Tensor:
        weight = self.weight(filters, inputs, side, side, fan_in=inputs * side * side)
        return self.F.conv2d(x, weight, None, stride, side // 2)

    def max_pool(self, x: Tensor, side: int, stride: int, padding: int = 0) -> Tensor:
        return self.F.max_pool2d(x, side, stride, padding)

    def batch_norm(self, x: Tensor, size: int) -> Tensor:
        statistics = self.mean_and_variance(size)
        return self.F.batch_norm(x, *statistics, *self.affine(size), self.model.trains)

    def layer_norm(self, x: Tensor, size: int) -> Tensor:
        return self.F.layer_norm(x, [size], *self.affine(size))

    def gelu(self, x: Tensor) -> Tensor:
        return self.F.gelu(x, approximate=True)

    def attention(self, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
        return self.F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    def embedding(self, ids: Tensor, table: Tensor, sparse: bool = False) -> Tensor:
        return self.F.embedding(ids, table, sparse=sparse)

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.F.cross_entropy(logits, labels)

    def unstack(self, x: Tensor, axis: int) -> list[Tensor]:
        return x.unbind(axis)

    def concat(self, parts: list[Tensor], axis: int) -> Tensor:
        return self.xp.concat(parts, axis)

    def best(self, x: Tensor) -> tuple[Tensor, Tensor]:
        values, positions = x.topk(1)
        return values, positions.flatten()

    def segment_sum(self, x: Tensor, ids: Tensor, count: int) -> Tensor:
        return self.xp.geometric.segment_sum(x, ids, out_size=count)

    def segment_mean(self, x: Tensor, ids: Tensor, count: int) -> Tensor:
        return self.xp.geometric.segment_mean(x, ids, out_size=count)

    def roi_align(self, x: Tensor, boxes: Tensor, side: int) -> Tensor:
        counts = self.xp.full([boxes.shape[0]], boxes.shape[1], "int32")
        return self.xp.vision.ops.roi_align(x, boxes.reshape([-1, 4]), counts, side, 1.0, 1)

    def gradient(self, function: Callable, x: Tensor) -> Tensor:
        x = x.detach()
        x.stop_gradient = False
        return self.xp.grad(function(x), x, create_graph=True)[0]


class Naught(Eager):
    def compiled(self, function: Callable) -> Callable:
        warnings.filterwarnings("error", "to_static")  # It must not fall back to eager mode.
        return self.xp.jit.to_static(function)


class Paddle(Eager):
    package = "paddle"

    def segment_sum(self, x: Tensor, ids: Tensor, count: int) -> Tensor:
        # Its own segment_sum has no second derivative.
        return self.xp.index_add(self.xp.zeros([count, x.shape[1]]), ids, 0, x)

    def segment_mean(self, x: Tensor, ids: Tensor, count: int) -> Tensor:
        return self.xp.geometric.segment_mean(x, ids)
