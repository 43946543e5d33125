"""What each case should give, from NumPy, so that all libraries are known to do the same job."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import special
from scipy.spatial import distance

from cases import LEARNING_RATE, Case
from libraries.numpy_scipy import NumPy

Description = dict[str, Any]
INDICES = {"int32", "int64"}


def expand(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    result = np.zeros(mask.shape, values.dtype)
    result[mask] = values
    return result


def pdist_gradient(x: np.ndarray, pair_weights: np.ndarray) -> np.ndarray:
    weights = distance.squareform(pair_weights)[: len(x), : len(x)]
    return weights.sum(1, keepdims=True) * x - weights @ x


def classifier_gradients(*arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    x, y, w1, b1, w2, b2 = arrays
    hidden = np.maximum(x @ w1 + b1, 0)
    at_logits = (special.softmax(hidden @ w2 + b2, -1) * y.sum(-1, keepdims=True) - y) / y.size
    at_hidden = at_logits @ w2.T * (hidden > 0)
    return x.T @ at_hidden, at_hidden.sum(0), hidden.T @ at_logits, at_logits.sum(0)


HELPERS = {helper.__name__: helper for helper in (expand, pdist_gradient, classifier_gradients)}


def expected_results(case: Case, folder: Path) -> list[Description]:
    numpy = NumPy("cpu", folder)
    job = numpy.prepare(case, numpy.spellings(case)[0])
    for name in case.leaves:
        scope = job.scope | HELPERS | {"out": job.results[0], "g": numpy.seed(job.results[0])}
        gradient = eval(case.operator.gradients[name], scope)
        job.results.append(
            scope[name] - LEARNING_RATE * gradient if case.mode == "step" else gradient
        )
    described = [numpy.describe(result) for result in job.results]
    numpy.tensor.cache_clear()
    return [result | {"dtype": "bfloat16"} for result in described] if case.bfloat16 else described


def difference(case: Case, results: list[Description], expected: list[Description]) -> str | None:
    """Says how the results differ, if they do. Accuracy is left to the tests."""
    if len(results) != len(expected):
        return f"there are {len(results)} results, not {len(expected)}"
    for index, (result, wanted) in enumerate(zip(results, expected, strict=True)):
        subject = f"gradient {index}" if index and case.leaves else f"result {index}"
        for key in ("shape", "dtype"):
            # JAX's indices are narrower.
            if result[key] != wanted[key] and {str(result[key]), str(wanted[key])} != INDICES:
                return f"{subject} has {key} {result[key]}, not {wanted[key]}"
        got, want = np.array(result["sample"], float), np.array(wanted["sample"], float)
        tolerance = 3e-2 if wanted["dtype"] == "bfloat16" else 1e-3
        scale = np.abs(np.nan_to_num(want)).max(initial=0)
        close = np.isclose(got, want, rtol=0, atol=tolerance * scale, equal_nan=True)
        if case.operator.determined and not close.all():
            return (
                f"{subject} has {got[~close][0]:.6g} where the reference has {want[~close][0]:.6g}"
            )
    return None
