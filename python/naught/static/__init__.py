"""Programs that are built first, and run later by an Executor."""

from importlib import import_module
from typing import Any

from naught.static.input_spec import InputSpec

# Most programs use none of these, so each is imported when it is first asked for.
_MODULES = {
    "backward": ["append_backward", "gradients"],
    "executor": ["Executor", "cpu_places", "cuda_places"],
    "io": ["load", "load_inference_model", "save", "save_inference_model"],
    "program": [
        *("Program", "Variable", "data", "program_guard"),
        *("default_main_program", "default_startup_program"),
    ],
}
__all__ = ["InputSpec", "nn"]
__all__ += [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name == "nn":
        return import_module(f"{__name__}.nn")
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
