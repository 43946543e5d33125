"""A small, fast tensor library with Paddle's API, where an empty tensor is an ordinary tensor."""

from math import e, inf, nan, pi
from typing import TYPE_CHECKING

from naught import (
    _C,
    amp,
    autograd,
    cpu,
    device,
    distributed,
    fft,
    geometric,
    incubate,
    io,
    jit,
    linalg,
    metric,
    nn,
    optimizer,
    regularizer,
    serialization,
    signal,
    static,
    utils,
    vision,
)
from naught import _tensor_methods as _tensor_methods
from naught._C import (
    Place,
    SelectedRows,
    Tensor,
    dtype,
    get_num_threads,
    is_grad_enabled,
    set_num_threads,
    to_tensor,
)
from naught._C import __version__ as __version__
from naught._checkpoints import load, save
from naught._dtypes import (
    finfo,
    get_default_dtype,
    iinfo,
    is_complex,
    is_floating_point,
    is_integer,
    set_default_dtype,
)
from naught._ordering import histogramdd, median, topk
from naught._random import (
    get_cuda_rng_state,
    get_rng_state,
    seed,
    set_cuda_rng_state,
    set_rng_state,
)
from naught._summary import summary
from naught._tensordot import tensordot
from naught._wrappers import (
    assign,
    atleast_1d,
    atleast_2d,
    atleast_3d,
    broadcast_shape,
    is_tensor,
    nonzero,
    tolist,
    where,
    where_,
)
from naught.autograd import enable_grad, grad, no_grad, set_grad_enabled
from naught.device import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    OpenCLPlace,
    XPUPlace,
    get_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_device,
)
from naught.distributed.parallel import DataParallel
from naught.framework import (
    disable_static,
    enable_static,
    get_flags,
    in_dynamic_mode,
    set_flags,
    set_printoptions,
)
from naught.nn.parameter import ParamAttr, create_parameter
from naught.utils.dlpack import from_dlpack, from_numpy

newaxis = None

bool = dtype.bool
uint8 = dtype.uint8
int8 = dtype.int8
int16 = dtype.int16
int32 = dtype.int32
int64 = dtype.int64
float16 = dtype.float16
bfloat16 = dtype.bfloat16
float32 = dtype.float32
float64 = dtype.float64
complex64 = dtype.complex64
complex128 = dtype.complex128

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "DataParallel",
    "OpenCLPlace",
    "ParamAttr",
    "Place",
    "SelectedRows",
    "Tensor",
    "XPUPlace",
    "amp",
    "assign",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "autograd",
    "bfloat16",
    "bool",
    "broadcast_shape",
    "complex64",
    "complex128",
    "cpu",
    "create_parameter",
    "device",
    "disable_static",
    "distributed",
    "dtype",
    "e",
    "enable_grad",
    "enable_static",
    "fft",
    "finfo",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "from_numpy",
    "geometric",
    "get_cuda_rng_state",
    "get_default_dtype",
    "get_device",
    "get_flags",
    "get_num_threads",
    "get_rng_state",
    "grad",
    "histogramdd",
    "iinfo",
    "in_dynamic_mode",
    "incubate",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "io",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "is_complex",
    "is_floating_point",
    "is_grad_enabled",
    "is_integer",
    "is_tensor",
    "jit",
    "linalg",
    "load",
    "median",
    "metric",
    "nan",
    "newaxis",
    "nn",
    "no_grad",
    "nonzero",
    "optimizer",
    "pi",
    "regularizer",
    "save",
    "seed",
    "serialization",
    "set_cuda_rng_state",
    "set_default_dtype",
    "set_device",
    "set_flags",
    "set_grad_enabled",
    "set_num_threads",
    "set_printoptions",
    "set_rng_state",
    "signal",
    "static",
    "summary",
    "tensordot",
    "to_tensor",
    "tolist",
    "topk",
    "uint8",
    "utils",
    "vision",
    "where",
    "where_",
]

# Every operator is exported as it is, unless a wrapper above has taken its name.
_operators = {name: each for name, each in _C.namespaces[""].items() if name not in __all__}
globals().update(_operators)
__all__ += _operators

if TYPE_CHECKING:

    def __getattr__(name: str) -> _C.Operator: ...
