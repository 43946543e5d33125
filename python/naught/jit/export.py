"""Saving a function or a layer as a model, and loading it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from naught import _C
from naught._C import Tensor
from naught._tracing.structure import (
    flatten,
    from_text,
    in_order_of_keys,
    others_in,
    rebuild,
    to_text,
    with_tensors,
)
from naught._tracing.tracer import Tracer, origin, tracing
from naught.autograd.grad_mode import enable_grad
from naught.jit.static_function import StaticFunction
from naught.nn.layer import Layer
from naught.nn.parameter import Parameter
from naught.static.input_spec import InputSpec

Path: TypeAlias = str | os.PathLike[str]


def refuse_options(caller: str, options: Mapping[str, Any]) -> None:
    if options:
        raise NotImplementedError(f"{caller}: {', '.join(options)} is not supported")


@contextmanager
def _evaluating(owner: Layer | None, tracer: Tracer) -> Iterator[None]:
    """Puts the layers in their mode for evaluation, and takes back what they keep meanwhile."""
    from naught._tracing.watch import Snapshot

    layers = [] if owner is None else owner.sublayers(include_self=True)
    snapshot = Snapshot(layers)
    before = [(layer, dict(vars(layer))) for layer in layers]
    try:
        for layer in layers:
            layer.training = False
        yield
        state = [
            name
            for layer, attributes in before
            for name, old in attributes.items()
            if tracer.tracks(vars(layer).get(name))
            and isinstance(old, Tensor)
            and tracer.recorder.has_captured(old)
        ]
    finally:
        snapshot.restore(layers_only=True)
    if state:
        raise ValueError(f"jit.save: forward reads and then replaces {state}; update it in place")


def save(layer: Any, path: Path, input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Writes a layer, in its mode for evaluation, or a function to `path` with ".naught" added.

    `input_spec` has the arguments, with an InputSpec or an example for each tensor. By default it
    is that of `to_static`, or else the last traced call's, with dynamic first axes.
    """
    refuse_options("jit.save", configs)
    if not callable(layer):
        raise TypeError(f"jit.save: expected a Layer or a function, not {type(layer).__name__}")
    with tracing(None), enable_grad():
        is_layer = isinstance(layer, Layer)
        args, kwargs = _arguments(layer.forward if is_layer else layer, input_spec)
        owner = (
            layer
            if is_layer
            else getattr(getattr(layer, "dygraph_function", layer), "__self__", None)
        )
        owner = owner if isinstance(owner, Layer) else None

        tracer = Tracer(_C.Recorder(runs=False))
        leaves: list[Any] = []
        structure = flatten(with_tensors((args, kwargs)), leaves, (InputSpec, Tensor))
        specs = [
            each if isinstance(each, InputSpec) else InputSpec.from_tensor(each) for each in leaves
        ]
        inputs = [tracer.add_variable(each) for each in specs]
        args, kwargs = rebuild(structure, iter(inputs))
        given_names = {id(each): spec.name for each, spec in zip(inputs, specs, strict=True)}
        inputs = []
        flatten(in_order_of_keys([*args, *kwargs.values()]), inputs)
        with _evaluating(owner, tracer), tracing(tracer):
            result = layer(*args, **kwargs)

        outputs: list[Any] = []
        nesting = to_text(flatten(result, outputs))
        names = [given_names[id(each)] or f"x{k}" for k, each in enumerate(inputs)]
        state = {} if owner is None else owner.state_dict()
        write_model(
            path,
            tracer,
            list(zip(names, inputs, strict=True)),
            list(map(tracer.stack, outputs)),
            state,
            nesting,
        )


def _arguments(function: Any, input_spec: Sequence[Any] | None) -> tuple[Any, Any]:
    if not isinstance(input_spec, list | tuple | None):
        raise TypeError(f"jit.save: input_spec must be a list, not {type(input_spec).__name__}")
    if input_spec is not None:
        return input_spec, {}
    if isinstance(function, StaticFunction) and function.declared_arguments is not None:
        import inspect

        args, kwargs = function.declared_arguments
        # The inputs come in the order of the parameters, whatever that of the call was.
        order = [*inspect.signature(function.dygraph_function).parameters, *kwargs]
        return args, {name: kwargs[name] for name in order if name in kwargs}
    if isinstance(layer := getattr(function, "__self__", None), TranslatedLayer):
        return layer.input_spec, {}
    raise ValueError("jit.save: give an input_spec, or first call the function under to_static")


