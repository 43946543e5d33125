"""Layers, and the functions and parameters that they are made of."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from naught.nn import functional as functional
from naught.nn import initializer as initializer
from naught.nn import loss as loss
from naught.nn import utils as utils
from naught.nn.layer import Layer as Layer


def _public_names() -> list[str]:
    """Imports the layers. Many programs use none, so that waits until one is asked for."""
    found = vars(import_module("naught.nn._layers"))
    layers = {name: each for name, each in found.items() if name[0].isupper()}
    globals().update(layers)
    return [*layers, "functional", "initializer", "loss", "utils"]


def __dir__() -> list[str]:
    return list({*_public_names(), *globals()})


if TYPE_CHECKING:
    from naught.nn._layers import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return _public_names()
        if name[:1].isupper() and name in _public_names():
            return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
