"""NumPy, with SciPy for what it lacks."""

from pathlib import Path

import numpy as np
import scipy
from scipy import special
from scipy.spatial import distance

from cases import Case
from inputs import Input
from libraries.base import Job, Library, listed


def to_complex(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
    result = np.empty(real.shape, np.complex64)
    result.real = real
    result.imag = imag
    return result


class NumPy(Library):
    column = "numpy"
    version = f"{np.__version__} with SciPy {scipy.__version__}"

    def __init__(self, device: str, folder: Path) -> None:
        super().__init__(device, folder)
        self.names = {"np": np, "special": special, "distance": distance, "to_complex": to_complex}
        self.names["scipy"] = scipy
        # The mean of nothing would otherwise spend its time on a warning.
        np.seterr(all="ignore")

    def load(self, source: Input) -> np.ndarray:
        return source.load(self.folder)

    def prepare(self, case: Case, expression: str) -> Job:
        scope = self.scope(case)
        return Job(expression, scope, listed(eval(expression, scope)))
