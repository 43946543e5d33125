"""What the layers that wrap one operator share."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, TypeAlias, TypeVar, cast

from naught._C import Tensor
from naught.nn.layer import Layer

# One size for every spatial axis, or one for each.
Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = Sizes | Sequence[Sequence[int]] | str

# By the number of spatial axes. A `data_format` of None stands for these.
CHANNELS_FIRST = {1: "NCL", 2: "NCHW", 3: "NCDHW"}

_Function = TypeVar("_Function", bound=Callable[..., Any])


def also_named(**aliases: str) -> Callable[[_Function], _Function]:
    """Lets a function take PyTorch's names for its parameters, as Paddle's does."""

    def decorate(function: _Function) -> _Function:
        @wraps(function)
        def renaming(*args: Any, **kwargs: Any) -> Any:
            for alias in aliases.keys() & kwargs.keys():
                if aliases[alias] in kwargs:
                    raise TypeError(f"{alias} is another name for {aliases[alias]}; give only one")
                kwargs[aliases[alias]] = kwargs.pop(alias)
            return function(*args, **kwargs)

        return cast(_Function, renaming)

    return decorate


def describe(**settings: Any) -> str:
    """The settings that are neither None nor tensors, for `extra_repr`."""
    shown = (each for each in settings.items() if not isinstance(each[1], Tensor | None))
    return ", ".join(f"{name}={value}" for name, value in shown)


class OperatorLayer(Layer):
    """Calls `operator` on its inputs, followed by `settings` in the order given.

    Each setting is an attribute, which may be changed later. `name` names each result.
    """

    _settings: tuple[str, ...] = ()

    def __init__(self, operator: Callable[..., Any], name: str | None, **settings: Any) -> None:
        super().__init__()
        self.name = name
        self._operator = operator if name is None else partial(operator, name=name)
        for setting, value in settings.items():
            setattr(self, setting, value)
        self._settings = tuple(settings)
        self._arguments = tuple(settings.values())

    def __setattr__(self, name: str, value: Any) -> None:
        changes = name in self._settings and value is not getattr(self, name)
        super().__setattr__(name, value)
        if changes:
            self._arguments = tuple(getattr(self, each) for each in self._settings)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_operator" not in state:
            # A pickle of version 1 holds only the constructor's arguments.
            import inspect  # Slow to import.

            ours = next(c for c in type(self).__mro__ if c.__module__.startswith("naught."))
            given = state | state.pop("_options", {})
            names = inspect.signature(ours).parameters.keys() & given.keys()
            vars(ours)["__init__"](self, **{name: given[name] for name in names})
        vars(self).update(state)

    def forward(self, x: Tensor) -> Any:
        return self._operator(x, *self._arguments)

    def extra_repr(self) -> str:
        shown = {each: getattr(self, each) for each in self._settings if each != "training"}
        return describe(**shown, name=self.name)
