"""Learns the forces between atoms as the gradient of an energy that a graph network predicts.

The loss is on that gradient, so training takes second derivatives. Atoms are linked only when they
are close: in a thin gas many have no neighbour, and some gases have no edge at all.
"""

import argparse
from collections.abc import Callable

import matplotlib.pyplot as plt
from tqdm import trange

import naught as paddle
import naught.nn.functional as F
from naught import Tensor, nn
from naught.geometric import segment_sum

ATOMS = 48
CUTOFF = 1.0


def find_edges(positions: Tensor) -> Tensor:
    """[2, edges]: the source and the target of each link, both ways round."""
    distances = paddle.cdist(positions, positions)
    return ((distances < CUTOFF) & ~paddle.eye(positions.shape[0], dtype="bool")).nonzero().T


def lengths_of(positions: Tensor, edges: Tensor) -> Tensor:
    return (positions[edges[0]] - positions[edges[1]]).norm(axis=1, keepdim=True)


def true_energy(positions: Tensor, edges: Tensor) -> Tensor:
    """Atoms repel each other, but a crowd holds together: no sum over pairs can describe that."""
    closeness = (CUTOFF - lengths_of(positions, edges)) ** 2
    crowding = segment_sum(closeness, edges[1], out_size=positions.shape[0])
    return (closeness**2).sum() - (1 + 4 * crowding).log().sum()


class GraphNetwork(nn.Layer):
    def __init__(self, width: int = 32, rounds: int = 2) -> None:
        super().__init__()
        self.atom = self.create_parameter([1, width])
        self.filters = nn.LayerList(self.perceptron(1, width, width) for _ in range(rounds))
        self.updates = nn.LayerList(self.perceptron(width, width, width) for _ in range(rounds))
        self.readout = self.perceptron(width, width, 1)

    @staticmethod
    def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Layer:
        return nn.Sequential(nn.Linear(inputs, hidden), nn.Silu(), nn.Linear(hidden, outputs))

    def forward(self, positions: Tensor, edges: Tensor) -> Tensor:
        """The energy."""
        count = positions.shape[0]
        gaps = CUTOFF - lengths_of(positions, edges)
        state = self.atom.expand([count, -1])
        for weigh, update in zip(self.filters, self.updates, strict=True):
            messages = state[edges[0]] * weigh(4 * gaps) * gaps
            state = state + update(segment_sum(messages, edges[1], out_size=count))
        return self.readout(state).sum()


def forces(energy: Callable[[Tensor, Tensor], Tensor], positions: Tensor, edges: Tensor) -> Tensor:
    positions = positions.detach()
    positions.stop_gradient = False
    return -paddle.grad(energy(positions, edges), positions, create_graph=True)[0]


def make_gas(side: float) -> tuple[Tensor, Tensor, Tensor]:
    """Atoms scattered over a cube, their links and the forces on them."""
    positions = side * paddle.rand([ATOMS, 3])
    edges = find_edges(positions)
    return positions, edges, forces(true_energy, positions, edges).detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--plot", default="graph_network.png")
    options = parser.parse_args()
    paddle.seed(0)

    model = GraphNetwork()
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(5e-3, options.steps)
    optimizer = paddle.optimizer.Adam(schedule, parameters=model.parameters())

    @paddle.jit.to_static
    def train(positions: Tensor, edges: Tensor, target: Tensor) -> Tensor:
        loss = F.mse_loss(forces(model, positions, edges), target)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    edge_counts, isolated = [], 0
    progress = trange(options.steps, desc="training")
    for step in progress:
        positions, edges, target = make_gas(side=(3, 4, 3, 6, 30)[step % 5])
        progress.set_postfix(loss=f"{train(positions, edges, target):.4f}", refresh=False)
        schedule.step()
        edge_counts.append(edges.shape[1])
        isolated += ATOMS - len(edges.unique())

    positions, edges, target = make_gas(side=3.5)
    predicted = forces(model, positions, edges).detach()
    weights = nn.utils.parameters_to_vector(model.parameters())
    print(f"empty steps:        {edge_counts.count(0)} of {options.steps}")
    print(f"isolated atoms:     {isolated} of {ATOMS * options.steps}")
    print(f"non-finite weights: {int((~weights.isfinite()).sum())} of {weights.size}")
    print(f"explained variance: {1 - F.mse_loss(predicted, target) / target.var():.2%}")

    figure, axes = plt.subplots(layout="constrained")
    axes.axline((0, 0), slope=1, color="lightgray", zorder=0)
    axes.scatter(target.numpy(), predicted.numpy(), s=10)
    axes.set(xlabel="true force", ylabel="predicted force")
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
