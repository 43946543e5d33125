"""Layers and optimizers that were pickled whole."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import naught
from naught import nn

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "objects-v1.pickle"


def made_anew():
    """What the fixture was pickled from."""
    linear = nn.Linear(3, 2)
    linear.weight.set_value(naught.to_tensor([[1.0, -2.0], [0.5, 1.0], [-1.0, 3.0]]))
    linear.bias.set_value(naught.to_tensor([0.25, -0.5]))
    activations = nn.ReLU(), nn.Tanh(), nn.Sigmoid(), nn.Softmax(0), nn.LogSoftmax(name="last")
    groups = [
        {"params": [linear.weight], "weight_decay": 0.5},
        {"params": [linear.bias], "learning_rate": 2.0},
    ]
    return {
        "model": nn.Sequential(linear, *activations),
        "losses": [
            nn.L1Loss("sum"),
            nn.MSELoss(empty=0.0),
            nn.KLDivLoss("batchmean", True),
            nn.HingeEmbeddingLoss(2.0, "none"),
        ],
        "optimizer": naught.optimizer.SGD(0.1, groups),
    }


def step(model, losses, optimizer):
    x = naught.to_tensor([[0.5, 1.0, 0.25], [0.0, -0.5, 0.5]])
    label = naught.to_tensor([[1.0, -1.0], [-1.0, 1.0]])
    values = [loss(model(x), label) for loss in losses] + [losses[1](x[:0], x[:0])]
    sum(value.sum() for value in values).backward()
    optimizer.step()
    return [each.numpy() for each in (*values, *model.parameters())]


@pytest.mark.parametrize("stored", [VERSION_1.read_bytes, lambda: pickle.dumps(made_anew())])
def test_pickled_objects_train_as_new_ones_do(stored):
    loaded = pickle.loads(stored())
    assert repr(loaded["model"]) == repr(made_anew()["model"])
    for actual, expected in zip(step(**loaded), step(**made_anew()), strict=True):
        np.testing.assert_array_equal(actual, expected)
