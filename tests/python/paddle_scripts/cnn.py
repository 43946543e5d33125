import paddle
from paddle import nn
from training import train


def make_batch(random):
    images = random.standard_normal((16, 3, 12, 12), "float32")
    return images, images.mean((2, 3)).argmax(1)


paddle.seed(0)
model = nn.Sequential(
    nn.Conv2D(3, 16, 3, padding=1),
    nn.BatchNorm2D(16),
    nn.ReLU(),
    nn.MaxPool2D(2),
    nn.Conv2D(16, 16, 3, padding=1, bias_attr=False),
    nn.BatchNorm2D(16),
    nn.ReLU(),
    nn.AdaptiveAvgPool2D(1),
    nn.Flatten(),
    nn.Linear(16, 3),
)
schedule = paddle.optimizer.lr.StepDecay(0.1, step_size=4, gamma=0.7)
optimizer = paddle.optimizer.Momentum(schedule, parameters=model.parameters(), weight_decay=1e-3)
train(model, optimizer, make_batch, schedule)
