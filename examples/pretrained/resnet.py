"""ResNet-18, with the weights that timm publishes."""

from itertools import pairwise

from huggingface_hub import hf_hub_download

import naught as paddle
import naught.nn.functional as F
from naught import Tensor, nn


def conv(inputs: int, filters: int, side: int, stride: int = 1) -> nn.Layer:
    return nn.Conv2D(inputs, filters, side, stride, padding=side // 2, bias_attr=False)


class Block(nn.Layer):
    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        stride = filters // inputs
        self.conv1, self.bn1 = conv(inputs, filters, 3, stride), nn.BatchNorm2D(filters)
        self.conv2, self.bn2 = conv(filters, filters, 3), nn.BatchNorm2D(filters)
        shrinking = [conv(inputs, filters, 1, stride), nn.BatchNorm2D(filters)]
        self.downsample = nn.Sequential(*shrinking) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)))))
        return F.relu(y + self.downsample(x))


class ResNet18(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(3, 64, 7, 2), nn.BatchNorm2D(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Block(inputs, filters), Block(filters, filters))
            for inputs, filters in pairwise([64, 64, 128, 256, 512])
        )
        self.fc = nn.Linear(512, 1000)

    def forward(self, images: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.bn1(self.conv1(images))), 3, 2, padding=1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean([2, 3]))


def pretrained() -> ResNet18:
    published = paddle.load(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    state = {
        key.replace("running_mean", "_mean").replace("running_var", "_variance"): value
        for key, value in published.items()
        if not key.endswith("num_batches_tracked")
    }
    model = ResNet18()
    model.set_state_dict(state | {"fc.weight": state["fc.weight"].T})
    model.eval()
    return model
