"""Every layer beside Paddle's: names, state, first values, results and gradients."""

import numpy as np
import pytest
from layer_cases import CASES, WRONG_IN_PADDLE, build, leaves, unit

import naught

paddle = pytest.importorskip("paddle")
pytestmark = pytest.mark.filterwarnings("ignore:When training, we now always track")


def run(library, layer, arrays):
    """The results and the gradients in training, the state after it, and the results outside it."""
    inputs = [None if each is None else library.to_tensor(each) for each in arrays]
    inputs[0].stop_gradient = not library.is_floating_point(inputs[0])
    results = leaves(layer(*inputs))
    weights = np.cos(np.arange(results[0].size, dtype="float32")).reshape(results[0].shape)
    (results[0] * library.to_tensor(weights)).sum().backward()
    found = {f"result {i}": each for i, each in enumerate(results)}
    for key, each in [("input", inputs[0]), *layer.named_parameters()]:
        if not each.stop_gradient:
            found[f"gradient of {key}"] = each.grad
    found |= layer.state_dict()
    found = {key: each.numpy().copy() for key, each in found.items()}
    layer.eval()
    return found | {"evaluated": leaves(layer(*inputs))[0].numpy()}


def outline(layer):
    state, buffers = layer.state_dict().items(), dict(layer.named_buffers())
    return (
        [each.full_name() for each in layer.sublayers(include_self=True)],
        [
            (key, key in buffers or each.name, list(each.shape), each.stop_gradient)
            for key, each in state
        ],
        [each.name for each in layer.parameters()],
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_a_layer_is_paddles(case):
    source, *arrays = case
    ours, theirs = build(naught, source), build(paddle, source)
    assert outline(ours) == outline(theirs)
    assert type(ours).__name__ in repr(ours)

    state = {key: each.numpy() for key, each in theirs.state_dict().items()}
    for key, each in ours.state_dict().items():
        if np.ptp(state[key]) == 0 and each.size > 1:
            np.testing.assert_array_equal(each.numpy(), state[key], key)
        elif each.size >= 100:
            assert each.numpy().std() == pytest.approx(state[key].std(), rel=0.5), key
    state = {key: np.asarray(each + unit(*each.shape) / 4) for key, each in state.items()}
    theirs.set_state_dict(state)
    assert ours.set_state_dict({k: v.numpy() for k, v in theirs.state_dict().items()}) == ([], [])

    found, expected = run(naught, ours, arrays), run(paddle, theirs, arrays)
    assert list(found) == list(expected)
    if source.startswith("RReLU"):  # Its slopes are random in training.
        found = {"evaluated": found["evaluated"]}
    if source in WRONG_IN_PADDLE:
        found = {key: each for key, each in found.items() if not key.startswith("gradient")}
    for key in found:
        assert found[key].shape == expected[key].shape, key
        np.testing.assert_allclose(found[key], expected[key], 1e-4, 1e-4, err_msg=key)


def test_the_names_are_paddles():
    assert [name for name in naught.nn.__all__ if not hasattr(paddle.nn, name)] == []


@pytest.mark.parametrize("shape", [(4, 3, 3), (2, 3, 2, 3), (6, 1, 1, 3, 3)])
def test_dirac(shape):
    ours, theirs = (
        library.create_parameter(shape, "float32", attr=library.nn.initializer.Dirac(2)).numpy()
        for library in (naught, paddle)
    )
    np.testing.assert_array_equal(ours, theirs)


def test_summary_counts_as_paddle_does(capsys):
    source = "Sequential(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.Flatten(), nn.Linear(16, 2))"
    counts, tables = [], []
    for library in naught, paddle:
        counts.append(library.summary(build(library, source), (None, 3, 4, 4)))
        tables.append([x.split() for x in capsys.readouterr().out.splitlines() if " " in x])
    assert counts[0] == counts[1]
    assert tables[0] == tables[1]
