"""A file of each format version stays in tests/fixtures, and must load for ever."""

from pathlib import Path

import numpy as np
import pytest

import naught
import naught.nn.functional as F
from naught.static import InputSpec
from naught.static.nn import cond, while_loop

FIXTURES = Path(__file__).parents[1] / "fixtures"
WEIGHT = np.arange(6, dtype="float32").reshape(3, 2) / 4 - 0.5


class Everything(naught.nn.Layer):
    """What the fixtures hold: each kind of argument, statement and weight."""

    def __init__(self):
        super().__init__()
        self.head = naught.nn.Linear(3, 2)
        self.head.weight.set_value(WEIGHT)
        self.register_buffer("turn", naught.to_tensor([1j, -1j], "complex128"))

    def forward(self, x, ids):
        scores = F.relu(self.head(x))
        scores.scale_(2.0)
        scores[..., :1] += naught.to_tensor([0.5])
        with naught.no_grad():
            padded = F.pad(x, [0, 0, 1, 0], value=-naught.inf)[:, 0 : x.shape[1] - 1 : 2]
        best = cond(x.shape[0] > 0, scores.max, lambda: naught.zeros([]))
        _, total = while_loop(
            lambda i, _: i < ids.shape[0], lambda i, total: (i + 1, total + ids[i]), [0, 0]
        )
        rows = naught.concat([scores, scores[scores[:, 0] > 1]]).reshape([-1, 1, 2])
        turned = scores.cast("float64") * self.turn * (1 + 2j)
        return {"rows": rows, "rest": (best, total, padded, turned), "version": 1}


def check(model, rows):
    x = np.arange(rows * 3, dtype="float32").reshape(rows, 3) - 2
    ids = np.arange(rows + 1)
    scores = np.maximum(x @ WEIGHT, 0) * 2 + [0.5, 0]
    result = model(naught.to_tensor(x), naught.to_tensor(ids))

    best, total, padded, turned = result["rest"]
    expected = np.concatenate([scores, scores[scores[:, 0] > 1]])[:, None]
    np.testing.assert_array_equal(result["rows"].numpy(), expected)
    assert (best.item(), total.item()) == (scores.max(initial=0), ids.sum())
    np.testing.assert_array_equal(padded.numpy(), np.full((rows, 1), -np.inf))
    np.testing.assert_array_equal(turned.numpy(), scores * [1j, -1j] * (1 + 2j))
    assert result["version"] == 1
    assert list(model.state_dict()) == ["turn", "head.weight", "head.bias"]


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_version_1(rows):
    check(naught.jit.load(FIXTURES / "model-v1"), rows)


def test_the_current_version(tmp_path):
    inputs = [InputSpec([None, 3], name="x"), InputSpec([None], "int64", "ids")]
    naught.jit.save(Everything(), tmp_path / "model", inputs)
    check(naught.jit.load(tmp_path / "model"), 5)
