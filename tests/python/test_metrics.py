"""Metrics, against Paddle's."""

import math

import numpy as np
import pytest
from support import check

import naught
from graphs.support import static_mode
from naught import metric

RNG = np.random.default_rng(0)
SCORES = RNG.random((40, 5), "float32")
CLASSES = RNG.integers(0, 5, 40)
# A half is positive for precision, and negative for recall.
CHANCES = np.concatenate([[0, 0.5, 0.5, 1], RNG.random(36)]).astype("float32")[:, None]
TRUTHS = np.concatenate([[0, 1, 0, 1], RNG.integers(0, 2, 36)])[:, None]

CASES = {
    "top 1": (lambda m: m.Accuracy(), SCORES, CLASSES),
    "several": (lambda m: m.Accuracy((1, 3, 9), "hit"), SCORES, CLASSES[:, None].astype("int32")),
    "one-hot": (lambda m: m.Accuracy((2,)), SCORES, np.eye(5)[CLASSES]),
    "sequences": (lambda m: m.Accuracy(), SCORES.reshape(20, 2, 5), CLASSES.reshape(20, 2, 1)),
    "precision": (lambda m: m.Precision(), CHANCES, TRUTHS),
    "recall": (lambda m: m.Recall(), CHANCES[:, 0], TRUTHS[:, 0]),
    "auc": (lambda m: m.Auc(), np.hstack([1 - CHANCES, CHANCES]), TRUTHS),
    "coarse auc": (lambda m: m.Auc(num_thresholds=3), np.hstack([CHANCES, CHANCES]), TRUTHS),
}


def measure(library, name, bounds, wrap=lambda step: step):
    make, preds, labels = CASES[name]
    gauge = make(library.metric)

    @wrap
    def step(preds, labels):
        computed = gauge.compute(preds, labels)
        return gauge.update(*computed if isinstance(computed, tuple) else [computed])

    cuts = [slice(*pair) for pair in bounds]
    updates = [step(library.to_tensor(preds[cut]), library.to_tensor(labels[cut])) for cut in cuts]
    return gauge, updates


@pytest.mark.parametrize("name", CASES)
def test_metrics_are_paddles(name):
    bounds = [(0, 7), (7, 40)]
    ours, our_updates = measure(naught, name, bounds)
    theirs, their_updates = measure(pytest.importorskip("paddle"), name, bounds)
    assert ours.name() == theirs.name()
    assert ours.accumulate() == pytest.approx(theirs.accumulate())
    for pair in zip(our_updates, their_updates, strict=True):
        assert pair[0] == pytest.approx(pair[1])
    ours.reset()
    theirs.reset()
    assert ours.accumulate() == theirs.accumulate()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wrap", [lambda step: step, naught.jit.to_static])
@pytest.mark.parametrize("name", CASES)
def test_empty_batches_change_nothing_eagerly_or_traced(name, wrap):
    bounds = [(0, 0), (0, 5), (5, 10), (10, 15), (15, 15), (15, 18), (18, 40)]
    gauge, updates = measure(naught, name, bounds, wrap)
    assert gauge.accumulate() == measure(naught, name, [(0, 40)])[0].accumulate()
    np.testing.assert_equal(updates, measure(naught, name, bounds)[1])


def test_arrays_are_taken_and_counts_are_shown():
    precision, recall = metric.Precision(), metric.Recall()
    for gauge in precision, recall:
        gauge.update(np.array([0.9, 0.8, 0.7, 0.1]), np.array([1, 0, 0, 1]))
    assert (precision.tp, precision.fp, recall.tp, recall.fn) == (1, 2, 1, 1)
    accuracy = metric.Accuracy()
    assert accuracy.update(np.array([[1.0], [0.0]])) == 0.5
    assert (accuracy.total, accuracy.count) == ([1], [2])


@pytest.mark.parametrize("k", [1, 3])
def test_accuracy_of_a_batch(k):
    hits = int((np.argsort(-SCORES)[:, :k] == CLASSES[:, None]).sum())
    scores, labels = naught.to_tensor(SCORES, stop_gradient=False), naught.to_tensor(CLASSES)
    correct, total = naught.zeros([1], "int32"), naught.zeros([1], "int32")
    check(metric.accuracy(scores, labels[:, None], k, correct, total), hits / 40, "float32")
    assert (correct.item(), total.item()) == (hits, 40)
    assert math.isnan(metric.accuracy(scores[:0], labels[:0], k))

    static = naught.static
    with static_mode() as (program, _):
        share = metric.accuracy(
            static.data("x", [None, 5]), static.data("y", [None, 1], "int64"), k
        )
    (value,) = static.Executor().run(program, {"x": SCORES, "y": CLASSES[:, None]}, [share])
    assert value == pytest.approx(hits / 40)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: metric.Metric(), TypeError, "abstract"),
        (lambda: metric.Accuracy((0,)), ValueError, "topk"),
        (lambda: metric.accuracy(naught.ones([4, 3]), naught.ones([1])), ValueError, r"\[4, 3\]"),
        (lambda: metric.Recall().update([1.0], TRUTHS), TypeError, "preds must be a Tensor"),
        (lambda: metric.Recall().update(CHANCES, TRUTHS[:1]), ValueError, "40 predictions and 1"),
        (lambda: metric.Auc("PR"), ValueError, "curve"),
        (lambda: metric.Auc().update(CHANCES, TRUTHS), ValueError, "samples, 2"),
        (lambda: metric.Auc().update(SCORES - 1, TRUTHS), ValueError, "probabilities"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