def write_model(
    path: Path,
    tracer: Tracer,
    inputs: Sequence[tuple[str, Tensor]],
    outputs: Sequence[Tensor],
    state: Mapping[str, Tensor],
    nesting: str,
) -> None:
    """Writes what `outputs` need of the tracer's graph. `state` names its weights."""
    names = [name for name, _ in inputs]
    if len(set(names)) < len(names):
        raise ValueError(f"the inputs of a model need different names, not {names}")
    named: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in state.items():
        named.setdefault(tracer.value_of(tensor), (name, tensor))
    given = [*(tracer.value_of(tensor) for _, tensor in inputs), *named]
    executable, sources = tracer.recorder.extract(given, list(map(tracer.value_of, outputs)))

    captures = dict(tracer.recorder.captures())
    weights: list[tuple[str, str, Tensor]] = []
    for value in sources[len(inputs) :]:
        if value not in captures:
            raise ValueError(f"the results need {tracer.name_of(value)}, which is not an input")
        name, tensor = named.get(value, (f"@{len(weights)}", captures[value]))
        is_parameter = isinstance(tensor, Parameter)
        role = ("frozen" if tensor.stop_gradient else "parameter") if is_parameter else "buffer"
        weights.append((name, role if value in named else "constant", tensor))
    _C.write_model(path, executable, names, weights, nesting)


class TranslatedLayer(Layer):
    """A model that `jit.load` has read. Its state keeps its names, and can be trained."""

    def __init__(self, programs: _C.SavedModel, persistable_vars: Sequence[Any]) -> None:
        super().__init__()
        # These names are mangled, so that the state may have any.
        self.__model = programs
        self.__structure = from_text(programs.structure, programs.result_count)
        self.input_spec = [InputSpec(x.shape, x.dtype, x.name) for x in programs.inputs()]
        # For each weight, the layer and the attribute that hold it.
        self.__weights = [self._register(*weight) for weight in persistable_vars]
        self.eval()

    def _register(self, path: str, role: str, tensor: Tensor) -> tuple[Layer, str]:
        *parents, name = path.split(".")
        layer: Layer = self
        for parent in parents:
            if parent not in layer._sub_layers:
                layer._sub_layers[parent] = Layer()
            layer = layer._sub_layers[parent]
        if role in ("parameter", "frozen"):
            layer.add_parameter(name, Parameter(tensor, role == "parameter"))
        else:
            layer.register_buffer(name, tensor, persistable=role == "buffer")
        return layer, name

    def program(self) -> _C.Executable:
        """The graph. Its str is a listing."""
        return self.__model.executable

    def forward(self, *inputs: Any) -> Any:
        tensors: list[Tensor] = []
        structure = flatten(in_order_of_keys(with_tensors(inputs)), tensors, Tensor)
        if others := [each for each in others_in(structure) if each is not None]:
            raise TypeError(
                f"the model takes only tensors, not {others[0]!r}; "
                "its other arguments were fixed when it was saved"
            )
        weights = [getattr(layer, name) for layer, name in self.__weights]
        tracer = _C.get_tracer()
        if tracer is None:
            return rebuild(self.__structure, iter(self.__model.run(tensors, weights)))
        if len(tensors) != len(self.input_spec):
            raise TypeError(f"the model takes {len(self.input_spec)} inputs, not {len(tensors)}")
        with tracer.paused():
            for tensor, spec in zip(tensors, self.__model.inputs(), strict=True):
                if not tracer.recorder.is_rehearsing:
                    spec.check(tensor)
                tracer.call("assume_shape", tensor, spec.shape, origin())
            body = tracer.recorder.adopt(self.__model.executable)
            results = tracer.record_control("call", tensors + weights, [body])
        return rebuild(self.__structure, iter(results))


def load(path: Path, **configs: Any) -> TranslatedLayer:
    """Reads what `jit.save` wrote, onto the current device. No code from the file is run."""
    refuse_options("jit.load", configs)
    with tracing(None):
        model = _C.read_model(path, _C.get_device())
        try:
            return TranslatedLayer(model, model.take_weights())
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise ValueError(f"the model {os.fspath(path)!r} is damaged: {error}") from error
