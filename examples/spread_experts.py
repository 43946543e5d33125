"""Trains the model of mixture_of_experts.py with its experts spread over the ranks of a job.

    python -m naught.distributed.launch --nproc_per_node 2 examples/spread_experts.py

Each rank has a share of the batch and some of the experts. Tokens travel to their experts and back,
and a rank may have none to send or to answer.
"""

import argparse

from mixture_of_experts import UNSCORED, Experts, LanguageModel, make_batch

import naught as paddle
import naught.distributed as dist
import naught.nn.functional as F
from naught import Tensor, nn
from naught.distributed.functional import alltoall_single


class SpreadExperts(nn.Layer):
    """Keeps the router of a mixture, and this rank's run of its experts."""

    def __init__(self, whole: Experts) -> None:
        super().__init__()
        ranks, count = dist.get_world_size(), len(whole.experts)
        if ranks > count:
            raise ValueError(f"{count} experts are too few for {ranks} ranks")
        self.router = whole.router
        self.owners = [index * ranks // count for index in range(count)]
        self.indices = [k for k, owner in enumerate(self.owners) if owner == dist.get_rank()]
        self.experts = nn.LayerList(whole.experts[index] for index in self.indices)
        for parameter in self.experts.parameters():
            parameter.no_sync = True
            # It gets the sum of all ranks' gradients, where a shared one gets their average.
            parameter.register_hook(lambda grad: grad / ranks)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The answers, and the expert for each row that this rank was sent."""
        confidence, choice = F.softmax(self.router(rows)).topk(1)
        order = choice.flatten().argsort(stable=True)
        choice = choice.flatten()[order]
        sent = paddle.to_tensor(self.owners)[choice].bincount(minlength=dist.get_world_size())

        questions, received = alltoall_single(rows[order], sent.tolist())
        asked, _ = alltoall_single(choice, sent.tolist())
        answers = [
            expert(questions[asked == index])
            for index, expert in zip(self.indices, self.experts, strict=True)
        ]
        places = asked.argsort(stable=True).argsort()
        returned, _ = alltoall_single(paddle.concat(answers)[places], received)
        return returned[order.argsort()] * confidence, asked


def spread(model: LanguageModel) -> paddle.DataParallel:
    model.mixture = SpreadExperts(model.mixture)
    return paddle.DataParallel(model)


def loss_of(model: paddle.DataParallel, text: Tensor, labels: Tensor) -> tuple[Tensor, int]:
    """The loss of the whole batch, and the number of tokens that this rank answered."""
    own = slice(dist.get_rank(), None, dist.get_world_size())
    scored = labels[own] != UNSCORED
    logits, asked = model(text[own], scored)
    losses = F.cross_entropy(logits, labels[own][scored], reduction="none")
    return dist.mean(losses, empty=0.0), len(asked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1500)
    options = parser.parse_args()
    paddle.seed(0)

    model = spread(LanguageModel())
    optimizer = paddle.optimizer.AdamW(2e-3, parameters=model.parameters())
    idle = 0
    for step in range(options.steps):
        loss, answered = loss_of(model, *make_batch(64, answered=min(step % 10 / 3, 1)))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        idle += answered == 0

    loss, _ = loss_of(model, *make_batch(1000, answered=1))
    print(f"rank {dist.get_rank()}: loss {loss:.4f}; no tokens in {idle} of {options.steps} steps")


if __name__ == "__main__":
    main()
