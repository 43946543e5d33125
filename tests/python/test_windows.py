"""Convolution, pooling and resizing: what the conformance table cannot state."""

import numpy as np
import pytest
from support import FLOATS, check, check_zero_gradient, leaf, raises, read, run_python, thread_count

import naught
import naught.nn.functional as F


def empty(*shape, dtype="float32"):
    return leaf(np.zeros(shape), dtype)


def noise(*shape, dtype="float32"):
    return leaf(np.random.default_rng(shape).normal(size=shape).astype("float32"), dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_empty_batch_gives_the_filters_zero_gradients(dtype):
    weight, bias = noise(4, 2, 3, dtype=dtype), noise(4, dtype=dtype)
    out = F.conv1d(empty(0, 2, 8, dtype=dtype), weight, bias)
    assert out.shape == [0, 4, 6]
    out.sum().backward()
    check_zero_gradient(weight, bias)


def test_a_convolution_of_no_channels_is_its_bias():
    out = F.conv2d(empty(2, 0, 5, 5), empty(4, 0, 3, 3), leaf([1, 2, 3, 4], "float32"))
    check(out, np.broadcast_to(np.arange(1, 5).reshape(4, 1, 1), (2, 4, 3, 3)))


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (lambda x: F.max_pool2d(x, 2), [2, 0, 3, 3]),
        (lambda x: F.avg_pool2d(x, 3, 1), [2, 0, 4, 4]),
        (lambda x: F.adaptive_max_pool2d(x, 4), [2, 0, 4, 4]),
        (lambda x: F.interpolate(x, scale_factor=2, mode="bicubic"), [2, 0, 12, 12]),
        (lambda x: F.unfold(x, 3), [2, 0, 16]),
    ],
)
def test_no_channels_give_the_usual_shape(call, shape):
    x = empty(2, 0, 6, 6)
    out = call(x)
    assert out.shape == shape
    out.sum().backward()
    check_zero_gradient(x)


def test_an_empty_sequence_has_no_windows():
    assert F.conv1d(empty(2, 3, 0), noise(4, 3, 5)).shape == [2, 4, 0]
    assert F.max_pool1d(empty(2, 3, 0), 3, 2, 1).shape == [2, 3, 0]


def test_a_window_of_padding_has_no_maximum():
    x = leaf([[[1, 5, 2]]])
    out, mask = F.max_pool1d(x, 2, 2, 1, return_mask=True, ceil_mode=True)
    check(out, [[[1, 5, -np.inf]]])
    check(mask, [[[0, 1, -1]]], "int32")
    out.sum().backward()
    check(x.grad, [[[1, 1, 0]]])


def test_the_first_of_equal_maxima_takes_the_gradient():
    x = leaf([[[[0, 3], [3, 3]]]], "float32")
    F.max_pool2d(x, 2).sum().backward()
    check(x.grad, [[[[0, 1], [0, 0]]]])


def test_unpooling_overlapping_windows_keeps_the_gradient_whole():
    x = leaf([[[1, 9, 2, 3]]])
    out = F.max_unpool1d(*F.max_pool1d(x, 2, 1, return_mask=True), 2, 1)
    check(out, [[[0, 9, 0, 3]]])
    out.sum().backward()
    check(x.grad, [[[0, 1, 0, 1]]])


def test_the_mean_of_equal_integers_is_exact():
    assert (read(F.avg_pool2d(naught.full([2, 3, 20, 20], 7.0), 3, 2, 1)) == 7).all()


def test_a_sample_on_a_pixel_ignores_its_neighbours():
    out = F.interpolate(leaf([[[1, np.inf, 3]]]), [5], mode="linear", align_corners=True)
    check(out, [[[1, np.inf, np.inf, np.inf, 3]]])


def test_interpolated_integers_saturate():
    x = naught.to_tensor([[[[0, 0, 255, 255]]]], "uint8")
    out = read(F.interpolate(x, [1, 16], mode="bicubic")).ravel().astype(int)
    assert (out[0], out[-1]) == (0, 255) and (np.diff(out) >= 0).all()


def test_fractional_windows_follow_the_seed():
    x = noise(1, 1, 40, 40)

    def masks(seed):
        naught.seed(seed)
        return [
            read(F.fractional_max_pool2d(x, 17, return_mask=True)[1]).tolist() for _ in range(4)
        ]

    assert masks(1) == masks(1) != masks(2)


