import numpy as np
from scipy.special import expit

from ..harness import specials
from ..harness.domains import ANY, UNIT, Domain
from ..harness.dtypes import FLOATING
from ..harness.row import Row, Unlike


def advance(mode, given, own, hidden, cell):
    if mode == "LSTM":
        i, f, g, o = np.split(given + own, 4, -1)
        cell = expit(f) * cell + expit(i) * np.tanh(g)
        return expit(o) * np.tanh(cell), cell
    if mode == "GRU":
        (xr, xz, xn), (hr, hz, hn) = np.split(given, 3, -1), np.split(own, 3, -1)
        update = expit(xz + hz)
        return update * hidden + (1 - update) * np.tanh(xn + expit(xr + hr) * hn), cell
    return (np.tanh(given + own) if mode == "RNN_TANH" else np.maximum(given + own, 0)), cell


def recurrence(x, weight_ih, weight_hh, bias_ih, bias_hh, hidden=None, cell=None,
               sequence_length=None, weight_ho=None, mode="LSTM", is_reverse=False,
               time_major=False):  # fmt: skip
    gates = x @ weight_ih.T + bias_ih
    gates = gates[None] if x.ndim == 2 else gates if time_major else gates.swapaxes(0, 1)
    steps, batch, rows = gates.shape
    hidden = np.zeros((batch, weight_hh.shape[1])) if hidden is None else hidden
    cell = np.zeros((batch, rows // 4)) if cell is None else cell
    lengths = np.full(batch, steps) if sequence_length is None else sequence_length
    outputs = np.zeros((steps, *hidden.shape))
    for time in range(steps)[:: -1 if is_reverse else 1]:
        h, c = advance(mode, gates[time], hidden @ weight_hh.T + bias_hh, hidden, cell)
        h = h if weight_ho is None else h @ weight_ho
        alive = (time < lengths)[:, None]
        outputs[time] = np.where(alive, h, 0)
        hidden, cell = np.where(alive, h, hidden), np.where(alive, c, cell)
    outputs = outputs[0] if x.ndim == 2 else outputs if time_major else outputs.swapaxes(0, 1)
    return outputs, hidden, cell if mode == "LSTM" else None


def row(mode, gates, x, rest="", domains=ANY, **keywords):
    n = f"{gates}*c"
    width = "2" if "weight_ho" in rest else "c"
    pattern = f"{x}, {n} d, {n} {width}, {n}, {n}{rest}"
    return Row("recurrence", pattern, recurrence, FLOATING, domains, [{"mode": mode} | keywords],
               conditioned=True, magnitude=4, specials=specials.none, longest=7,
               paddle=[Unlike("Paddle has only the layers")])  # fmt: skip


LENGTHS = Domain(lambda rng, shape, *_: rng.choice([0, 1, 3, 9], shape), "int32")
WITH_LENGTHS = (ANY, UNIT, UNIT, ANY, ANY, ANY, LENGTHS)

ROWS = [
    row("LSTM", 4, "a b d", ", a c, a c", UNIT),
    row("LSTM", 4, "b a d", ", weight_ho=c 2, sequence_length=a", WITH_LENGTHS, time_major=True),
    row("GRU", 3, "a b d", ", a c, sequence_length=a", WITH_LENGTHS, is_reverse=True),
    row("RNN_TANH", 1, "a b d"),
    row("RNN_RELU", 1, "a d", ", a c"),
]
