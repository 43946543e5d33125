"""A use of every layer, with settings away from the defaults."""

import numpy as np

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape).astype("float32")


def unit(*shape):
    return random.uniform(0.1, 0.9, shape).astype("float32")


def ids(limit, *shape):
    return random.integers(0, limit, shape)


def signs(*shape):
    return np.sign(normal(*shape))


ROWS, OTHER_ROWS = normal(4, 6), normal(4, 6)
SEQUENCES, IMAGES, VOLUMES = normal(2, 4, 8), normal(2, 4, 6, 6), normal(2, 4, 4, 4, 4)
SPATIAL = {1: SEQUENCES, 2: IMAGES, 3: VOLUMES}
TOKENS, MEMORY = normal(2, 3, 8), normal(2, 5, 8)
CAUSAL = np.tril(np.ones((3, 3), bool))
ACTIVATIONS = """
    ReLU() ReLU6() LeakyReLU(0.2) PReLU(4,0.1) RReLU(0.1,0.2) ThresholdedReLU(0.5,0.1)
    Hardtanh(-0.5,0.7) Hardsigmoid() Hardswish() Hardshrink(lambd=0.3) Softshrink(0.3) ELU(0.5)
    CELU(0.5) SELU(1.2,1.1) Sigmoid() LogSigmoid() Tanh() Tanhshrink() Softplus(2,1) Softsign()
    Swish() Silu() Mish() GELU() GELU(True) GLU(dim=1) Maxout(2) Softmax(1) Softmax2D()
    LogSoftmax(2) Identity(3,a=4)
"""

# Layers for which Paddle's gradients are not the derivatives.
WRONG_IN_PADDLE = {
    "BatchNorm(4, is_test=True, trainable_statistics=True)": IMAGES,
    "GroupNorm(3, 6, affine=False, data_format='NHWC')": IMAGES,
    "SpectralNorm([2, 4, 8], 1, 100)": SEQUENCES,
}

