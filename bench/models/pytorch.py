"""The layers in PyTorch, with its fused Adam."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F

from models.net import LEARNING_RATE, Net, Tensor


class Eager(Net):
    xp, F = torch, F
    layouts = ("NCHW", "NHWC")

    @classmethod
    def load(cls) -> None:
        # The first optimizer imports the compiler, whose memory is no part of a step.
        torch.optim.Adam([torch.zeros(1)])

    def tensor(self, array: np.ndarray) -> Tensor:
        tensor = torch.tensor(np.ascontiguousarray(array))
        if self.layout == "NHWC" and array.ndim == 4:
            return tensor.contiguous(memory_format=torch.channels_last)
        return tensor

    def parameter(self, array: np.ndarray) -> Tensor:
        return self.tensor(array).requires_grad_()

    def prepare(self) -> Callable[[], Tensor]:
        torch.set_grad_enabled(self.model.trains)
        self.forward(*self.batch)
        optimizer = torch.optim.Adam(self.weights, LEARNING_RATE, fused=True)

        def step(*batch: Tensor) -> Tensor:
            loss = self.forward(*batch)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return loss

        return partial(step if self.model.trains else self.forward, *self.batch)

    def linear(self, x: Tensor, inputs: int, outputs: int) -> Tensor:
        weight = self.weight(inputs, outputs, fan_in=inputs, arrange=np.transpose)
        return F.linear(x, weight, self.vector(outputs, 0))

    def against(self, x: Tensor, table: Tensor) -> Tensor:
        return F.linear(x, table)

    def conv(self, x: Tensor, inputs: int, filters: int, side: int, stride: int = 1) -> Tensor:
        weight = self.weight(filters, inputs, side, side, fan_in=inputs * side * side)
        return F.conv2d(x, weight, None, stride, side // 2)

    def max_pool(self, x: Tensor, side: int, stride: int, padding: int = 0) -> Tensor:
        return F.max_pool2d(x, side, stride, padding)

    def batch_norm(self, x: Tensor, size: int) -> Tensor:
        return F.batch_norm(x, *self.mean_and_variance(size), *self.affine(size), self.model.trains)

    def layer_norm(self, x: Tensor, size: int) -> Tensor:
        return F.layer_norm(x, [size], *self.affine(size))

    def gelu(self, x: Tensor) -> Tensor:
        return F.gelu(x, approximate="tanh")

    def attention(self, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
        heads_first = (x.transpose(1, 2) for x in (q, k, v))
        return F.scaled_dot_product_attention(*heads_first, is_causal=causal).transpose(1, 2)

    def embedding(self, ids: Tensor, table: Tensor, sparse: bool = False) -> Tensor:
        # Always dense, since the fused Adam takes no sparse gradient.
        return F.embedding(ids, table)

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels)

    def unstack(self, x: Tensor, axis: int) -> list[Tensor]:
        return x.unbind(axis)

    def concat(self, parts: list[Tensor], axis: int) -> Tensor:
        return torch.cat(parts, axis)

    def best(self, x: Tensor) -> tuple[Tensor, Tensor]:
        values, positions = x.max(1)
        return values[:, None], positions

    def segment_sum(self, x: Tensor, ids: Tensor, count: int) -> Tensor:
        return x.new_zeros(count, x.shape[1]).index_add_(0, ids, x)

    def segment_mean(self, x: Tensor, ids: Tensor, count: int) -> Tensor:
        return self.segment_sum(x, ids, count) / ids.bincount(minlength=count).clip(1)[:, None]

    def roi_align(self, x: Tensor, boxes: Tensor, side: int) -> Tensor:
        """One sample in each bin of square images, without torchvision."""
        low, high = boxes[:, :, None, None].chunk(2, -1)
        ticks = (torch.arange(side) + 0.5) / side
        points = low + (high - low) * torch.stack(torch.meshgrid(ticks, ticks, indexing="xy"), -1)
        samples = F.grid_sample(x, points.flatten(1, 2) * (2 / x.shape[2]) - 1, align_corners=False)
        return samples.unflatten(2, (-1, side)).transpose(1, 2)

    def gradient(self, function: Callable, x: Tensor) -> Tensor:
        x = x.detach().requires_grad_()
        return torch.autograd.grad(function(x), x, create_graph=True)[0]
