"""Functions and layers as graphs: traced once for every size, fused, saved and loaded."""

from naught.jit.export import TranslatedLayer, load, save
from naught.jit.static_function import StaticFunction, enable_to_static, not_to_static, to_static

__all__ = [
    "StaticFunction",
    "TranslatedLayer",
    "enable_to_static",
    "load",
    "not_to_static",
    "save",
    "to_static",
]
