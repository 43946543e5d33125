import numpy as np

from ..harness import specials
from ..harness.domains import SIZE
from ..harness.dtypes import ALL, FLOATING, REAL, complex_of, inexact, real_part
from ..harness.row import Row, Unlike, each, factory


def spectral(dtype):
    return complex_of(inexact(dtype))


def real_spectral(dtype):
    return real_part(spectral(dtype))


def along(name):
    """NumPy's transform, which refuses a length of 0 and leaves an empty x's padding unset."""
    from_half, to_half = name in ("irfft", "hfft"), name in ("rfft", "ihfft")

    def reference(x, n=None, axis=-1, norm="backward"):
        if n is None:
            n = max(2 * x.shape[axis] - 2, 0) if from_half else x.shape[axis]
        if n and x.size:
            return getattr(np.fft, name)(x, n, axis, norm)
        shape = list(x.shape)
        shape[axis] = n // 2 + 1 if to_half else n
        return np.zeros(shape, float if from_half else complex)

    return reference


def over(name, default_axes=None):
    others = along("ifft" if name.startswith("i") else "fft")

    def reference(x, s=None, axes=default_axes, norm="backward"):
        axes = axes or range(-len(s or x.shape), 0)
        *rest, last = zip(s or [None] * len(axes), axes, strict=True)
        steps = [(others, *step) for step in rest]
        steps.insert(0 if name in ("rfft", "ihfft") else len(steps), (along(name), *last))
        for transform, n, axis in steps:
            x = transform(x, n, axis, norm)
        return x

    return reference


def largest(reference):
    """Every bin is formed from every sample, so errors count in the largest."""
    return lambda *operands, **keywords: np.abs(reference(*operands, **keywords)).max(initial=1)


def transforms(name, dtypes, result):
    def row(suffix, pattern, reference, variants):
        return Row(name + suffix, pattern, reference, dtypes, variants=variants, result=result,
                   ulps=16, magnitude=largest(reference), specials=specials.none,
                   signed_zeros=False)  # fmt: skip

    return [
        row("", "a b", along(name),
            [{}, {"n": 7, "norm": "ortho"}, {"axis": 0}, {"n": 2, "axis": -2, "norm": "forward"}]),
        row("2", "a b c", over(name, (-2, -1)),
            [{}, {"s": (2, 5), "axes": (2, 0), "norm": "ortho"}]),
        row("n", "a b c", over(name),
            [{}, {"s": (3, 4), "norm": "forward"}, {"axes": (1, 0)}]),
    ]  # fmt: skip


def fftfreq(n, d=1.0):
    return np.fft.fftfreq(n, d) if n else np.zeros(0)


def rfftfreq(n, d=1.0):
    return np.fft.rfftfreq(n, d) if n else np.zeros(1)


INT_AXIS = Unlike("Paddle fails on an int", when=lambda case: case.keywords == {"axes": 0})


def shift(name):
    return Row(name, "a b c", getattr(np.fft, name), variants=each(axes=(0, (-1, 1))), ulps=0,
               specials=specials.nonfinite, paddle=[INT_AXIS])  # fmt: skip


ROWS = [
    *transforms("fft", ALL, spectral),
    *transforms("ifft", ALL, spectral),
    *transforms("rfft", REAL, spectral),
    *transforms("ihfft", REAL, spectral),
    *transforms("irfft", ALL, real_spectral),
    *transforms("hfft", ALL, real_spectral),
    factory("fftfreq", "a", fftfreq, FLOATING, SIZE, each(d=[0.3]), ulps=2),
    factory("rfftfreq", "a", rfftfreq, FLOATING, SIZE, each(d=[0.3]), ulps=2),
    shift("fftshift"),
    shift("ifftshift"),
]
