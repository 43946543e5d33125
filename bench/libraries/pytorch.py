"""PyTorch, eager and compiled."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cases import LEARNING_RATE, Case
from inputs import Input
from libraries.base import EagerLibrary, Job, as_function


class Eager(EagerLibrary):
    column = "torch"
    version = torch.__version__

    def __init__(self, device: str, folder: Path) -> None:
        super().__init__(device, folder)
        self.names = {"torch": torch, "F": torch.nn.functional}
        self.place = torch.device("cuda" if device == "gpu" else "cpu")
        if device == "gpu":
            self.version += f" on {torch.cuda.get_device_name()}"

    def load(self, source: Input) -> torch.Tensor:
        values = torch.from_numpy(source.load(self.folder))
        return values.to(self.place, getattr(torch, source.dtype), copy=True)

    def leaf(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.clone().requires_grad_()

    def optimizer(self, leaves: list[torch.Tensor]) -> Any:
        return torch.optim.SGD(leaves, LEARNING_RATE, fused=True)

    def synchronize(self) -> None:
        if self.device == "gpu":
            torch.cuda.synchronize()

    def every(self, stride: int, tensor: torch.Tensor) -> np.ndarray:
        return tensor.flatten()[::stride].resolve_conj().cpu().to(torch.complex128).numpy()

    def prepare_copy(self, traffic: int) -> Job:
        """A copy that reads and writes `traffic` bytes in all."""
        source = torch.ones(traffic // 8, device=self.place)
        return Job("target.copy_(source)", {"source": source, "target": source.clone()}, [])


class Compiled(Eager):
    def __init__(self, device: str, folder: Path) -> None:
        super().__init__(device, folder)
        # The first use of torch.compile imports the compiler, which takes seconds.
        torch.compile(abs)
        if device == "cpu":
            # Where PyTorch links SLEEF dynamically, as conda-forge's does, the compiler's trial
            # kernel fails to load and it silently emits scalar code, many times slower.
            ctypes.CDLL("libtorch_cpu.so", ctypes.RTLD_GLOBAL)
            torch._inductor.config.cpp.vec_isa_ok = True
            self.version += f" for {torch._inductor.cpu_vec_isa.pick_vec_isa()}"

    def spellings(self, case: Case) -> tuple[str, ...]:
        return super().spellings(case)[:1]

    def prepare(self, case: Case, expression: str) -> Job:
        # Guards left by earlier cases would slow this one.
        torch.compiler.reset()
        function = as_function(expression, list(case.inputs), self.vocabulary(case))
        self.names["compiled"] = torch.compile(function, dynamic=False, fullgraph=True)
        return super().prepare(case, f"compiled({', '.join(case.inputs)})")