def test_a_long_window_needs_no_table_of_its_taps():
    x = naught.ones([1, 1, 40_000])
    check(F.avg_pool1d(x, 20_000, 100), np.ones((1, 1, 201)))


# Sizes at which the fast kernels cut their work: (x, weight, keywords).
CONVOLUTIONS = [
    ((1, 40, 13, 11), (70, 40, 3, 3), {"padding": 1}),
    ((5, 33, 18, 23), (35, 33, 3, 3), {}),
    ((2, 64, 50, 70), (48, 64, 3, 3), {"padding": [2, 0, 1, 2]}),
    ((7, 3, 61, 50), (20, 3, 7, 7), {"stride": 2, "padding": 3}),
    ((12, 16, 70, 70), (8, 16, 1, 1), {}),
    ((1, 96, 14, 14), (130, 96, 1, 1), {"stride": 2}),
    ((2, 48, 7, 7), (64, 48, 3, 3), {"stride": 2, "padding": 1}),
    ((1, 50, 30, 30), (50, 1, 3, 3), {"groups": 50, "padding": 1}),
    ((3, 21, 9, 70), (21, 1, 3, 5), {"groups": 21, "stride": 2, "dilation": [2, 1]}),
    ((2, 9, 40, 45), (9, 1, 3, 3), {"groups": 9, "padding": [3, 0, 1, 4]}),
    ((3, 20, 31, 29), (40, 1, 5, 5), {"groups": 20, "stride": [2, 3], "padding": 2}),
    ((1, 48, 20, 20), (96, 16, 3, 3), {"groups": 3, "dilation": 2, "padding": 2}),
    ((1, 2, 300, 310), (3, 2, 5, 3), {"stride": [1, 2], "dilation": [2, 3]}),
    ((2, 9, 5000), (18, 9, 5), {"stride": 3}),
    ((2, 10, 9, 12, 14), (17, 10, 3, 3, 3), {"padding": 1, "stride": [2, 1, 1]}),
]


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(("images", "filters", "keywords"), CONVOLUTIONS)
def test_float32_convolutions_agree_with_float64(images, filters, keywords, channels_last):
    rank = len(images) - 2
    if channels_last:
        images = (images[0], *images[2:], images[1])
        keywords = keywords | {"data_format": ["NLC", "NHWC", "NDHWC"][rank - 1]}

    def results(dtype):
        inputs = [noise(*shape, dtype=dtype) for shape in (images, filters, filters[:1])]
        out = getattr(F, f"conv{rank}d")(*inputs, **keywords)
        return [out, *naught.grad(out, inputs, noise(*out.shape, dtype=dtype))]

    expected = [read(each) for each in results("float64")]
    for threads in (1, 2, 5):
        with thread_count(threads):
            for actual, wanted in zip(results("float32"), expected, strict=True):
                check(actual, wanted, atol=1e-5 * abs(wanted).max())


def test_an_infinite_pixel_reaches_only_its_own_windows():
    pixels = np.ones((1, 32, 16, 16), "float32")
    pixels[0, 3, 5, 6] = np.inf
    expected = np.full((1, 32, 14, 14), 288.0)
    expected[..., 3:6, 4:7] = np.inf
    check(F.conv2d(naught.to_tensor(pixels), naught.ones([32, 32, 3, 3])), expected)


def test_fork_while_another_thread_convolves():
    run_python("""
        import os, signal, threading
        import naught
        import naught.nn.functional as F

        signal.alarm(60)
        x, weight = naught.ones([4, 32, 24, 24]), naught.ones([32, 32, 5, 5])
        done = threading.Event()

        def convolve():
            while not done.is_set():
                F.conv2d(x, weight)

        thread = threading.Thread(target=convolve)
        thread.start()
        for stride in range(1, 11):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(int(F.conv2d(x, weight, stride=stride).min().item() != 800))
            assert os.waitpid(child, 0)[1] == 0
        done.set()
    """)


