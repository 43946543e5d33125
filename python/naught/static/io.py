"""Saving and loading a program's parameters, or the program as a model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from naught import _pickles, jit
from naught._C import Tensor
from naught._tracing.structure import flatten, to_text
from naught._tracing.tracer import tracing
from naught.jit.export import Path, refuse_options, write_model
from naught.static.executor import Executor
from naught.static.program import Program, data, default_main_program


def _check_executor(caller: str, executor: object) -> None:
    if not isinstance(executor, Executor):
        raise TypeError(f"{caller}: executor must be an Executor, not {type(executor).__name__}")


def _files(model_path: Path) -> dict[str, str]:
    """For each mode of `Program.state_dict`."""
    stem = os.fspath(model_path).removesuffix(".pdparams").removesuffix(".pdopt")
    return {"param": f"{stem}.pdparams", "opt": f"{stem}.pdopt"}


def save(program: Program, model_path: Path, protocol: int = 4, **configs: Any) -> None:
    """Writes the parameters by name to `model_path` with ".pdparams" added, as Paddle does, and the
    optimizers' state, if there is any, with ".pdopt"."""
    refuse_options("static.save", configs)
    for mode, path in _files(model_path).items():
        arrays = {name: _pickles.array_of(each) for name, each in program.state_dict(mode).items()}
        if arrays or mode == "param":
            _pickles.write(path, arrays, protocol)


def load(
    program: Program,
    model_path: Path,
    executor: Executor | None = None,
    var_list: Sequence[Tensor] | None = None,
) -> None:
    """Reads the parameters and the optimizers' state, or what is in `var_list`, from what `save`
    wrote. They stay on their device until an executor runs the program. No code from the files is
    run."""
    if executor is not None:
        _check_executor("static.load", executor)
    chosen = program.state_dict().keys() if var_list is None else {each.name for each in var_list}
    values: dict[str, Any] = {}
    for mode, path in _files(model_path).items():
        names = [name for name in program.state_dict(mode) if name in chosen]
        arrays = _pickles.read(path) if names or mode == "param" else {}
        if missing := [key for key in names if not isinstance(arrays, dict) or key not in arrays]:
            raise ValueError(f"static.load: {path!r} has no {missing}")
        values |= {name: arrays[name] for name in names}
    if unknown := chosen - values.keys():
        raise ValueError(f"static.load: the program has no {sorted(unknown)}")
    program.set_state_dict(values)


def save_inference_model(
    path_prefix: Path,
    feed_vars: Tensor | Sequence[Tensor],
    fetch_vars: Tensor | Sequence[Tensor],
    executor: Executor,
    *,
    program: Program | None = None,
    **kwargs: Any,
) -> None:
    """Writes what `fetch_vars` need of the program, as for testing, in the format of `jit.save`."""
    refuse_options("save_inference_model", kwargs)
    _check_executor("save_inference_model", executor)
    feeds, fetches = ([x] if isinstance(x, Tensor) else list(x) for x in (feed_vars, fetch_vars))
    tested = (program or default_main_program()).clone(for_test=True)
    declared = [variable for _, variable in tested.tracer.feeds.values()]
    if not all(any(feed is each for each in declared) for feed in feeds):
        raise ValueError("save_inference_model: feed_vars must come from the program's static.data")
    with tracing(None):
        inputs = [(feed.name, feed) for feed in feeds]
        state = {name.replace(".", "_"): each for name, each in tested.state_dict("param").items()}
        nesting = to_text(flatten(fetches[0] if len(fetches) == 1 else fetches, []))
        write_model(path_prefix, tested.tracer, inputs, fetches, state, nesting)


def load_inference_model(path_prefix: Path, executor: Executor, **kwargs: Any) -> list[Any]:
    """A saved model as a program, the names to feed it, and the variables to fetch."""
    refuse_options("load_inference_model", kwargs)
    _check_executor("load_inference_model", executor)
    model, program = jit.load(path_prefix), Program()
    fetches: list[Tensor] = []
    with tracing(program.tracer):
        feeds = [data(str(spec.name), spec.shape, spec.dtype) for spec in model.input_spec]
        flatten(model(*feeds), fetches)
    return [program, [feed.name for feed in feeds], fetches]
