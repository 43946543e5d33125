import paddle
from paddle import nn
from training import train


class Classifier(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(12, 16)
        self.lstm = nn.LSTM(16, 24, num_layers=2, direction="bidirect")
        self.head = nn.Linear(48, 12)

    def forward(self, tokens):
        outputs, (hidden, _) = self.lstm(self.embedding(tokens))
        return self.head(paddle.concat([hidden[-2], hidden[-1]], axis=1) + outputs.mean(axis=1))


def make_batch(random):
    tokens = random.integers(0, 12, (16, 7))
    return tokens, tokens[:, 0].copy()


paddle.seed(0)
model = Classifier()
clip = nn.ClipGradByGlobalNorm(0.2)
train(model, paddle.optimizer.Adam(0.01, parameters=model.parameters(), grad_clip=clip), make_batch)
