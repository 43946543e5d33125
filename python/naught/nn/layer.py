"""The base class of all layers."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from naught import _C
from naught._C import Tensor
from naught._dtypes import DTypeLike, is_floating_point
from naught._tensor_methods import as_value_for
from naught.device.places import PlaceLike, as_place
from naught.nn._hooks import Hook, call_with_hooks
from naught.nn._tree import LayerTree
from naught.nn.initializer import Initializer
from naught.nn.parameter import ParamAttrLike, make_parameter
from naught.utils import unique_name

LayerTypes: TypeAlias = type | Sequence[type] | None


def _snake_case(name: str) -> str:
    """KLDivLoss becomes kl_div_loss, and ReLU re_lu."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


def _convert(tensors: Iterable[Tensor], device: PlaceLike | None, dtype: DTypeLike) -> None:
    """Converts tensors and their gradients where they are, so that optimizers still hold them."""
    for tensor in tensors:
        grad = tensor.grad if tensor.is_leaf else None
        converted = tensor.detach().to(device, dtype)
        if (converted.place, converted.dtype) != (tensor.place, tensor.dtype):
            tensor.data = converted
            if grad is not None:
                tensor.grad = grad.detach().to(device, dtype)


class Layer(LayerTree):
    """A function with parameters. A subclass defines `forward`.

    Assigning a Parameter, a Layer or a Tensor to an attribute registers it as a parameter, a
    sublayer, or a buffer that stays out of the state dict.
    """

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike = "float32") -> None:
        super().__init__()
        self.training = True
        self._dtype = dtype
        self._full_name = unique_name.generate(name_scope or _snake_case(type(self).__name__))
        self._pre_hooks: list[Hook] = []
        self._post_hooks: list[Hook] = []
        self._state_dict_hooks: list[Hook] = []

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._pre_hooks or self._post_hooks:
            return call_with_hooks(self, inputs, kwargs)
        return self.forward(*inputs, **kwargs)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """What calling the layer computes."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def full_name(self) -> str:
        """The name that the layer's parameters are named after, such as linear_0."""
        return self._full_name

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: ParamAttrLike = None,
        dtype: DTypeLike = None,
        is_bias: bool = False,
        default_initializer: Initializer | None = None,
        device: PlaceLike | None = None,
    ) -> Any:
        """A Parameter to assign to an attribute, or None if `attr` is False."""
        if attr is False:
            return None
        owner = self._full_name
        return make_parameter(owner, shape, dtype, attr, is_bias, default_initializer, device)

    def train(self, mode: bool = True) -> Self:
        """Sets `training` on this layer and every sublayer."""
        if not isinstance(mode, bool):
            raise ValueError(f"train: mode must be a bool, not {mode!r}")
        return self._set_training(mode)

    def eval(self) -> Self:
        """Clears `training` on this layer and every sublayer."""
        return self._set_training(False)

    def _set_training(self, mode: bool) -> Self:
        for layer in self.sublayers(include_self=True):
            layer.training = mode
        return self

    def apply(self, fn: Callable[[Layer], object]) -> Self:
        """Calls `fn` on every sublayer, innermost first, and then on this layer."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Zeroes, or drops, the gradient of every trainable parameter."""
        for parameter in self.parameters():
            if not parameter.stop_gradient:
                parameter.clear_grad(set_to_zero)

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> Hook:
        """Calls hook(layer, inputs) before forward. A result replaces the inputs.

        With `with_kwargs` it is hook(layer, inputs, kwargs), and a result is (inputs, kwargs).
        """
        return Hook(self._pre_hooks, hook, prepend, with_kwargs)

    def register_forward_post_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> Hook:
        """Calls hook(layer, inputs, outputs) after forward. A result replaces the outputs.

        With `with_kwargs` it is hook(layer, inputs, kwargs, outputs).
        """
        return Hook(self._post_hooks, hook, prepend, with_kwargs)

    def register_state_dict_hook(self, hook: Callable[[dict[str, Tensor]], Any]) -> Hook:
        """Calls hook(state) in state_dict. A result replaces the state."""
        return Hook(self._state_dict_hooks, hook, prepend=False, with_kwargs=False)

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """The parameters and persistable buffers by dotted name; detached without `keep_vars`."""
        state = {} if destination is None else destination
        return self._gather_state(
            state, include_sublayers, structured_name_prefix, use_hook, keep_vars
        )

    def _gather_state(
        self, state: dict[str, Tensor], recurse: bool, prefix: str, use_hook: bool, keep_vars: bool
    ) -> dict[str, Tensor]:
        buffers = [each for each in self._buffers.items() if each[0] in self._persistable_buffers]
        for name, tensor in [*self._parameters.items(), *buffers]:
            if tensor is not None:
                state[prefix + name] = tensor if keep_vars else tensor.detach()
        for name, layer in self._sub_layers.items():
            if recurse and layer is not None:
                state = layer._gather_state(state, True, f"{prefix}{name}.", use_hook, keep_vars)
        for hook in self._state_dict_hooks if use_hook else ():
            if (replaced := hook.function(state)) is not None:
                state = replaced
        return state

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copies in tensors or arrays, and returns the missing keys and the unexpected ones.

        As in Paddle, an entry that is absent or has another shape is skipped with a warning. One of
        another dtype is an error, and then nothing is copied. Without `use_structured_name`, the
        keys are the tensors' own names.
        """
        found: list[tuple[str, Tensor, Tensor]] = []
        missing: list[str] = []
        for path, tensor in self._gather_state({}, True, "", False, True).items():
            key = path if use_structured_name else tensor.name
            value = state_dict.get(key)
            try:
                if value is None:
                    raise ValueError(f"set_state_dict: {key} is not in the dict")
                found.append((key, tensor, as_value_for(tensor, value, f"set_state_dict: {key}")))
            except ValueError as problem:
                missing.append(key)
                warnings.warn(f"{problem}; it is skipped", stacklevel=2)
        for _, tensor, value in found:
            tensor.set_value(value)
        used = {key for key, _, _ in found}
        return missing, [key for key in state_dict if key not in used]

    set_dict = load_dict = set_state_dict

    def to(
        self,
        device: PlaceLike | None = None,
        dtype: DTypeLike = None,
        blocking: bool | None = None,
    ) -> Self:
        """Moves or converts every parameter and buffer in place."""
        place = None if device is None else as_place(device)
        if dtype is not None:
            dtype = _C.as_dtype(dtype)
            for layer in self.sublayers(include_self=True):
                layer._dtype = dtype.name
        _convert([*self.parameters(), *self.buffers()], place, dtype)
        if place is not None and blocking is not False:
            _C.synchronize(place)
        return self

    def astype(self, dtype: DTypeLike = None) -> Self:
        """Converts every parameter and buffer in place."""
        if dtype is None:
            raise ValueError("astype: dtype cannot be None")
        return self.to(dtype=dtype)

    def float(self, excluded_layers: LayerTypes = None) -> Self:
        """Converts floating parameters and buffers to float32, but in the given types of layer."""
        return self._convert_floats("float32", excluded_layers)

    def float16(self, excluded_layers: LayerTypes = None) -> Self:
        """As `float`, to float16."""
        return self._convert_floats("float16", excluded_layers)

    def bfloat16(self, excluded_layers: LayerTypes = None) -> Self:
        """As `float`, to bfloat16."""
        return self._convert_floats("bfloat16", excluded_layers)

    def _convert_floats(self, dtype: str, excluded: LayerTypes) -> Self:
        if not isinstance(excluded, type | list | tuple | None):
            raise TypeError(f"excluded_layers must be a type or a list of types, not {excluded!r}")
        skipped = [excluded] if isinstance(excluded, type) else excluded or []
        for layer in self.sublayers(include_self=True):
            if type(layer) not in skipped:
                own = [*layer.parameters(False), *layer.buffers(False)]
                _convert(filter(is_floating_point, own), None, dtype)
                layer._dtype = dtype
        return self

    def extra_repr(self) -> str:
        """The layer's settings, as its repr shows them."""
        return ""

    def __repr__(self) -> str:
        def block(lines: Iterable[str]) -> str:
            return "".join(f"\n  {line}" for text in lines for line in text.split("\n")) + "\n"

        settings = self.extra_repr()
        inside = block([settings]) if "\n" in settings else settings
        if self._sub_layers:
            inside += block(f"({name}): {layer!r}" for name, layer in self._sub_layers.items())
        return f"{type(self).__name__}({inside})"
