"""Recurrent layers, over sequences of [batch, time, features], or else time-major."""

from collections.abc import Callable
from functools import partial
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught._tracing.structure import flatten, rebuild
from naught.nn.container import LayerList
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttrLike
from naught.nn.rnn_cells import GRUCell, LSTMCell, SimpleRNNCell

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "SimpleRNN"]

_KINDS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def _tensors_in(nesting: Any) -> list[Tensor]:
    tensors: list[Tensor] = []
    flatten(nesting, tensors)
    return tensors


def _map(function: Callable[..., Tensor], *nestings: Any) -> Any:
    """Applies a function to the corresponding tensors of alike nestings."""
    groups = zip(*map(_tensors_in, nestings), strict=True)
    return rebuild(flatten(nestings[0], []), (function(*group) for group in groups))


def _while_alive(alive: Tensor, new: Tensor, old: Tensor) -> Tensor:
    return _ops.where(alive[:, *[None] * (new.ndim - 1)], new, old)


def _unroll(
    cell: Layer,
    inputs: Any,
    states: Any,
    lengths: Tensor | None,
    is_reverse: bool,
    time_major: bool,
    kwargs: dict[str, Any],
) -> tuple[Any, Any]:
    """Runs any cell over time."""
    is_plain = type(cell) in (SimpleRNNCell, GRUCell, LSTMCell) and lengths is None and not kwargs
    if is_plain and inputs.ndim == 3 and not (cell._pre_hooks or cell._post_hooks):
        return cell._run(inputs, states, None, is_reverse, time_major)  # type: ignore[no-any-return]

    axis = 0 if time_major else 1
    if states is None:
        states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1 - axis)
    tensors: list[Tensor] = []
    nesting = flatten(inputs, tensors)
    steps = list(enumerate(zip(*(each.unbind(axis) for each in tensors), strict=True)))
    if not steps:
        # Only a call shows the form of the outputs.
        probe, _ = cell(_map(lambda x: _ops.sum(x, axis), inputs), states, **kwargs)
        return _map(lambda x: _ops.slice(x.unsqueeze(axis), [axis], [0], [0]), probe), states
    outputs: list[Any] = [None] * len(steps)
    for time, step in reversed(steps) if is_reverse else steps:
        outputs[time], following = cell(rebuild(nesting, iter(step)), states, **kwargs)
        if lengths is not None:
            following = _map(partial(_while_alive, lengths > time), following, states)
        states = following
    return _map(lambda *each: _ops.stack(each, axis), *outputs), states


