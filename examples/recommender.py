"""Trains a recommender that knows a user only by the items that they have liked.

Histories are not padded: a batch is one flat list of items, with the user of each. A new user adds
nothing to that list, and a batch of new users leaves it empty. The tables' gradients are sparse, so
a step costs only the rows that it touches.
"""

import argparse

import matplotlib.pyplot as plt
from tqdm import trange

import naught as paddle
import naught.nn.functional as F
from naught import Tensor, nn
from naught.geometric import segment_mean

ITEMS, GENRES = 5000, 10
LONGEST_HISTORY = 8


class Recommender(nn.Layer):
    def __init__(self, items: int = ITEMS, width: int = 16) -> None:
        super().__init__()
        self.liked = nn.Embedding(items, width, sparse=True)
        self.offered = nn.Embedding(items, width, sparse=True)
        self.taste = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, width))

    def forward(self, history: Tensor, users: Tensor, offers: Tensor) -> Tensor:
        """For each user, a logit for each of their offers. users[i] has liked history[i]."""
        past = segment_mean(self.liked(history), users, out_size=offers.shape[0])
        return (self.offered(offers) * self.taste(past)[:, None]).sum(-1)


def items_of(genres: Tensor) -> Tensor:
    """A random item of each genre. The genre of an item is its last digit."""
    return GENRES * paddle.randint(0, ITEMS // GENRES, genres.shape) + genres % GENRES


def make_batch(size: int, longest: int) -> tuple[Tensor, Tensor, Tensor]:
    """Histories, their users, and four offers to each user, who will take the first."""
    favourites = paddle.randint(0, GENRES, [size])
    users = paddle.arange(size).repeat_interleave(paddle.randint(0, longest + 1, [size]))
    others = paddle.randint(1, GENRES, [size, 4]) * (paddle.arange(4) > 0)
    return items_of(favourites[users]), users, items_of(favourites[:, None] + others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--plot", default="recommender.png")
    options = parser.parse_args()
    paddle.seed(0)

    model = Recommender()
    optimizer = paddle.optimizer.Adam(1e-2, parameters=model.parameters(), lazy_mode=True)

    @paddle.jit.to_static
    def train(history: Tensor, users: Tensor, offers: Tensor) -> Tensor:
        loss = -F.log_softmax(model(history, users, offers))[:, 0].mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    history_sizes = []
    progress = trange(options.steps, desc="training")
    for step in progress:
        history, users, offers = make_batch(256, longest=min(step % 20, LONGEST_HISTORY))
        progress.set_postfix(loss=f"{train(history, users, offers):.3f}", refresh=False)
        history_sizes.append(len(history))

    history, users, offers = make_batch(5000, LONGEST_HISTORY)
    hits = (model(history, users, offers).argmax(1) == 0).astype("float32")
    lengths = users.bincount(minlength=len(offers))
    weights = nn.utils.parameters_to_vector(model.parameters())
    print(f"empty steps:        {history_sizes.count(0)} of {options.steps}")
    print(f"non-finite weights: {int((~weights.isfinite()).sum())} of {weights.size}")
    print(f"hits, new users:    {hits[lengths == 0].mean():.2%}")
    print(f"hits, known users:  {hits[lengths > 0].mean():.2%}")

    figure, axes = plt.subplots(layout="constrained")
    axes.bar(range(LONGEST_HISTORY + 1), segment_mean(hits, lengths).numpy())
    axes.axhline(1 / 4, color="gray", linestyle="--")
    axes.set(xlabel="items in the history", ylabel="share of right guesses among four offers")
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
