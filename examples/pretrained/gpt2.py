"""Continues a text with DistilGPT2.

The key-value cache starts as tensors of length 0, so the prompt and each later token take the same
path through the model, and one traced graph serves them all.
"""

import argparse
from collections.abc import Iterator

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import naught as paddle
import naught.nn.functional as F
from naught import Tensor, nn

NAME = "distilbert/distilgpt2"
LAYERS, HEADS, WIDTH = 6, 12, 768

# For each layer the keys and the values, of [batch, length, heads, width].
Cache = list[tuple[Tensor, Tensor]]


class Block(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attn = nn.LayerDict(
            {"c_attn": nn.Linear(WIDTH, 3 * WIDTH), "c_proj": nn.Linear(WIDTH, WIDTH)}
        )
        self.mlp = nn.Sequential(
            ("c_fc", nn.Linear(WIDTH, 4 * WIDTH)),
            ("act", nn.GELU(approximate=True)),
            ("c_proj", nn.Linear(4 * WIDTH, WIDTH)),
        )

    def forward(self, x: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        q, k, v = self.attn["c_attn"](self.ln_1(x)).unflatten(2, [3, HEADS, -1]).unbind(2)
        keys, values = paddle.concat([keys, k], 1), paddle.concat([values, v], 1)
        attended = F.scaled_dot_product_attention(q, keys, values, mask)
        x = x + self.attn["c_proj"](attended.flatten(2))
        return x + self.mlp(self.ln_2(x)), keys, values


class GPT2(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.wte, self.wpe = nn.Embedding(50257, WIDTH), nn.Embedding(1024, WIDTH)
        self.h = nn.LayerList(Block() for _ in range(LAYERS))
        self.ln_f = nn.LayerNorm(WIDTH)

    def forward(self, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """The logits after each of the tokens, and the longer cache."""
        past = cache[0][0].shape[1]
        positions = paddle.arange(past + tokens.shape[1])
        x = self.wte(tokens) + self.wpe(positions[past:])
        mask, longer = positions[past:, None] >= positions, []
        for block, (keys, values) in zip(self.h, cache, strict=True):
            x, keys, values = block(x, keys, values, mask)
            longer.append((keys, values))
        return paddle.matmul(self.ln_f(x), self.wte.weight, transpose_y=True), longer


def empty_cache() -> Cache:
    shape = [1, 0, HEADS, WIDTH // HEADS]
    return [(paddle.zeros(shape), paddle.zeros(shape)) for _ in range(LAYERS)]


def pretrained() -> GPT2:
    published = paddle.load(hf_hub_download(NAME, "model.safetensors"))
    model = GPT2()
    model.set_state_dict({key: published[f"transformer.{key}"] for key in model.state_dict()})
    return paddle.jit.to_static(model)


def tokenizer() -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))


def generate(model: GPT2, prompt: list[int], count: int) -> Iterator[int]:
    """The likeliest next token, `count` times."""
    tokens, cache = paddle.to_tensor([prompt]), empty_cache()
    for _ in range(count):
        with paddle.no_grad():
            logits, cache = model(tokens, cache)
        tokens = logits[:, -1:].argmax(-1)
        yield tokens.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=30)
    options = parser.parse_args()
    words = tokenizer()
    continuation = generate(pretrained(), words.encode(options.prompt).ids, options.tokens)
    print(options.prompt + words.decode(list(continuation)))


if __name__ == "__main__":
    main()
