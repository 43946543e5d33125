"""Trains a small language model whose feed-forward block is a mixture of experts.

A router sends each token to one expert, so an expert often gets no tokens at all. Only the answers
in the text are scored, and now and then a whole batch has none. Neither case needs a line of code.

The text is sums, such as "3+4=7;", mixed with sums that were left open: "3+4=?;".
"""

import argparse

import matplotlib.pyplot as plt
from tqdm import trange

import naught as paddle
import naught.nn.functional as F
from naught import Tensor, nn

PLUS, EQUALS, OPEN, END, VOCABULARY = range(10, 15)
LENGTH = 6
UNSCORED = -100


class Experts(nn.Layer):
    """Sends each row to its best expert, and scales the answer by the router's confidence."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.router = nn.Linear(width, count)
        self.experts = nn.LayerList(
            nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
            for _ in range(count)
        )

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The answers, and the expert that gave each."""
        confidence, choice = F.softmax(self.router(rows)).topk(1)
        choice = choice.flatten()
        answers = [expert(rows[choice == index]) for index, expert in enumerate(self.experts)]
        places = choice.argsort(stable=True).argsort()
        return paddle.concat(answers)[places] * confidence, choice


class LanguageModel(nn.Layer):
    def __init__(self, width: int = 64, experts: int = 8) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, width)
        self.positions = self.create_parameter([LENGTH, width])
        self.attention_norm, self.mixture_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = nn.MultiHeadAttention(width, 4)
        self.mixture = Experts(width, experts)
        self.head = nn.Linear(width, VOCABULARY)
        self.register_buffer("earlier", paddle.ones([LENGTH, LENGTH], "bool").tril(), False)

    def forward(self, text: Tensor, scored: Tensor) -> tuple[Tensor, Tensor]:
        """For each scored position, the logits of the next token and the expert that it used."""
        x = self.tokens(text) + self.positions
        x = x + self.attention(self.attention_norm(x), attn_mask=self.earlier)
        rows = x[scored]
        answers, choice = self.mixture(self.mixture_norm(rows))
        return self.head(rows + answers), choice


def make_batch(size: int, answered: float) -> tuple[Tensor, Tensor]:
    """Sums modulo 10, of which about the share `answered` have answers; and the tokens to score."""
    a, b = paddle.randint(0, 10, [2, size])
    known = paddle.rand([size]) < answered
    plus, equals, end = (paddle.full_like(a, token) for token in (PLUS, EQUALS, END))
    text = paddle.stack([a, plus, b, equals, paddle.where(known, (a + b) % 10, OPEN), end], 1)
    following = text.roll(-1, 1)
    return text, paddle.where((text == EQUALS) & (following != OPEN), following, UNSCORED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--plot", default="mixture_of_experts.png")
    options = parser.parse_args()
    paddle.seed(0)

    model = LanguageModel()
    optimizer = paddle.optimizer.AdamW(2e-3, parameters=model.parameters())

    @paddle.jit.to_static
    def train(text: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        scored = labels != UNSCORED
        logits, choice = model(text, scored)
        loss = F.cross_entropy(logits, labels[scored], empty=0.0)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss, choice.bincount(minlength=len(model.mixture.experts))

    history = []
    progress = trange(options.steps, desc="training")
    for step in progress:
        history.append(train(*make_batch(64, answered=min(step % 10 / 3, 1))))
        progress.set_postfix(loss=f"{history[-1][0]:.3f}", refresh=False)
    losses, loads = (paddle.stack(column) for column in zip(*history, strict=True))

    text, labels = make_batch(1000, answered=1)
    logits, _ = model(text, labels != UNSCORED)
    accuracy = (logits.argmax(1) == labels[labels != UNSCORED]).astype("float32").mean()
    weights = nn.utils.parameters_to_vector(model.parameters())
    busy = loads.sum(1) > 0
    print(f"empty steps:        {int((~busy).sum())} of {options.steps}")
    print(f"idle experts:       {int((loads[busy] == 0).sum())} of {loads[busy].size}")
    print(f"non-finite weights: {int((~weights.isfinite()).sum())} of {weights.size}")
    print(f"accuracy:           {accuracy:.2%}")

    figure, (top, bottom) = plt.subplots(2, layout="constrained")
    top.plot(busy.nonzero().numpy(), losses[busy].numpy())
    top.set(ylabel="loss")
    bottom.imshow(loads.numpy().T, aspect="auto", interpolation="nearest")
    bottom.set(xlabel="step", ylabel="expert", title="tokens per expert")
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
