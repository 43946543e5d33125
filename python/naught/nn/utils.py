"""Parameters as one flat vector, and back."""

from collections.abc import Iterable
from itertools import accumulate

from naught import _ops
from naught._C import Tensor
from naught.autograd.grad_mode import no_grad
from naught.nn.clip import clip_grad_norm_ as clip_grad_norm_
from naught.nn.clip import clip_grad_value_ as clip_grad_value_
from naught.nn.reparametrization import remove_weight_norm as remove_weight_norm
from naught.nn.reparametrization import spectral_norm as spectral_norm
from naught.nn.reparametrization import weight_norm as weight_norm


def _as_list(parameters: Iterable[Tensor], caller: str) -> list[Tensor]:
    if isinstance(parameters, Tensor):
        raise TypeError(f"{caller}: parameters must be an iterable of tensors, not one tensor")
    listed = list(parameters)
    for parameter in listed:
        if not isinstance(parameter, Tensor):
            raise TypeError(f"{caller}: parameters holds a {type(parameter).__name__}")
    return listed


def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """A copy of the parameters' elements, one after another, as a new leaf that takes gradients."""
    pieces = [each.detach().flatten() for each in _as_list(parameters, "parameters_to_vector")]
    vector = _ops.concat(pieces or [_ops.empty([0])], name=name)
    vector.stop_gradient = False
    return vector


@no_grad()
def vector_to_parameters(
    vec: Tensor, parameters: Iterable[Tensor], name: str | None = None
) -> None:
    """Copies consecutive pieces of `vec` into the parameters. Any rest of `vec` is left over."""
    if name is not None:
        raise ValueError("vector_to_parameters: there is no result for name to name")
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters: vec must be a Tensor, not {type(vec).__name__}")
    targets = _as_list(parameters, "vector_to_parameters")
    starts = [0, *accumulate(target.size for target in targets)]
    if vec.ndim != 1 or vec.size < starts[-1]:
        raise ValueError(
            f"vector_to_parameters: vec must be 1-D with at least {starts[-1]} elements, "
            f"but has shape {vec.shape}"
        )
    # Every piece is made before any is written, so that a failure changes nothing.
    pieces = [
        vec[start : start + target.size].reshape(target.shape).to(target, copy=True)
        for start, target in zip(starts, targets, strict=False)
    ]
    for target, piece in zip(targets, pieces, strict=True):
        target.copy_(piece)