X = np.ones((2, 4, 6, 6), "float32")
W = np.ones((6, 4, 3, 3), "float32")


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "message"),
    [
        ("conv2d", [W], {"stride": 0}, "stride must be from 1"),
        ("conv2d", [W], {"stride": [1, 1, 1]}, "stride must be an integer or a list of 2"),
        ("conv2d", [W], {"dilation": 2**62}, "dilation must be from 1"),
        ("conv2d", [W], {"dilation": 4}, "a window of size 9 does not fit an axis of size 6"),
        ("conv2d", [W], {"padding": -1}, "padding must be from 0"),
        ("conv2d", [W], {"padding": []}, "padding must have 2 sizes"),
        ("conv2d", [W], {"padding": "full"}, "padding must be 'SAME'"),
        ("conv2d", [W], {"padding": [[0, 1], [0, 0], [1, 1], [1, 1]]}, "padding must be 0 for"),
        ("conv2d", [W], {"groups": 0}, "groups must be from 1"),
        ("conv2d", [W], {"groups": 4}, "axis 0 of a weight .* 4 groups"),
        ("conv2d", [W], {"groups": 2}, "x of shape .* has 4 channels, .* takes 8"),
        ("conv2d", [W, W[0, 0, 0]], {}, r"bias must have shape \[6\]"),
        ("conv2d", [W], {"data_format": "CHWN"}, "data_format must be 'NCHW' or 'NHWC'"),
        ("conv1d", [W], {}, "x must have 3 axes"),
        ("conv2d_transpose", [W[:4]], {"output_size": 9}, r"output_size\[0\] must be from 8 to 8"),
        ("conv2d_transpose", [W[:4]], {"output_padding": 1}, "output_padding 1 must be below"),
        ("conv2d_transpose", [W[:4]], {"padding": 5}, "padding of 5 and 5"),
        ("max_pool2d", [0], {}, "kernel_size must be from 1"),
        ("max_pool2d", [2], {"padding": "VALID", "ceil_mode": True}, "ceil_mode must be false"),
        ("avg_pool2d", [2], {"divisor_override": 0}, "divisor_override must not be 0"),
        ("lp_pool2d", [0, 2], {}, "norm_type must be a nonzero"),
        ("fractional_max_pool2d", [3], {"random_u": 1}, "random_u must be between"),
        ("fractional_max_pool2d", [7], {}, "an axis of size 6 has no room for 7"),
        ("interpolate", [], {}, "give one of size and scale_factor"),
        ("interpolate", [], {"scale_factor": np.inf}, "scale_factor must be positive"),
        ("interpolate", [3], {"mode": "linear"}, "mode 'linear' takes an x of 3 axes"),
        ("interpolate", [3], {"align_corners": True}, "align_corners needs"),
        ("pixel_shuffle", [3], {}, "the number of channels must be a multiple of 9"),
        ("temporal_shift", [3], {}, "the batch size must be a multiple of 3"),
    ],
)
def test_errors(name, arguments, keywords, message):
    given = [naught.to_tensor(x) if isinstance(x, np.ndarray) else x for x in (X, *arguments)]
    with raises(ValueError, f"^{name}: {message}"):
        getattr(F, name)(*given, **keywords)


def test_unpooling_names_a_position_out_of_range():
    with raises(IndexError, "7"):
        F.max_unpool1d(naught.ones([1, 1, 2]), naught.to_tensor([[[0, 7]]]), 2)


@pytest.mark.parametrize(
    "shape", [(1, 1, 2, 2), (2, 3, 6, 18), (1, 2, 4, 70), (7, 9, 66, 64)], ids=str
)
def test_2x2_maxima_in_float32_are_those_in_float64(shape):
    values = np.random.default_rng(0).choice([-np.inf, -1, 0, 1, 2, np.nan], shape)
    expected, where = map(read, F.max_pool2d(naught.to_tensor(values), 2, return_mask=True))
    x, before = naught.to_tensor(values, "float32"), naught.cpu.get_simd_target()
    try:
        for target in naught.cpu.simd_targets():
            naught.cpu.set_simd_target(target)
            out, mask = F.max_pool2d(x, 2, return_mask=True)
            np.testing.assert_array_equal(read(out), expected)
            np.testing.assert_array_equal(read(mask), where)
            np.testing.assert_array_equal(read(F.max_pool2d(x, 2)), expected)
    finally:
        naught.cpu.set_simd_target(before)
