import paddle
from paddle import nn
from training import train


class LanguageModel(nn.Layer):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(12, 32)
        self.positions = nn.Embedding(8, 32)
        layer = nn.TransformerEncoderLayer(32, 4, 64, 0.0, "gelu", normalize_before=True)
        self.encoder = nn.TransformerEncoder(layer, 2, nn.LayerNorm(32))
        self.head = nn.Linear(32, 12)

    def forward(self, tokens):
        length = tokens.shape[1]
        mask = paddle.triu(paddle.full([length, length], -1e9), 1)
        x = self.tokens(tokens) + self.positions(paddle.arange(length))
        return self.head(self.encoder(x, mask))


def make_batch(random):
    tokens = (random.integers(0, 12, (16, 1)) + range(9)) % 12
    return tokens[:, :-1].copy(), tokens[:, 1:].copy()


paddle.seed(0)
model = LanguageModel()
decay = paddle.optimizer.lr.CosineAnnealingDecay(0.005, 20)
schedule = paddle.optimizer.lr.LinearWarmup(decay, 5, 0.001, 0.005)
optimizer = paddle.optimizer.AdamW(schedule, parameters=model.parameters(), weight_decay=0.1)
train(model, optimizer, make_batch, schedule)
