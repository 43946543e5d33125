import paddle
from paddle import nn
from training import train


def make_batch(random):
    x = random.standard_normal((32, 16), "float32")
    return x, x[:, :4].argmax(1)


paddle.seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 4))
train(model, paddle.optimizer.Adam(0.01, parameters=model.parameters()), make_batch)
