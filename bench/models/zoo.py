"""The models. A size is written out wherever a weight depends on it."""

from functools import partial
from itertools import pairwise

import numpy as np

from models.net import Model, Net, Tensor

Generator = np.random.Generator


def normal(random: Generator, *shape: int) -> np.ndarray:
    return random.standard_normal(shape, np.float32)


def labelled(shape: tuple[int, ...], random: Generator) -> tuple[np.ndarray, ...]:
    return normal(random, *shape), random.integers(0, 10, shape[0])


def mlp(net: Net, x: Tensor, labels: Tensor) -> Tensor:
    x = net.F.relu(net.linear(x, 64, 128))
    x = net.F.relu(net.linear(x, 128, 128))
    return net.cross_entropy(net.linear(x, 128, 10), labels)


def cnn(net: Net, x: Tensor, labels: Tensor) -> Tensor:
    for inputs, filters in (3, 32), (32, 64):
        x = net.max_pool(net.F.relu(net.batch_norm(net.conv(x, inputs, filters, 3), filters)), 2, 2)
    x = net.channels_first(x).reshape([-1, 64 * 8 * 8])
    return net.cross_entropy(net.linear(x, 64 * 8 * 8, 10), labels)


def self_attention(net: Net, x: Tensor, width: int, heads: int, past: tuple = ()) -> Tensor:
    """Causal. With the keys and values of the `past`, x is the one position after them."""
    batch, length = x.shape[:2]
    packed = net.linear(net.layer_norm(x, width), width, 3 * width)
    q, k, v = net.unstack(packed.reshape([batch, length, 3, heads, width // heads]), 2)
    if past:
        k, v = net.concat([past[0], k], 1), net.concat([past[1], v], 1)
    attended = net.attention(q, k, v, causal=not past)
    return x + net.linear(attended.reshape([batch, length, width]), width, width)


def feed_forward(net: Net, x: Tensor, width: int, hidden: int) -> Tensor:
    return net.linear(net.gelu(net.linear(x, width, hidden)), hidden, width)


def decoder_block(net: Net, x: Tensor, width: int, heads: int, past: tuple = ()) -> Tensor:
    x = self_attention(net, x, width, heads, past)
    return x + feed_forward(net, net.layer_norm(x, width), width, 4 * width)


def transformer(net: Net, tokens: Tensor, labels: Tensor) -> Tensor:
    x = net.embedding(tokens, net.weight(256, 128, fan_in=128)) + net.weight(64, 128, fan_in=128)
    for _ in range(2):
        x = decoder_block(net, x, 128, heads=4)
    logits = net.linear(net.layer_norm(x, 128), 128, 256)
    return net.cross_entropy(logits.reshape([-1, 256]), labels)


def text(random: Generator) -> tuple[np.ndarray, ...]:
    return random.integers(0, 256, (16, 64)), random.integers(0, 256, 16 * 64)


def gpt2(net: Net, tokens: Tensor, *cache: Tensor) -> Tensor:
    """The smallest GPT-2, of 124M weights: the logits of the token after the last."""
    table, positions = net.weight(50257, 768, fan_in=768), net.weight(1024, 768, fan_in=768)
    start = cache[0].shape[1] if cache else 0
    x = net.embedding(tokens, table) + positions[start : start + tokens.shape[1]]
    for layer in range(12):
        x = decoder_block(net, x, 768, 12, cache[2 * layer : 2 * layer + 2])
    return net.against(net.layer_norm(x[:, -1], 768), table)


def prompt(random: Generator) -> tuple[np.ndarray, ...]:
    return (random.integers(0, 50257, (1, 128)),)


def token_and_cache(random: Generator) -> tuple[np.ndarray, ...]:
    return random.integers(0, 50257, (1, 1)), *normal(random, 24, 1, 128, 12, 64)


def resnet18(net: Net, x: Tensor) -> Tensor:
    def normed(x: Tensor, inputs: int, filters: int, side: int, stride: int = 1) -> Tensor:
        return net.batch_norm(net.conv(x, inputs, filters, side, stride), filters)

    x = net.max_pool(net.F.relu(normed(x, 3, 64, 7, 2)), 3, 2, padding=1)
    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    for inputs, filters in pairwise(widths):
        stride = filters // inputs
        y = normed(net.F.relu(normed(x, inputs, filters, 3, stride)), filters, filters, 3)
        x = net.F.relu(y + (x if stride == 1 else normed(x, inputs, filters, 1, stride)))
    return net.linear(net.channels_first(x).mean((2, 3)), 512, 1000)


def photos(count: int, random: Generator) -> tuple[np.ndarray, ...]:
    return (normal(random, count, 3, 224, 224),)


# The models of examples/, at their sizes. What depends on the data there (the proposals, the edges,
# the scored tokens) is given here, since JAX would compile the step again for each new size.


def detector(net: Net, x: Tensor, cells: Tensor, boxes: Tensor, labels: Tensor) -> Tensor:
    for inputs, filters, stride in (3, 16, 2), (16, 32, 2), (32, 32, 1):
        x = net.F.relu(net.batch_norm(net.conv(x, inputs, filters, 3, stride), filters))
    loss = ((net.conv(x, 32, 5, 3) - cells) ** 2).mean()
    crops = net.roi_align(x, boxes, 3).reshape([-1, 32 * 3 * 3])
    hidden = net.F.relu(net.batch_norm(net.linear(crops, 32 * 3 * 3, 64), 64))
    loss += net.cross_entropy(net.linear(hidden, 64, 4), labels)
    return loss + ((net.linear(hidden, 64, 4) - boxes.reshape([-1, 4])) ** 2).mean()


def scenes(random: Generator) -> tuple[np.ndarray, ...]:
    corners = 1 + 3 * random.random((16, 4, 2), np.float32)
    boxes = np.concatenate([corners, corners + 3], -1)
    labels = random.integers(0, 4, 16 * 4)
    return normal(random, 16, 3, 32, 32), normal(random, 16, 5, 8, 8), boxes, labels


def mixture_of_experts(net: Net, tokens: Tensor, labels: Tensor) -> Tensor:
    x = net.embedding(tokens, net.weight(14, 64, fan_in=64)) + net.weight(6, 64, fan_in=64)
    x = self_attention(net, x, 64, heads=4)[:, 3]
    rows = net.layer_norm(x, 64)
    confidence, choice = net.best(net.F.softmax(net.linear(rows, 64, 8), -1))
    answers = net.route(rows, choice, lambda rows: feed_forward(net, rows, 64, 128), 8)
    return net.cross_entropy(net.linear(x + answers * confidence, 64, 14), labels)


def sums(random: Generator) -> tuple[np.ndarray, ...]:
    return random.integers(0, 14, (64, 6)), random.integers(0, 10, 64)


def graph_network(net: Net, at: Tensor, sources: Tensor, targets: Tensor, forces: Tensor) -> Tensor:
    def perceptron(x: Tensor, inputs: int, outputs: int) -> Tensor:
        return net.linear(net.F.silu(net.linear(x, inputs, 32)), 32, outputs)

    def energy(at: Tensor) -> Tensor:
        gaps = 1 - net.xp.sqrt(((at[sources] - at[targets]) ** 2).sum(1))[:, None]
        state = net.xp.broadcast_to(net.weight(1, 32, fan_in=32), [48, 32])
        for _ in range(2):
            messages = state[sources] * perceptron(4 * gaps, 1, 32) * gaps
            state = state + perceptron(net.segment_sum(messages, targets, 48), 32, 32)
        return perceptron(state, 32, 1).sum()

    return ((net.gradient(energy, at) + forces) ** 2).mean()


def gas(random: Generator) -> tuple[np.ndarray, ...]:
    at = 3 * random.random((48, 3), np.float32)
    close = np.linalg.norm(at[:, None] - at, axis=-1) < 1
    targets, sources = np.nonzero(close & ~np.eye(48, dtype=bool))
    return at, sources.copy(), targets.copy(), normal(random, 48, 3)


def recommender(net: Net, history: Tensor, users: Tensor, offers: Tensor, taken: Tensor) -> Tensor:
    liked = net.embedding(history, net.weight(5000, 16, fan_in=16), sparse=True)
    offered = net.embedding(offers, net.weight(5000, 16, fan_in=16), sparse=True)
    taste = net.linear(net.F.relu(net.linear(net.segment_mean(liked, users, 256), 16, 64)), 64, 16)
    return net.cross_entropy((offered * taste[:, None]).sum(-1), taken)


def histories(random: Generator) -> tuple[np.ndarray, ...]:
    # Paddle takes the number of segments from the last id.
    users = np.repeat(np.arange(256), [*random.integers(0, 9, 255), 1])
    history, offers = random.integers(0, 5000, len(users)), random.integers(0, 5000, (256, 4))
    return history, users, offers, random.integers(0, 4, 256)


MODELS = {
    "mlp": Model(mlp, partial(labelled, (32, 64)), goal=3),
    "transformer": Model(transformer, text, goal=2),
    "cnn": Model(cnn, partial(labelled, (64, 3, 32, 32)), goal=2, sees_images=True),
    "detector": Model(detector, scenes, goal=2, sees_images=True),
    "mixture_of_experts": Model(mixture_of_experts, sums, goal=2),
    "graph_network": Model(graph_network, gas, goal=2),
    "recommender": Model(recommender, histories, goal=2),
    "resnet18_batch_1": Model(resnet18, partial(photos, 1), goal=1, trains=False, sees_images=True),
    "resnet18_batch_8": Model(resnet18, partial(photos, 8), goal=1, trains=False, sees_images=True),
    "gpt2_prompt": Model(gpt2, prompt, goal=1, trains=False),
    "gpt2_next_token": Model(gpt2, token_and_cache, goal=1, trains=False),
}