class RNN(Layer):
    """Runs a cell over time, and returns the outputs and the last states.

    Past its `sequence_length` a sample keeps its states; its outputs there are the cell's.
    """

    def __init__(self, cell: Layer, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        order = self.is_reverse, self.time_major
        return _unroll(self.cell, inputs, initial_states, sequence_length, *order, kwargs)


class BiRNN(Layer):
    """An RNN in each direction, with their outputs joined and their states in a pair."""

    def __init__(self, cell_fw: Layer, cell_bw: Layer, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        firsts = (None, None) if initial_states is None else initial_states
        if len(firsts) != 2:
            raise ValueError(f"BiRNN: initial_states must be a pair, not {len(firsts)} items")
        run = partial(_unroll, lengths=sequence_length, time_major=self.time_major, kwargs=kwargs)
        ahead, last_ahead = run(self.cell_fw, inputs, firsts[0], is_reverse=False)
        back, last_back = run(self.cell_bw, inputs, firsts[1], is_reverse=True)
        return _map(lambda *both: _ops.concat(both, -1), ahead, back), (last_ahead, last_back)


class _RNNStack(LayerList):
    """Layers of built-in cells, with dropout between them. Each time loop is one operator.

    A call returns the last layer's outputs and the last states, of [layers * directions, batch,
    width]. Past its `sequence_length` a sample keeps its states and gives zeros.
    """

    def __init__(
        self,
        cell_type: type,
        input_size: int,
        hidden_size: int,
        num_layers: int,
        direction: str,
        time_major: bool,
        dropout: float,
        attrs: tuple[ParamAttrLike, ...],
        **options: Any,
    ) -> None:
        name = type(self).__name__
        if direction not in ("forward", "bidirect", "bidirectional"):
            raise ValueError(f"{name}: direction must be 'forward' or 'bidirect': {direction!r}")
        if num_layers < 1:
            raise ValueError(f"{name}: num_layers must be positive, not {num_layers}")
        super().__init__()
        self.input_size, self.hidden_size = input_size, hidden_size
        self.proj_size, self._name = options.get("proj_size", 0), options["name"]
        self.num_layers, self.num_directions = num_layers, 1 if direction == "forward" else 2
        self.time_major, self.dropout = time_major, dropout
        options |= {f"{kind}_attr": attr for kind, attr in zip(_KINDS, attrs, strict=True)}
        features = input_size
        for _ in range(num_layers):
            cells = [
                cell_type(features, hidden_size, **options) for _ in range(self.num_directions)
            ]
            wrapper: Any = RNN if len(cells) == 1 else BiRNN
            self.append(wrapper(*cells, time_major=time_major))
            features = (self.proj_size or hidden_size) * self.num_directions

        # Paddle's second names for the parameters. With a projection or without a bias they slip
        # against the parameters, as they do there: its checkpoints have both names.
        kinds = [
            each for each in _KINDS if "weight" in each or options[f"{each}_attr"] is not False
        ]
        suffixes = ["", "_reverse"][: self.num_directions]
        names = [
            f"{kind}_l{depth}{suffix}"
            for depth in range(num_layers)
            for suffix in suffixes
            for kind in kinds
        ]
        for alias, parameter in zip(names, self.parameters(), strict=False):
            self.add_parameter(alias, parameter)

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        if inputs.ndim != 3:
            raise ValueError(f"{type(self).__name__}: inputs must be 3-D, not {inputs.shape}")
        firsts = iter(self._split(initial_states))
        lasts = []
        for depth, layer in enumerate(self):
            x = _ops.dropout(inputs, self.dropout, None, self.training) if depth else inputs
            outputs = []
            for position, cell in enumerate(layer._members["sublayer"].values()):
                output, last = cell._run(
                    x, next(firsts), sequence_length, position == 1, self.time_major
                )
                outputs.append(output)
                lasts.append(last)
            inputs = outputs[0] if len(outputs) == 1 else _ops.concat(outputs, -1, self._name)
        is_pair = isinstance(lasts[0], tuple)
        return inputs, tuple(map(_ops.stack, zip(*lasts, strict=True))) if is_pair else _ops.stack(
            lasts
        )

    def flatten_parameters(self) -> None:
        """Has nothing to do, since no kernel needs the parameters in one block."""

    def _split(self, states: Any) -> list[Any]:
        """The first states of each cell."""
        count = self.num_layers * self.num_directions
        if states is None:
            return [None] * count
        parts = [states] if isinstance(states, Tensor) else states
        sliced = [part.unbind() for part in parts]
        if any(len(each) != count for each in sliced):
            raise ValueError(
                f"{type(self).__name__}: initial_states must have layers * directions = {count} "
                f"on axis 0, but have shapes {[part.shape for part in parts]}"
            )
        return list(sliced[0] if len(sliced) == 1 else zip(*sliced, strict=True))


class SimpleRNN(_RNNStack):
    """Layers of SimpleRNNCell."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        settings = input_size, hidden_size, num_layers, direction, time_major, dropout
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(SimpleRNNCell, *settings, attrs, name=name, activation=activation)
        self.activation = activation


class GRU(_RNNStack):
    """Layers of GRUCell."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        settings = input_size, hidden_size, num_layers, direction, time_major, dropout
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(GRUCell, *settings, attrs, name=name)


class LSTM(_RNNStack):
    """Layers of LSTMCell. The states are a pair."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        settings = input_size, hidden_size, num_layers, direction, time_major, dropout
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(LSTMCell, *settings, attrs, name=name, proj_size=proj_size)
