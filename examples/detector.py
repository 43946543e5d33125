"""Trains a two-stage detector of coloured squares, and exports it.

The first stage proposes boxes, and the second names and refines each one. Many pictures are only
background, and so are whole batches: then there is no box to regress and, once the first stage has
learnt, no proposal for the second stage and its batch norm to see.
"""

import argparse

import matplotlib.pyplot as plt
from tqdm import trange

import naught as paddle
import naught.nn.functional as F
from naught import Tensor, nn
from naught.static import InputSpec
from naught.vision.ops import nms, roi_align

SIDE, STRIDE = 32, 4
COLOURS = ("red", "green", "blue")
BACKGROUND = len(COLOURS)


def block(inputs: int, outputs: int, stride: int) -> nn.Layer:
    convolution = nn.Conv2D(inputs, outputs, 3, stride, padding=1, bias_attr=False)
    return nn.Sequential(convolution, nn.BatchNorm2D(outputs), nn.ReLU())


def centres(stride: int) -> Tensor:
    """The (x, y) of each cell of a grid over the picture."""
    ticks = paddle.arange(stride / 2, SIDE, stride, dtype="float32")
    return paddle.stack(paddle.meshgrid(ticks, ticks)[::-1], -1).flatten(0, 1)


def covers(boxes: Tensor, points: Tensor) -> Tensor:
    """[boxes, points]: whether the point is in the box."""
    return ((points > boxes[:, None, :2]) & (points < boxes[:, None, 2:])).all(-1)


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Of boxes that broadcast against each other."""
    sides = paddle.minimum(a[..., 2:], b[..., 2:]) - paddle.maximum(a[..., :2], b[..., :2])
    overlap = sides.clip(min=0).prod(-1)
    return overlap / (sum((x[..., 2:] - x[..., :2]).abs().prod(-1) for x in (a, b)) - overlap)


class Detector(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(block(3, 16, 2), block(16, 32, 2), block(32, 32, 1))
        self.proposer = nn.Conv2D(32, 5, 3, padding=1)
        self.head = nn.Sequential(
            nn.Flatten(), nn.Linear(32 * 3 * 3, 64), nn.BatchNorm1D(64), nn.ReLU()
        )
        self.classifier, self.refiner = nn.Linear(64, BACKGROUND + 1), nn.Linear(64, 4)
        self.register_buffer("cells", centres(STRIDE), persistable=False)

    def propose(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features, and for each cell a logit and a box."""
        features = self.backbone(pictures)
        cells = self.proposer(features).flatten(2).transpose([0, 2, 1])
        reach = STRIDE * F.softplus(cells[..., 1:])
        boxes = paddle.concat([self.cells - reach[..., :2], self.cells + reach[..., 2:]], -1)
        return features, cells[..., 0], boxes

    def inspect(self, features: Tensor, logits: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        """For each likely box: its picture, its class logits and a better box."""
        likely = logits > 0
        proposals = boxes[likely].detach()
        crops = roi_align(features, proposals, likely.sum(1, dtype="int32"), 3, 1 / STRIDE, 1)
        hidden = self.head(crops)
        return likely.nonzero()[:, 0], self.classifier(hidden), proposals + self.refiner(hidden)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The picture, the colour and the box of each square found."""
        owners, logits, boxes = self.inspect(*self.propose(pictures))
        scores, colours = F.softmax(logits)[:, :BACKGROUND].topk(1)
        kept = nms(boxes, 0.2, scores.flatten(), owners)
        kept = kept[scores.flatten()[kept] > 0.5]
        return owners[kept], colours.flatten()[kept], boxes[kept]

    def loss(self, pictures: Tensor, colours: Tensor, squares: Tensor) -> Tensor:
        features, logits, boxes = self.propose(pictures)
        inside = covers(squares, self.cells) & (colours != BACKGROUND)[:, None]
        loss = F.binary_cross_entropy_with_logits(logits, inside.astype("float32"))
        loss += F.smooth_l1_loss(boxes[inside], squares[inside.nonzero()[:, 0]], empty=0.0)

        owners, logits, boxes = self.inspect(features, logits, boxes)
        labels = paddle.where(iou(boxes, squares[owners]) > 0.3, colours[owners], BACKGROUND)
        hit = labels != BACKGROUND
        loss += F.cross_entropy(logits, labels, empty=0.0)
        return loss + F.smooth_l1_loss(boxes[hit], squares[owners[hit]], empty=0.0)


def make_batch(size: int, occupied: float) -> tuple[Tensor, Tensor, Tensor]:
    """Noisy pictures, of which about the share `occupied` show a square; its colour and its box."""
    colours = paddle.randint(0, BACKGROUND, [size])
    colours = paddle.where(paddle.rand([size]) < occupied, colours, BACKGROUND)
    corners = paddle.uniform([size, 2], min=0, max=SIDE - 14)
    squares = paddle.concat([corners, corners + paddle.uniform([size, 1], min=8, max=14)], 1)
    paint = F.one_hot(colours, BACKGROUND + 1)[:, :BACKGROUND, None]
    pictures = (paint * covers(squares, centres(1))[:, None]).unflatten(2, [SIDE, SIDE])
    return pictures + 0.2 * paddle.randn(pictures.shape), colours, squares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--plot", default="detector.png")
    parser.add_argument("--export", default="detector", help="the model's path, without .naught")
    options = parser.parse_args()
    paddle.seed(0)

    model = Detector()
    optimizer = paddle.optimizer.Adam(3e-3, parameters=model.parameters())

    @paddle.jit.to_static
    def train(pictures: Tensor, colours: Tensor, squares: Tensor) -> Tensor:
        loss = model.loss(pictures, colours, squares)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    empty_steps = 0
    progress = trange(options.steps, desc="training")
    for step in progress:
        pictures, colours, squares = make_batch(16, occupied=min(step % 20, 0.6))
        progress.set_postfix(loss=f"{train(pictures, colours, squares):.3f}", refresh=False)
        empty_steps += bool((colours == BACKGROUND).all())

    paddle.jit.save(model, options.export, [InputSpec([None, 3, SIDE, SIDE])])
    detect = paddle.jit.load(options.export)
    pictures, colours, squares = make_batch(200, occupied=0.6)
    owners, found, boxes = detect(pictures)
    right = (found == colours[owners]) & (iou(boxes, squares[owners]) > 0.5)
    score = 2 * int(right.sum()) / (len(found) + int((colours != BACKGROUND).sum()))
    state = nn.utils.parameters_to_vector(model.state_dict().values())
    print(f"empty steps:        {empty_steps} of {options.steps}")
    print(f"non-finite weights: {int((~state.isfinite()).sum())} of {state.size}")
    print(f"boxes in no images: {detect(pictures[:0])[2].shape}")
    print(f"F1 score:           {score:.2%}")

    figure, grid = plt.subplots(3, 4, layout="constrained")
    extent = (0, SIDE, SIDE, 0)
    for index, axes in enumerate(grid.flat):
        axes.imshow(pictures[index].clip(0, 1).transpose([1, 2, 0]).numpy(), extent=extent)
        axes.set_axis_off()
        mine = owners == index
        for colour, (x, y, x2, y2) in zip(found[mine].tolist(), boxes[mine].tolist(), strict=True):
            axes.add_patch(plt.Rectangle((x, y), x2 - x, y2 - y, fill=False, color="white"))
            axes.text(x, y - 1, COLOURS[colour], color="white")
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
