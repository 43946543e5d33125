"""Every class of naught.nn."""

# Each module lists its own layers.
# ruff: noqa: F403, F405
from naught.nn.activation import *
from naught.nn.adaptive_softmax import *
from naught.nn.attention import *
from naught.nn.clip import ClipGradByGlobalNorm as ClipGradByGlobalNorm
from naught.nn.clip import ClipGradByNorm as ClipGradByNorm
from naught.nn.clip import ClipGradByValue as ClipGradByValue
from naught.nn.container import *
from naught.nn.conv import *
from naught.nn.distance import *
from naught.nn.dropout import *
from naught.nn.embedding import *
from naught.nn.layer import Layer as Layer
from naught.nn.linear import *
from naught.nn.loss import *
from naught.nn.norm import *
from naught.nn.padding import *
from naught.nn.parameter import Parameter as Parameter
from naught.nn.pooling import *
from naught.nn.reparametrization import SpectralNorm as SpectralNorm
from naught.nn.rnn import *
from naught.nn.rnn_cells import *
from naught.nn.shaping import *
from naught.nn.sync_batch_norm import SyncBatchNorm as SyncBatchNorm
from naught.nn.transformer import *

# PyTorch's names, which Paddle also has. A layer such as Conv2D is Conv2d too.
Module, ModuleDict, ModuleList = Layer, LayerDict, LayerList
SiLU, HuberLoss = Silu, SmoothL1Loss
MaxUnpool1d, MaxUnpool2d, MaxUnpool3d = MaxUnPool1D, MaxUnPool2D, MaxUnPool3D
globals().update(
    {
        f"{name[:-1]}d": layer
        for name, layer in globals().items()
        if name[1:].endswith(("Pad1D", "Pad2D", "Pad3D"))
        or (name.startswith(("Adaptive", "Conv", "LPPool", "Upsampling")) and name.endswith("D"))
    }
)
