"""Parameters, and the attributes that say how to make and train one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from naught import _C, _ops
from naught._C import Tensor
from naught._dtypes import DTypeLike
from naught.device.places import PlaceLike
from naught.nn.initializer import Constant, Initializer, XavierUniform, _global_initializers
from naught.regularizer import WeightDecayRegularizer
from naught.utils import unique_name


class Parameter(Tensor):
    """A tensor that a Layer registers when it is assigned to an attribute.

    It shares the memory of `data`.
    """

    persistable = True
    need_clip = True
    regularizer: WeightDecayRegularizer | None = None
    do_model_average = True

    def __init__(
        self, data: Tensor | None = None, requires_grad: bool = True, *, name: str | None = None
    ) -> None:
        super().__init__(_ops.empty([0]) if data is None else data)
        self.stop_gradient = not requires_grad
        self.name = unique_name.generate("_eager_param_base") if name is None else name
        self.optimize_attr = {"learning_rate": 1.0}

    @property
    def trainable(self) -> bool:
        """Whether the parameter takes gradients."""
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        if not isinstance(trainable, bool):
            raise ValueError(f"Parameter: trainable must be a bool, not {trainable!r}")
        self.stop_gradient = not trainable

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class ParamAttr:
    """How to make a parameter. `learning_rate` multiplies the optimizer's.

    `regularizer`, `do_model_average` and `need_clip` become attributes of the parameter.
    """

    def __init__(
        self,
        name: str | None = None,
        initializer: Initializer | None = None,
        learning_rate: float = 1.0,
        regularizer: WeightDecayRegularizer | None = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
    ) -> None:
        if name == "":
            raise ValueError("ParamAttr: name cannot be empty")
        self.name = name
        self.initializer = initializer
        self.learning_rate = learning_rate
        self.regularizer = regularizer
        self.trainable = trainable
        self.do_model_average = do_model_average
        self.need_clip = need_clip
        for argument, (types, expected) in _ATTR_TYPES.items():
            if not isinstance(value := getattr(self, argument), types):
                raise TypeError(f"ParamAttr: {argument} must be {expected}, not {value!r}")


_ATTR_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "name": ((str, type(None)), "a string"),
    "initializer": ((Initializer, type(None)), "an Initializer"),
    "learning_rate": ((int, float), "a number"),
    "regularizer": ((WeightDecayRegularizer, type(None)), "an L1Decay or an L2Decay"),
    "trainable": ((bool,), "a bool"),
    "do_model_average": ((bool,), "a bool"),
    "need_clip": ((bool,), "a bool"),
}

# A ParamAttr, or only its name or its initializer. False asks for no parameter.
ParamAttrLike: TypeAlias = ParamAttr | Initializer | str | bool | None


def _as_attr(attr: ParamAttrLike) -> ParamAttr:
    match attr:
        case ParamAttr():
            return attr
        case Initializer():
            return ParamAttr(initializer=attr)
        case None | True | "":
            return ParamAttr()
        case str():
            return ParamAttr(name=attr)
    raise TypeError(
        f"create_parameter: attr must be a ParamAttr, a name or an Initializer, not {attr!r}"
    )


def make_parameter(
    owner: str,
    shape: Sequence[int],
    dtype: DTypeLike,
    attr: ParamAttrLike,
    is_bias: bool,
    default_initializer: Initializer | None,
    device: PlaceLike | None = None,
) -> Parameter:
    """An initialized parameter, named after `owner` unless `attr` names it."""
    attr = _as_attr(attr)
    dtype = _C.get_default_dtype() if dtype is None else _C.as_dtype(dtype)
    initializer = attr.initializer or _global_initializers[bool(is_bias)] or default_initializer
    if initializer is None:
        if "float" not in dtype.name:
            raise TypeError(f"create_parameter: a {dtype.name} parameter needs an initializer")
        initializer = Constant() if is_bias else XavierUniform()
    name = attr.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}")

    def make() -> Parameter:
        parameter = Parameter(_ops.empty(shape, dtype, device=device), attr.trainable, name=name)
        parameter.optimize_attr["learning_rate"] = attr.learning_rate
        parameter.do_model_average = attr.do_model_average
        parameter.regularizer = attr.regularizer
        parameter.need_clip = attr.need_clip
        return parameter

    return _initialized(make, initializer)


@partial(_C.traceable, "make_parameter")
def _initialized(make: Callable[[], Parameter], initializer: Initializer) -> Parameter:
    parameter = make()
    initializer(parameter)
    return parameter


def create_parameter(
    shape: Sequence[int],
    dtype: DTypeLike,
    name: str | None = None,
    attr: ParamAttrLike = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Parameter:
    """A parameter outside any layer: Xavier-uniform by default, or zeros for a bias."""
    owner = name or unique_name.generate("create_parameter")
    attr = name if attr is None else attr
    return make_parameter(owner, shape, dtype, attr, is_bias, default_initializer)
