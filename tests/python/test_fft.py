"""The routes that a transform takes by its length and batch, and the edges of stft."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import check, check_zero_gradient, leaf, raises

import naught
from naught import fft, signal

# Powers of two, mixed radices, large factors, primes and twice primes, short and long.
LENGTHS = [1, 2, 3, 16, 23, 29, 58, 224, 255, 512, 667, 1009, 2018, 4096, 4374, 10_007, 44_100]


def assert_transformed(actual, expected):
    tolerance = 16 * np.finfo(actual.numpy().dtype).eps * np.abs(expected).max()
    assert_allclose(actual.numpy(), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", LENGTHS)
def test_every_route(length, dtype):
    rng = np.random.default_rng(length)
    for shape in [(1, length, 1), (17, length, 1), (2, length, 3), (1, length, 18)]:
        real = rng.normal(size=shape).astype(dtype)
        both = real + 1j * real[:, ::-1]
        for name, x in [("fft", both), ("ihfft", real), ("irfft", both)]:
            expected = getattr(np.fft, name)(x + np.float64(0), length, 1)
            assert_transformed(getattr(fft, name)(naught.to_tensor(x), length, 1), expected)


def test_a_long_prime_length():
    x = np.random.default_rng(0).normal(size=1_000_003)
    assert_transformed(fft.rfft(naught.to_tensor(x)), np.fft.rfft(x))


def test_nan_stays_in_its_own_signal():
    x = np.ones((4, 6))
    x[1, 2] = np.nan
    assert np.isnan(fft.rfft(naught.to_tensor(x)).numpy()).any(1).tolist() == [0, 1, 0, 0]


def test_threads_with_more_lengths_than_are_cached():
    x = np.random.default_rng(0).normal(size=(500, 140))
    tensor, errors = naught.to_tensor(x), []

    def work():
        for n in range(100, 140):
            errors.append(np.abs(fft.fft(tensor, n).numpy() - np.fft.fft(x, n)).max())

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(errors) == 120
    assert max(errors) < 1e-12


def test_an_empty_batch():
    x = leaf(np.zeros((0, 8)), "float32")
    spectrum = fft.fft(x)
    check(spectrum, np.zeros((0, 8)), "complex64")
    spectrum.sum().backward()
    check_zero_gradient(x)
    assert signal.stft(x, 4).shape == [0, 3, 9]
    assert signal.istft(signal.stft(x, 4), 4).shape == [0, 8]


def test_an_empty_signal():
    x = naught.zeros([2, 0])
    assert fft.fft(x).shape == [2, 0]
    check(fft.fft(x, 3), np.zeros((2, 3)))
    check(fft.rfft(x), np.zeros((2, 1)))
    assert fft.irfft(fft.rfft(x)).shape == [2, 0]


@pytest.mark.parametrize("n_fft", [16, 15])
def test_istft_undoes_stft(n_fft):
    x = np.random.default_rng(0).normal(size=(2, 3, 101))
    window = naught.to_tensor(np.hanning(n_fft))
    spectra = signal.stft(naught.to_tensor(x), n_fft, window=window)
    check(signal.istft(spectra, n_fft, window=window, length=101), x, atol=1e-12)


def test_pytorchs_keywords_and_no_axes():
    x = naught.ones([2, 2, 2])
    check(fft.fftn(input=x, dim=[0]), np.fft.fft(x.numpy(), axis=0))
    check(fft.fft2(x, axes=None), np.fft.fftn(x.numpy()))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fft.fft(x, norm="none"), "fft: norm must be"),
        (lambda x: fft.fft(x, -1), "fft: .* must not be negative"),
        (lambda x: fft.fft(x[0, 0]), "fft: a 0-D tensor has no axis"),
        (lambda x: fft.rfft2(x, axes=[0]), "rfft2: axes must name two"),
        (lambda x: fft.fftn(x, [2], [0, 1]), "fftn: s must have a size for each"),
        (lambda x: fft.fftfreq(4, 0), "fftfreq: d must not be 0"),
        (lambda x: signal.stft(x, 16, center=False), "stft: a frame .* does not fit"),
        (lambda x: signal.stft(x, 4, window=x[0]), r"stft: window must have shape \[4\]"),
        (lambda x: signal.stft(x + 1j, 4, onesided=True), "stft: onesided must be false"),
        (lambda x: signal.istft(x + 1j, 8), r"istft: x must have shape \[..., 5, frames\]"),
        (lambda x: signal.istft(x + 1j, 4, window=x[0, :4] * 0), "istft: .* leave a sample out"),
    ],
)
def test_bad_arguments(call, message):
    with raises(ValueError, message):
        call(naught.ones([3, 8]))
