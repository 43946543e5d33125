"""Single steps of recurrent networks."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught._dtypes import DTypeLike
from naught._tracing.structure import flatten
from naught.nn.initializer import Constant, Uniform
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttrLike, Parameter

__all__ = ["GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNNCell"]


class RNNCellBase(Layer):
    """The base of cells, whose forward(inputs, states) returns the outputs and the next states."""

    @property
    def state_shape(self) -> Any:
        """The shape of one sample's state, or a nesting of such shapes."""
        raise NotImplementedError(f"{type(self).__name__} must define state_shape")

    @property
    def state_dtype(self) -> Any:
        """The dtype of the states, or a nesting like `state_shape`. None is the default dtype."""
        return None

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: DTypeLike = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """States full of `init_value`, for the batch of the first tensor in `batch_ref`."""
        tensors: list[Tensor] = []
        flatten(batch_ref, tensors)
        batch, place = tensors[0].shape[batch_dim_idx], tensors[0].place

        def filled(shape: Any, dtype: Any) -> Any:
            def part(key: Any) -> Any:
                return filled(
                    shape[key], dtype[key] if isinstance(dtype, list | tuple | dict) else dtype
                )

            if isinstance(shape, dict):
                return {key: part(key) for key in shape}
            if not all(isinstance(size, int) for size in shape):
                return type(shape)(map(part, range(len(shape))))
            sizes = shape[1:] if shape and shape[0] == -1 else shape
            return _ops.full([batch, *sizes], float(init_value), dtype, device=place)

        return filled(
            self.state_shape if shape is None else shape,
            self.state_dtype if dtype is None else dtype,
        )


class _BuiltInCell(RNNCellBase):
    """A cell that the `recurrence` operator runs, for one step or for whole sequences.

    Its parameters start uniform within 1 / sqrt(hidden_size). An attribute of False gives one that
    is not trained: ones for a weight, and zeros for a bias.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        attrs: Sequence[ParamAttrLike],
        name: str | None,
        proj_size: int = 0,
    ) -> None:
        if proj_size and not 0 < proj_size < hidden_size:
            raise ValueError(
                f"{type(self).__name__}: proj_size must be from 0 to below hidden_size "
                f"{hidden_size}, not {proj_size}"
            )
        super().__init__()
        self._mode, self._name = mode, name
        self.input_size, self.hidden_size, self.proj_size = input_size, hidden_size, proj_size
        rows = {"LSTM": 4, "GRU": 3}.get(mode, 1) * hidden_size
        self.weight_ih = self._create([rows, input_size], attrs[0])
        self.weight_hh = self._create([rows, proj_size or hidden_size], attrs[1])
        self.bias_ih = self._create([rows], attrs[2])
        self.bias_hh = self._create([rows], attrs[3])
        self.weight_ho = self._create([hidden_size, proj_size], attrs[1]) if proj_size else None

    def _create(self, shape: list[int], attr: ParamAttrLike) -> Parameter:
        is_bias, is_fixed = len(shape) == 1, attr is False
        bound = 1 / sqrt(max(self.hidden_size, 1))
        initializer = Constant(0.0 if is_bias else 1.0) if is_fixed else Uniform(-bound, bound)
        made: Parameter = self.create_parameter(shape, attr or None, None, is_bias, initializer)
        made.stop_gradient |= is_fixed
        return made

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    @property
    def state_dtype(self) -> Any:
        return self.weight_hh.dtype

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Any]:
        if inputs.ndim != 2:
            raise ValueError(f"{type(self).__name__}: inputs must be 2-D, not {inputs.shape}")
        return self._run(inputs, states, None, False, False)

    def _run(
        self, x: Tensor, states: Any, lengths: Tensor | None, is_reverse: bool, time_major: bool
    ) -> tuple[Tensor, Any]:
        has_pair = self._mode == "LSTM"
        if has_pair and states is not None and (isinstance(states, Tensor) or len(states) != 2):
            raise ValueError("an LSTM's states must be a pair: the hidden state and the cell state")
        hidden, cell = states if has_pair and states is not None else (states, None)
        tensors = x, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh, hidden, cell
        results: Any = _ops.recurrence(
            *tensors, lengths, self.weight_ho, self._mode, is_reverse, time_major, self._name
        )
        return results[0], results[1:] if has_pair else results[1]

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_BuiltInCell):
    """h = activation(x @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"SimpleRNNCell: activation must be 'tanh' or 'relu': {activation!r}")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(f"RNN_{activation.upper()}", input_size, hidden_size, attrs, name)
        self.activation = activation


class GRUCell(_BuiltInCell):
    """A gated recurrent unit. The weights' rows are the reset gate, the update gate and the
    candidate, in which the reset gate scales the state's share after its product."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("GRU", input_size, hidden_size, attrs, name)


class LSTMCell(_BuiltInCell):
    """Long short-term memory, with the states (h, c). The weights' rows are the input gate, the
    forget gate, the candidate and the output gate. With `proj_size`, h is projected to that."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("LSTM", input_size, hidden_size, attrs, name, proj_size)

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)
