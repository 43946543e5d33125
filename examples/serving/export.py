"""Exports a model that keeps the confident boxes, for main.cpp to serve: export.py PATH"""

import sys

import naught
import naught.nn.functional as F
from naught.static import InputSpec


class BoxFilter(naught.nn.Layer):
    """Keeps the boxes whose confidence is above a threshold, and scales them to pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("image_size", naught.to_tensor([640.0, 480.0, 640.0, 480.0]))

    def forward(self, boxes: naught.Tensor, logits: naught.Tensor) -> naught.Tensor:
        kept: naught.Tensor = boxes[F.sigmoid(logits) > 0.5] * self.image_size
        return kept


inputs = [InputSpec([None, 4], name="boxes"), InputSpec([None], name="logits")]
naught.jit.save(BoxFilter(), sys.argv[1], inputs)
