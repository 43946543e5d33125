"""Models whose parameters are kept in half precision."""

from functools import partial
from typing import Any

from naught import _C
from naught._C import Tensor
from naught._dtypes import DTypeLike, is_floating_point
from naught.amp.casting import as_half, as_level
from naught.nn.layer import Layer, _convert
from naught.optimizer import Optimizer


def _listed(given: Any, kind: Any, argument: str, expected: str) -> list[Any]:
    items = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    for item in items:
        if not isinstance(item, kind):
            raise TypeError(f"decorate: {argument} must be {expected}, not {type(item).__name__}")
    return items


def _needs_float32(layer: Layer, half: _C.dtype) -> bool:
    kinds = ["BatchNorm", "LayerNorm", "InstanceNorm"][: 3 if half == _C.dtype.float16 else 1]
    own = (base for base in type(layer).__mro__ if base.__module__.startswith("naught."))
    return any(kind in base.__name__ for base in own for kind in kinds)


def _cast_state(dtype: _C.dtype, state: dict[str, Tensor]) -> None:
    for key, tensor in state.items():
        if is_floating_point(tensor) and tensor.dtype != dtype:
            state[key] = tensor.detach().to(dtype)
            state[key].name = tensor.name


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    save_dtype: DTypeLike = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """At the level "O2", converts the layers' parameters and buffers to `dtype`; at the others it
    changes nothing. Returns the models, or (models, optimizers), each one or a list, as given.

    Batch normalization stays in float32; for float16 so do layer and instance normalization; and
    so do `excluded_layers`, which are layers or their types. Unless `master_weight` is False the
    optimizers update float32 copies. A model's `state_dict` is cast to `save_dtype`.
    """
    layers = _listed(models, Layer, "models", "layers")
    steppers = _listed(optimizers, Optimizer, "optimizers", "optimizers")
    excluded = _listed(excluded_layers, Layer | type, "excluded_layers", "layers or types")
    result = models if optimizers is None else (models, optimizers)
    if as_level("decorate", level) != "O2":
        return result
    if master_grad:
        raise NotImplementedError("decorate: master_grad is not supported")
    half = as_half("decorate", dtype)
    saved = None if save_dtype is None else _C.as_dtype(save_dtype)
    if saved is not None and "float" not in saved.name:
        raise ValueError(f"decorate: save_dtype must be a floating dtype, not {saved.name}")

    types = tuple(each for each in excluded if isinstance(each, type))
    kept = {id(each) for root in excluded if root not in types for each in root.sublayers(True)}
    for model in layers:
        for layer in model.sublayers(include_self=True):
            if not (id(layer) in kept or isinstance(layer, types) or _needs_float32(layer, half)):
                own = [*layer.parameters(False), *layer.buffers(False)]
                _convert(filter(is_floating_point, own), None, half)
        if saved is not None:
            model.register_state_dict_hook(partial(_cast_state, saved))
    for optimizer in steppers:
        optimizer._multi_precision = master_weight is not False
    return result
