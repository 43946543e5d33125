import numpy as np

from ..harness import specials
from ..harness.domains import ANY, Domain, between
from ..harness.dtypes import COMPLEX, INEXACT, complex_of, real_part, same
from ..harness.row import Row, Unlike
from .fft import largest


def taper_of(n_fft, win_length, window):
    size = win_length or n_fft
    before = (n_fft - size) // 2
    return np.pad(np.ones(size) if window is None else window, (before, n_fft - size - before))


def stft(x, n_fft, hop_length=None, win_length=None, window=None, center=True, pad_mode="reflect",
         normalized=False, onesided=None):  # fmt: skip
    samples, margin = x.shape[-1], n_fft // 2 * center
    if (margin >= samples and center and pad_mode == "reflect") or 0 < samples < n_fft - 2 * margin:
        raise ValueError
    x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(margin, margin)], pad_mode)
    starts = np.arange(0, x.shape[-1] - n_fft + 1, hop_length or n_fft // 4)
    frames = x[..., starts[:, None] + np.arange(n_fft)] * taper_of(n_fft, win_length, window)
    halved = np.isrealobj(frames) if onesided is None else onesided
    transform = np.fft.rfft if halved else np.fft.fft
    return transform(frames, norm="ortho" if normalized else None).mT


def istft(x, n_fft, hop_length=None, win_length=None, window=None, center=True, normalized=False,
          onesided=True, length=None, return_complex=False):  # fmt: skip
    hop, count = hop_length or n_fft // 4, x.shape[-1]
    taper = taper_of(n_fft, win_length, window)
    transform = np.fft.ifft if return_complex else np.fft.irfft
    frames = transform(x.mT, n_fft, norm="ortho" if normalized else None) * taper
    total = count and (count - 1) * hop + n_fft
    sums, cover = np.zeros((*x.shape[:-2], total), frames.dtype), np.zeros(total, taper.dtype)
    for k in range(n_fft):
        sums[..., k::hop][..., :count] += frames[..., k]
        cover[k::hop][:count] += taper[k] ** 2
    start = n_fft // 2 * center
    kept = slice(start, max(total - start, 0) if length is None else start + length)
    signal = sums[..., kept] / cover[kept]
    missing = 0 if length is None else length - signal.shape[-1]
    return np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(0, missing)])


def row(name, pattern, reference, dtypes, domains, variants, result, **options):
    return Row(name, pattern, reference, dtypes, domains, variants, result=result, ulps=16,
               magnitude=largest(reference), specials=specials.none, signed_zeros=False,
               **options)  # fmt: skip


WINDOW = between(2, 3)
REAL_WINDOW = Domain(lambda rng, shape, *_: rng.integers(4, 12, shape) / 8, "float32")
TOO_SHORT = Unlike("Paddle gives fewer samples than `length`",
                   when=lambda case: case.keywords.get("length") == 30)  # fmt: skip

ROWS = [
    row("stft", "a 4*b | 5*a", stft, INEXACT, ANY,
        [{"n_fft": 8}, {"n_fft": 5, "hop_length": 3, "pad_mode": "constant", "onesided": False},
         {"n_fft": 6, "hop_length": 7, "win_length": 3, "center": False, "normalized": True}],
        complex_of, raises=ValueError),
    row("stft", "a 4*b, window=5", stft, INEXACT, (ANY, WINDOW), [{"n_fft": 8, "win_length": 5}],
        complex_of, raises=ValueError),
    row("istft", "a 5 b | 5 a", istft, COMPLEX, ANY,
        [{"n_fft": 8}, {"n_fft": 9, "hop_length": 3, "normalized": True},
         {"n_fft": 8, "center": False, "length": 10}, {"n_fft": 8, "length": 30},
         {"n_fft": 5, "onesided": False}],
        real_part, paddle=[TOO_SHORT]),
    row("istft", "a 5 b, window=6", istft, COMPLEX, (ANY, REAL_WINDOW),
        [{"n_fft": 8, "win_length": 6}], real_part),
    row("istft", "a 4 b, window=4", istft, COMPLEX, (ANY, WINDOW),
        [{"n_fft": 4, "hop_length": 2, "onesided": False, "return_complex": True}], same),
]  # fmt: skip