# The source of a layer of `nn`, and its inputs. `T` makes a tensor.
CASES = [
    *WRONG_IN_PADDLE.items(),
    *((each, IMAGES) for each in ACTIVATIONS.split()),
    *(
        (template.format(rank), inputs)
        for rank, inputs in SPATIAL.items()
        for template in [
            "Conv{}D(4, 6, 3, 2, 1, 1, 2)",
            "Conv{}D(4, 3, 2, padding=1, dilation=2, padding_mode='reflect', bias=False)",
            "Conv{}DTranspose(4, 6, 3, 2, 1, 1, 2)",
            "BatchNorm{}D(4, 0.8, 1e-3)",
            "InstanceNorm{}D(4, 1e-3)",
            "MaxPool{}D(3, 2, 1, False, True)",
            "AvgPool{}D(3, 2, 1, exclusive=False)",
            "AdaptiveAvgPool{}D(3)",
            "AdaptiveMaxPool{}D(3, True)",
            "Pad{}D(1, 'constant', 2.0)",
            "ZeroPad{}D(2)",
            "ConstantPad{}D(1, 3.0)",
            "ReflectionPad{}D(2)",
            "ReplicationPad{}D(2)",
            "CircularPad{}D(2)",
        ]
    ),
    ("Conv2D(6, 3, (3, 1), padding='SAME', data_format='NHWC')", IMAGES),
    ("LPPool1D(2, 3, 2)", SEQUENCES),
    ("LPPool2D(2, 3, 2, 0, True)", IMAGES),
    ("AvgPool2D(2, divisor_override=3, data_format='NHWC')", IMAGES),
    ("FractionalMaxPool2D(4, None, 0.3)", IMAGES),
    ("FractionalMaxPool3D(2, None, 0.3, True)", VOLUMES),
    ("MaxUnPool1D(2)", normal(1, 1, 3), np.array([[[1, 2, 5]]], "int32")),
    ("MaxUnPool2D(2, output_size=[3, 5])", normal(1, 1, 1, 2), np.array([[[[1, 7]]]], "int32")),
    ("MaxUnPool3D(2)", normal(1, 1, 1, 1, 1), np.array([[[[[3]]]]], "int32")),
    ("Pad2D([1, 0, 2, 1], data_format='NHWC')", IMAGES),
    ("BatchNorm1D(6, weight_attr=False, bias_attr=False, name='named')", ROWS),
    ("BatchNorm2D(6, data_format='NHWC', use_global_stats=True)", IMAGES),
    ("BatchNorm(4, 'relu', moving_mean_name='m', moving_variance_name='v')", IMAGES),
    ("InstanceNorm2D(4, weight_attr=False, bias_attr=False)", IMAGES),
    ("GroupNorm(2, 4, eps=1e-3)", IMAGES),
    ("GroupNorm(3, 6, data_format='NHWC')", IMAGES),
    ("LayerNorm([6, 6], 1e-3)", IMAGES),
    ("LayerNorm(6, bias=False)", ROWS),
    ("LocalResponseNorm(3, 0.1, 0.5, 2.0)", IMAGES),
    *((f"{each}(0.0)", IMAGES) for each in ["Dropout", "Dropout2D", "AlphaDropout"]),
    ("Dropout(0.0, axis=1, mode='downscale_in_infer')", IMAGES),
    ("Dropout3D(0.0)", VOLUMES),
    ("FeatureAlphaDropout(0.0)", IMAGES),
    ("Flatten(1, 2)", IMAGES),
    ("Unflatten(2, [2, 3])", IMAGES),
    ("Unfold(2, 2, 1, 3)", IMAGES),
    ("Fold([3, 5], 2, strides=1)", SEQUENCES),
    ("PixelShuffle(2)", IMAGES),
    ("PixelUnshuffle(2)", IMAGES),
    ("ChannelShuffle(2)", IMAGES),
    ("Upsample([9, 8], mode='BICUBIC')", IMAGES),
    ("Upsample(None, 2, 'linear', True)", SEQUENCES),
    ("UpsamplingNearest2D(9)", IMAGES),
    ("UpsamplingBilinear2D(scale_factor=2)", IMAGES),
    ("Linear(6, 30)", ROWS),
    ("Bilinear(6, 6, 3)", ROWS, OTHER_ROWS),
    ("Embedding(30, 8, -2)", ids(30, 4, 20)),
    ("CosineSimilarity(0)", ROWS, OTHER_ROWS),
    ("PairwiseDistance(3.0, keepdim=True)", ROWS, OTHER_ROWS),
    ("L1Loss('sum')", ROWS, OTHER_ROWS),
    ("MSELoss('none')", ROWS, OTHER_ROWS),
    ("SmoothL1Loss('sum', 0.5)", ROWS, OTHER_ROWS),
    ("KLDivLoss('batchmean', True)", ROWS, OTHER_ROWS),
    ("CrossEntropyLoss(T([1.0, 2, 3, 4, 5, 6]), 2)", ROWS, ids(6, 4)),
    ("CrossEntropyLoss(reduction='sum', label_smoothing=0.1)", ROWS, ids(6, 4)),
    ("NLLLoss(T([1.0, 2, 3, 4, 5, 6]), 2, 'sum')", ROWS, ids(6, 4)),
    ("BCELoss(T([2.0] * 6), 'sum')", unit(4, 6), unit(4, 6)),
    ("BCEWithLogitsLoss(T([2.0] * 6), 'sum', T([3.0] * 6))", ROWS, unit(4, 6)),
    ("PoissonNLLLoss(False, False, 1e-3, 'sum')", unit(4, 6), unit(4, 6)),
    ("GaussianNLLLoss(True, 1e-3, 'sum')", ROWS, OTHER_ROWS, unit(4, 6)),
    ("SoftMarginLoss('sum')", ROWS, signs(4, 6)),
    ("MultiLabelSoftMarginLoss(T([2.0] * 6), 'sum')", ROWS, unit(4, 6)),
    ("MultiMarginLoss(2, 0.5, None, 'sum')", ROWS, ids(6, 4)),
    ("HingeEmbeddingLoss(0.5, 'sum')", ROWS, signs(4, 6)),
    ("MarginRankingLoss(0.5, 'sum')", ROWS, OTHER_ROWS, signs(4, 6)),
    ("CosineEmbeddingLoss(-0.5, 'sum')", ROWS, OTHER_ROWS, signs(4)),
    ("TripletMarginLoss(2.0, 3.0, 1e-6, True, 'sum')", ROWS, OTHER_ROWS, normal(4, 6)),
    ("TripletMarginWithDistanceLoss(None, 2.0, True, 'sum')", ROWS, OTHER_ROWS, normal(4, 6)),
    (
        "CTCLoss(3, 'sum')",
        normal(5, 2, 4),
        ids(3, 2, 2).astype("int32"),
        *np.array([[5, 4], [2, 1]]),
    ),
    ("MultiHeadAttention(8, 2)", TOKENS),
    ("MultiHeadAttention(8, 4, 0.0, 6, 5, True)", TOKENS, normal(2, 3, 6), normal(2, 3, 5), CAUSAL),
    ("MultiHeadAttention(8, 2, bias_attr=False)", TOKENS, TOKENS, TOKENS, CAUSAL.astype("int64")),
    ("TransformerEncoderLayer(8, 2, 16, 0.0, 'gelu', normalize_before=True)", TOKENS, normal(3, 3)),
    ("TransformerDecoderLayer(8, 2, 16, 0.0, bias_attr=[True, False, True])", TOKENS, MEMORY),
    ("TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, 0.0), 2)", TOKENS, CAUSAL),
    ("Transformer(8, 2, 2, 2, 16, 0.0, bias_attr=[False, None])", MEMORY, TOKENS, None, CAUSAL),
    ("SimpleRNNCell(6, 5, 'relu')", ROWS, normal(4, 5)),
    ("GRUCell(6, 5, bias_hh_attr=False)", ROWS),
    ("LSTMCell(6, 5)", ROWS),
    ("RNN(nn.LSTMCell(8, 5), True)", MEMORY),
    ("RNN(nn.GRUCell(8, 5), True, True)", MEMORY, None, np.array([2, 1, 0, 2, 1])),
    ("BiRNN(nn.GRUCell(8, 5), nn.GRUCell(8, 5))", MEMORY, None, np.array([5, 2])),
    ("SimpleRNN(8, 5, 2, activation='relu')", MEMORY),
    ("SimpleRNN(8, 5, 3)", MEMORY, normal(3, 2, 5)),
    ("GRU(8, 5, 2, 'bidirect', True)", MEMORY, normal(4, 5, 5)),
    ("LSTM(8, 5, 2, 'bidirect')", MEMORY, None, np.array([3, 5])),
    ("LSTM(8, 5, 2, proj_size=3)", MEMORY),
    ("utils.weight_norm(nn.Conv1D(4, 3, 2))", SEQUENCES),
    ("utils.weight_norm(nn.Conv1D(4, 3, 2), dim=None)", SEQUENCES),
    ("utils.remove_weight_norm(nn.utils.weight_norm(nn.Linear(6, 3), dim=1))", ROWS),
    ("utils.spectral_norm(nn.Linear(6, 3), n_power_iterations=2)", ROWS),
    ("utils.spectral_norm(nn.Conv1D(4, 3, 2))", SEQUENCES),
]


def build(library, source):
    with library.utils.unique_name.guard():
        return eval(f"nn.{source}", {"nn": library.nn, "T": library.to_tensor})


def leaves(value):
    return (
        [x for each in value for x in leaves(each)] if isinstance(value, list | tuple) else [value]
    )
