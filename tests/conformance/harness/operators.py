"""The operator that a row names, and the places where a user finds it."""

from functools import reduce

from naught import _C

# The optimizers' operators work on gradients and state, and are tested in tests/python.
OPERATORS = {each.key: each for each in _C.operators if "stateful" not in each.forms}
# A key wins over another operator's Python name.
_BY_NAME = {operator.__name__: operator for operator in _C.operators} | OPERATORS

# The module that holds each form.
MODULES = {
    "function": "",
    "functional": "nn.functional",
    "linalg": "linalg",
    "fft": "fft",
    "signal": "signal",
    "geometric": "geometric",
    "vision": "vision.ops",
    "incubate": "incubate",
    "fused": "incubate.nn.functional",
    "method": "Tensor",
}


def operator_of(row):
    return _BY_NAME[row.name]


def in_place_operator_of(row):
    """The row's own operator if it exists only in place, or else its in-place form, or None."""
    return OPERATORS.get(operator_of(row).key.removesuffix("_") + "_")


def public_forms(operator, library):
    """Each form in the operator's record, and what `library` has there, or None."""
    for form in (form for form in MODULES if form in operator.forms):
        path = filter(None, [*MODULES[form].split("."), operator.__name__])
        yield form, reduce(lambda parent, name: getattr(parent, name, None), path, library)


def counterpart(row, library):
    """What another library has where we have the row's operator, or None."""
    return next((found for _, found in public_forms(operator_of(row), library) if found), None)
