"""Control flow that a graph can hold. Eagerly these are Python's `if` and `while`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from naught import _C, nn
from naught._C import Tensor
from naught._tracing.structure import Structure, flatten, rebuild
from naught._tracing.symbol import Symbol, is_symbol
from naught._tracing.tracer import Tracer
from naught.autograd.grad_mode import set_grad_enabled
from naught.nn.parameter import ParamAttrLike

# In what a branch returns, and among a loop's variables, numbers become tensors.
_LEAVES = (Tensor, Symbol, bool, int, float)


def _flattened(tracer: Tracer, value: Any) -> tuple[Structure, list[Tensor]]:
    leaves: list[Any] = []
    structure = flatten(value, leaves, _LEAVES)
    with tracer.paused():
        return structure, list(map(tracer.stack, leaves))


def _form(structure: Structure, tensors: Sequence[Tensor]) -> Any:
    """What must not depend on the way taken, as an error shows it."""
    return rebuild(structure, (f"{each.ndim}-D {each.dtype.name}" for each in tensors))


def _truth(tracer: Tracer, pred: Any) -> Any:
    with tracer.paused():
        if isinstance(pred, Tensor):
            return tracer.call("item", pred)
        return pred if is_symbol(pred) else tracer.call("calculate", "ne", pred, 0)


def _named(name: str | None, results: list[Tensor]) -> Iterator[Tensor]:
    for result in results if name is not None else ():
        result.name = str(name)
    return iter(results)


def _recorded(
    given: Sequence[Any], build: Callable[[Tracer], Callable[[], Any]], eagerly: Callable[[], Any]
) -> Any:
    """`build` rehearses the `given` functions as blocks, and returns what records the statement."""
    tracer = _C.get_tracer()
    if tracer is None:
        return eagerly()
    from naught._tracing.watch import Snapshot

    with tracer.paused():
        can_guard = not tracer.recorder.is_rehearsing
        snapshot = Snapshot(given if can_guard else ())
    # Where there are real values, Python can choose instead, and the trace is guarded. It must, if
    # the functions do not fit, or change Python's state, as a rehearsal takes every way once.
    try:
        record = build(tracer)
    except (TypeError, ValueError, IndexError):
        if not can_guard:
            raise
        record = None
    with tracer.paused():
        if not snapshot.restore() and record is not None:
            return record()
    return eagerly()


def cond(
    pred: Any,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    name: str | None = None,
    return_names: None = None,
) -> Any:
    """`true_fn()` if the one-element `pred` holds, or else `false_fn()`. In a graph both must
    return the same nesting of tensors, with the same dtypes and ranks; their sizes may differ."""
    if return_names is not None:
        raise NotImplementedError("cond: return_names is not supported")
    if not all(each is None or callable(each) for each in (true_fn, false_fn)):
        raise TypeError("cond: true_fn and false_fn must be functions or None")
    branches = [each or (lambda: None) for each in (true_fn, false_fn)]

    def eagerly() -> Any:
        return branches[0 if pred else 1]()

    def build(tracer: Tracer) -> Callable[[], Any]:
        structures, forms = [], []

        def rehearse(branch: Callable[[], Any]) -> list[Tensor]:
            structure, tensors = _flattened(tracer, branch())
            structures.append(structure)
            forms.append(_form(structure, tensors))
            return tensors

        truth = _truth(tracer, pred)
        with tracer.paused():
            blocks = [
                tracer.block(lambda: rehearse(branches[0])),
                tracer.block(lambda: rehearse(branches[1])),
            ]
        if forms[0] != forms[1]:
            raise ValueError(f"cond: true_fn returns {forms[0]}, but false_fn {forms[1]}")
        return lambda: rebuild(
            structures[0], _named(name, tracer.record_control("branch", [truth], blocks))
        )

    is_traced = isinstance(pred, Tensor) or is_symbol(pred)
    return _recorded(branches, build, eagerly) if is_traced else eagerly()


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> list[Any]:
    """While `cond(*loop_vars)` holds, `body(*loop_vars)` gives the next `loop_vars`. In a graph
    they keep their dtypes and ranks; their sizes may change. `is_test` records no gradients."""
    if not callable(cond) or not callable(body) or not isinstance(loop_vars, list | tuple):
        raise TypeError("while_loop: cond and body must be functions, and loop_vars a list")
    if not loop_vars:
        raise ValueError("while_loop: loop_vars must not be empty")

    def advance(variables: Sequence[Any]) -> list[Any]:
        with set_grad_enabled(_C.is_grad_enabled() and not is_test):
            following = body(*variables)
        following = list(following) if isinstance(following, list | tuple) else [following]
        if len(following) != len(variables):
            raise ValueError(
                f"while_loop: body returns {len(following)} values for {len(variables)} variables"
            )
        return following

    def eagerly() -> list[Any]:
        variables = list(loop_vars)
        while cond(*variables):
            variables = advance(variables)
        return variables

    def build(tracer: Tracer) -> Callable[[], Any]:
        structure, tensors = _flattened(tracer, list(loop_vars))

        def test(*variables: Tensor) -> list[Any]:
            return [_truth(tracer, cond(*rebuild(structure, iter(variables))))]

        def step(*variables: Tensor) -> list[Tensor]:
            before = _form(structure, variables)
            following = _flattened(tracer, advance(rebuild(structure, iter(variables))))
            if _form(*following) != before:
                raise ValueError(f"while_loop: body turns {before} into {_form(*following)}")
            return following[1]

        with tracer.paused():
            blocks = [tracer.block(test, tensors), tracer.block(step, tensors)]
        return lambda: rebuild(
            structure, _named(name, tracer.record_control("while_loop", tensors, blocks))
        )

    return _recorded((cond, body), build, eagerly)  # type: ignore[no-any-return]


def fc(
    x: Tensor,
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """A new fully connected layer on x, whose axes from `num_flatten_dims` on are its features."""
    features = [-1 if each == -1 else int(each) for each in x.shape[num_flatten_dims:]]
    if not features or -1 in features:
        raise ValueError(f"fc: shape {x.shape} needs static axes from {num_flatten_dims} on")
    layer = nn.Layer(name or "fc")
    weight = layer.create_parameter([math.prod(features), size], weight_attr, x.dtype)
    bias = layer.create_parameter([size], bias_attr, x.dtype, is_bias=True)
    result = nn.functional.linear(x.flatten(num_flatten_dims), weight, bias)
    if activation is not None:
        result = getattr(nn.functional, activation)(result)
    return result  # type: ignore[no-any-return]
