"""Functions that run before and after a layer's forward."""

from collections.abc import Callable
from typing import Any


class Hook:
    """A registered function, and the handle that removes it."""

    def __init__(
        self, hooks: list["Hook"], function: Callable[..., Any], prepend: bool, with_kwargs: bool
    ) -> None:
        if not callable(function):
            raise TypeError(f"a hook must be callable, not {type(function).__name__}")
        self.function = function
        self.with_kwargs = with_kwargs
        self._hooks = hooks
        hooks.insert(0 if prepend else len(hooks), self)

    def remove(self) -> None:
        """Stops the function from running. Doing so again does nothing."""
        if self in self._hooks:
            self._hooks.remove(self)


def call_with_hooks(layer: Any, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # A hook may remove itself, so each loop is over a copy.
    for hook in list(layer._pre_hooks):
        if hook.with_kwargs:
            if (replaced := hook.function(layer, inputs, kwargs)) is not None:
                inputs, kwargs = replaced
        elif (replaced := hook.function(layer, inputs)) is not None:
            inputs = replaced if isinstance(replaced, tuple) else (replaced,)
    outputs = layer.forward(*inputs, **kwargs)
    for hook in list(layer._post_hooks):
        arguments = (inputs, kwargs) if hook.with_kwargs else (inputs,)
        if (replaced := hook.function(layer, *arguments, outputs)) is not None:
            outputs = replaced
    return outputs
