import itertools
import math

import numpy as np
from scipy.special import expit

from ..harness import specials
from ..harness.domains import (
    ANY,
    BOXES,
    DISTINCT,
    POSITIVE,
    UNIT,
    Domain,
    among,
    between,
    prepared,
    scaled,
)  # fmt: skip
from ..harness.dtypes import FLOATING, REAL, always, same
from ..harness.row import Row, Unlike, each


def images_of(boxes, counts, images=None):
    if counts.sum() != len(boxes) or images not in (None, len(counts)):
        raise ValueError
    return np.repeat(np.arange(len(counts)), counts)


def roi_align(x, boxes, boxes_num, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=True):
    def weights(low, high, bins, size):
        """From the pixels of one axis to its bins."""
        length = high - low if aligned else max(high - low, 1)
        count = sampling_ratio if sampling_ratio > 0 else max(math.ceil(length / bins), 0)
        at = low + (np.arange(bins * count) + 0.5) * length / max(bins * count, 1)
        tents = np.maximum(1 - np.abs(np.clip(at, 0, size - 1)[:, None] - np.arange(size)), 0)
        tents[(at < -1) | (at > size)] = 0
        return tents.reshape(bins, count, size).sum(1) / max(count, 1)

    rows, columns = np.broadcast_to(output_size, 2)
    out = np.zeros((len(boxes), x.shape[1], rows, columns))
    for i, image in enumerate(images_of(boxes, boxes_num, len(x))):
        x1, y1, x2, y2 = boxes[i] * spatial_scale - 0.5 * aligned
        out[i] = (
            weights(y1, y2, rows, x.shape[2]) @ x[image] @ weights(x1, x2, columns, x.shape[3]).T
        )
    return out


def roi_pool(x, boxes, boxes_num, output_size, spatial_scale=1.0):
    def bins(low, high, count):
        size = max(high - low + 1, 1)
        return [
            slice(max(low + i * size // count, 0), max(low - (-(i + 1) * size // count), 0))
            for i in range(count)
        ]

    rows, columns = np.broadcast_to(output_size, 2)
    out = np.zeros((len(boxes), x.shape[1], rows, columns))
    for i, image in enumerate(images_of(boxes, boxes_num, len(x))):
        box = boxes[i] * spatial_scale
        x1, y1, x2, y2 = np.trunc(box + np.copysign(0.5, box)).astype(int)
        cuts = itertools.product(enumerate(bins(y1, y2, rows)), enumerate(bins(x1, x2, columns)))
        for (row, down), (column, across) in cuts:
            if (pixels := x[image, :, down, across]).size:
                out[i, :, row, column] = pixels.max((1, 2))
    return out


def survivors(boxes, threshold, groups=None, eta=1, margin=0):
    areas = (boxes[:, 2:] - boxes[:, :2] + margin).prod(1)
    kept = []
    for i, box in enumerate(boxes):
        rivals = [k for k in kept if groups is None or groups[k] == groups[i]]
        sides = np.minimum(boxes[rivals, 2:], box[2:]) - np.maximum(boxes[rivals, :2], box[:2])
        shared = np.where(sides >= 0, sides + margin, 0).prod(1)
        if not np.any(shared / (areas[rivals] + areas[i] - shared) > threshold):
            kept.append(i)
            threshold *= eta if threshold > 0.5 else 1
    return np.array(kept, int)


def nms(boxes, iou_threshold=0.3, scores=None, category_idxs=None, categories=None, top_k=None):
    if any(each is not None and len(each) != len(boxes) for each in (scores, category_idxs)):
        raise ValueError
    order = np.arange(len(boxes)) if scores is None else np.argsort(-1.0 * scores, kind="stable")
    if categories is not None:
        order = order[np.isin(category_idxs[order], categories)]
    groups = None if category_idxs is None else category_idxs[order]
    return order[survivors(boxes[order] * 1.0, iou_threshold, groups)][:top_k]


def centers_and_sizes(boxes, margin):
    sizes = boxes[..., 2:] - boxes[..., :2] + margin
    return boxes[..., :2] + sizes / 2, sizes


def decode(priors, codes, margin, limit=np.inf):
    centers, sizes = centers_and_sizes(priors, margin)
    centers = centers + codes[..., :2] * sizes
    halves = np.exp(np.minimum(codes[..., 2:], limit)) * sizes / 2
    return np.concatenate([centers - halves, centers + halves - margin], -1)


def box_coder(prior_box, target_box, prior_box_var, code_type="encode_center_size",
              box_normalized=True, axis=0):  # fmt: skip
    margin = 1 - box_normalized
    variances = np.broadcast_to(1 if prior_box_var is None else prior_box_var, prior_box.shape)
    if code_type == "decode_center_size":
        if target_box.shape[1 - axis] != len(prior_box):
            raise ValueError
        priors, variances = (np.expand_dims(each, axis) for each in (prior_box, variances))
        return decode(priors, target_box * variances, margin)
    centers, sizes = centers_and_sizes(prior_box, margin)
    low, high = target_box[:, None, :2], target_box[:, None, 2:]
    codes = [((low + high) / 2 - centers) / sizes, np.log((high - low + margin) / sizes)]
    return np.concatenate(codes, -1) / variances


def generate_proposals(scores, bbox_deltas, img_size, anchors, variances, pre_nms_top_n=6000,
                       post_nms_top_n=1000, nms_thresh=0.5, min_size=0.1, eta=1.0,
                       pixel_offset=False, return_rois_num=False):  # fmt: skip
    all_boxes, all_scores, counts = [np.zeros((0, 4))], [np.zeros(0)], []
    for own, deltas, size in zip(scores, bbox_deltas, img_size, strict=True):
        flat = own.transpose(1, 2, 0).ravel()
        codes = deltas.transpose(1, 2, 0).reshape(-1, 4) * variances.reshape(-1, 4)
        boxes = decode(anchors.reshape(-1, 4), codes, pixel_offset, math.log(1000 / 16))
        boxes = np.clip(boxes, 0, np.tile(size[::-1], 2) - pixel_offset)
        order = np.argsort(-flat, kind="stable")[:pre_nms_top_n]
        order = order[
            np.all(centers_and_sizes(boxes[order], pixel_offset)[1] >= max(min_size, 1), 1)
        ]
        order = order[survivors(boxes[order], nms_thresh, None, eta, pixel_offset)][:post_nms_top_n]
        all_boxes.append(boxes[order])
        all_scores.append(flat[order])
        counts.append(len(order))
    return np.concatenate(all_boxes), np.concatenate(all_scores)[:, None], np.array(counts, int)


def distribute_fpn_proposals(fpn_rois, min_level, max_level, refer_level, refer_scale,
                             pixel_offset=False, rois_num=None):  # fmt: skip
    images = images_of(fpn_rois, rois_num)
    scales = np.sqrt(centers_and_sizes(fpn_rois, pixel_offset)[1].prod(1))
    levels = np.floor(np.log2(scales / refer_scale + 1e-6) + refer_level).clip(min_level, max_level)
    members = [np.flatnonzero(levels == level) for level in range(min_level, max_level + 1)]
    return [
        *(fpn_rois[own] for own in members),
        np.argsort(np.concatenate(members))[:, None],
        *(np.bincount(images[own], minlength=len(rois_num)) for own in members),
    ]


def prior_box(input, image, min_sizes, max_sizes=None, aspect_ratios=(1.0,),
              variance=(0.1, 0.1, 0.2, 0.2), flip=False, clip=False, steps=(0, 0), offset=0.5,
              min_max_aspect_ratios_order=False):  # fmt: skip
    ratios = [each for r in aspect_ratios for each in ([r, 1 / r] if flip else [r])]
    ratios = list(dict.fromkeys([1, *ratios]))
    sizes = []
    for i, least in enumerate(min_sizes):
        own = [least * np.sqrt([ratio, 1 / ratio]) for ratio in ratios]
        if max_sizes:
            square = np.sqrt([least * max_sizes[i]] * 2)
            own.insert(1 if min_max_aspect_ratios_order else len(own), square)
        sizes += own
    cells, extent = np.array(input.shape[:1:-1]), np.array(image.shape[:1:-1])
    centers = np.stack(np.meshgrid(*map(np.arange, cells)), -1)[:, :, None] + offset
    centers = centers * (steps if all(steps) else extent / cells)
    boxes = np.concatenate(
        [(centers + side * np.array(sizes)) / extent for side in (-0.5, 0.5)], -1
    )
    return boxes.clip(0, 1) if clip else boxes, np.broadcast_to(variance, boxes.shape)


def yolo_box(x, img_size, anchors, class_num, conf_thresh, downsample_ratio, clip_bbox=True,
             scale_x_y=1.0, iou_aware=False, iou_aware_factor=0.5):  # fmt: skip
    (count, _, height, width), kinds = x.shape, len(anchors) // 2
    if len(img_size) != count:
        raise ValueError
    fields = x[:, kinds * iou_aware :].reshape(count, kinds, 5 + class_num, height, width)
    fields = np.moveaxis(fields, 2, -1)
    confidence = expit(fields[..., 4:5])
    if iou_aware:
        confidence *= (expit(x[:, :kinds, ..., None]) / confidence) ** iou_aware_factor
    cells = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1)
    centers = cells + expit(fields[..., :2]) * scale_x_y - (scale_x_y - 1) / 2
    halves = np.exp(fields[..., 2:4]) * np.reshape(anchors, (-1, 1, 1, 2)) / downsample_ratio / 2
    extent = img_size[:, None, None, None, ::-1]
    low, high = ((centers + side * halves) / [width, height] * extent for side in (-1, 1))
    if clip_bbox:
        low, high = np.maximum(low, 0), np.minimum(high, extent - 1)
    outputs = np.concatenate([low, high], -1), expit(fields[..., 5:]) * confidence
    return [
        np.where(confidence < conf_thresh, 0, out).reshape(
            count, kinds * height * width, out.shape[-1]
        )
        for out in outputs
    ]


def counts_of(letter, dtype="int32"):
    """Counts that add up to the size named `letter`. Of several images, the first has none."""

    def draw(rng, shape, _, sizes):
        if not shape[0]:
            return np.zeros(0)
        images = rng.integers(shape[0] > 1, shape[0], sizes[letter])
        return np.bincount(images, minlength=shape[0])

    return Domain(draw, dtype, structured=True)


def detects(name, pattern, reference, domains, variants, dtypes=FLOATING, **options):
    options = {"specials": specials.none, "signed_zeros": False} | options
    return Row(name, pattern, reference, dtypes, domains, variants, **options)


def pools(name, reference, values, variants, **options):
    # Some boxes reach past each side of the images.
    boxes = prepared(lambda boxes: boxes * 0.7 - 2.7, BOXES)
    fixed = Domain(lambda *arguments: np.round(boxes.draw(*arguments) * 64) / 64 + 1 / 256,
                   "float32", structured=True)  # fmt: skip
    options |= {"raises": ValueError, "longest": 129}
    unlike = Unlike("Paddle gives the boxes no gradient", gradient_only=True)
    return [
        detects(name, "a d b 7, c 4, a", reference, (values, boxes, counts_of("c")), variants,
                paddle=[unlike], **options),
        detects(name, "2 a 6 b, c 4, 2", reference, (values, fixed, counts_of("c")), variants,
                **options),
    ]  # fmt: skip


def coder(pattern, domains, variants, **options):
    return detects("box_coder", pattern, box_coder, domains, variants, magnitude=64, **options)


DECODE = {"code_type": "decode_center_size"}
VARIANCES = [0.125, 0.25, 0.5, 2]
IMAGE_SIZES = Domain(among(12, 15, 20).draw, "int32")
CATEGORIES = Domain(among(-1, 2, 3, 7).draw, "int64")
YOLO = {"anchors": [3, 5, 8, 4], "class_num": 3, "conf_thresh": 0.25, "downsample_ratio": 4}
LEVELS = {"min_level": 2, "max_level": 4, "refer_level": 3, "refer_scale": 3}
IGNORED_TOP_K = Unlike("Paddle ignores top_k without categories",
                       when=lambda case: "top_k" in case.keywords)  # fmt: skip

ROWS = [
    *pools("roi_align", roi_align, ANY,
           [{"output_size": 2}, {"output_size": (3, 2), "sampling_ratio": 2, "spatial_scale": 0.75},
            {"output_size": (1, 3), "aligned": False, "spatial_scale": 0.25}],
           magnitude=4, ulps=16),
    *pools("roi_pool", roi_pool, DISTINCT,
           [{"output_size": 2}, {"output_size": (4, 1), "spatial_scale": 0.75}], ulps=0),

    detects("nms", "9*a 4", nms, BOXES, each(iou_threshold=[0.625], top_k=[2]), REAL,
            result=always("int64"), longest=129, paddle=[IGNORED_TOP_K]),
    detects("nms", "9*a 4, scores=9*a", nms, (BOXES, DISTINCT), each(top_k=[2]),
            result=always("int64"), longest=129, paddle=[IGNORED_TOP_K]),
    detects("nms", "9*a 4, scores=9*a, category_idxs=9*a", nms, (BOXES, DISTINCT, CATEGORIES),
            [{}, {"categories": [-1, 3, 5, 7]}, {"categories": [2, 3], "top_k": 4}],
            result=always("int64"), longest=129),
    detects("generate_proposals", "a c b 3, a 4*c b 3, a 2, b 3 c 4, b 3 c 4", generate_proposals,
            (DISTINCT, UNIT, among(12, 15, 20), BOXES, scaled(POSITIVE, 0.25)),
            [{"return_rois_num": True} | variant for variant in (
                {}, {"pre_nms_top_n": 15, "post_nms_top_n": 5, "min_size": 3},
                {"nms_thresh": 0.75, "eta": 0.875, "pixel_offset": True})],
            result=(same, same, always("int32")), differentiable=False, magnitude=32, longest=9),
    detects("distribute_fpn_proposals", "5*b 4, rois_num=a", distribute_fpn_proposals,
            (BOXES, Domain(lambda *arguments: 5 * counts_of("b").draw(*arguments), "int32",
                           structured=True)),
            [LEVELS, LEVELS | {"pixel_offset": True}], result=(same, same, same, always("int32")),
            differentiable=False, ulps=0, raises=ValueError, longest=1025),

    coder("a 4, target_box=b 4, prior_box_var=a 4", (BOXES, BOXES, between(0.5, 2)),
          each(box_normalized=[False])),
    coder("a 4, target_box=b 4", BOXES, [{"prior_box_var": VARIANCES}, {"prior_box_var": None}]),
    coder("a 4, target_box=b a 4, prior_box_var=a 4", (BOXES, UNIT, between(0.5, 2)), [DECODE]),
    coder("a 4, target_box=a b 4", (BOXES, UNIT),
          [DECODE | {"prior_box_var": VARIANCES, "axis": 1, "box_normalized": False}],
          paddle=[Unlike("Paddle reads the float32 variances as float64", ["float64"])]),
    detects("prior_box", "a 2 b c, a 3 24 40", prior_box, ANY,
            [{"min_sizes": [4.0], "variance": VARIANCES},
             {"min_sizes": [4.0, 8.0], "max_sizes": [9.0, 18.0], "aspect_ratios": [4.0, 0.25, 1.0],
              "flip": True, "clip": True, "variance": VARIANCES},
             {"min_sizes": [4.0], "max_sizes": [6.0], "aspect_ratios": [2.0], "steps": [3.0, 5.0],
              "offset": 0.25, "min_max_aspect_ratios_order": True}],
            differentiable=False, magnitude=1, longest=1025,
            paddle=[Unlike("Paddle rounds the sizes to float32", ["float64"],
                           lambda case: "steps" in case.keywords)]),
    detects("yolo_box", "a 16 b c, a 2", yolo_box, (between(-2, 2), IMAGE_SIZES),
            [YOLO, YOLO | {"clip_bbox": False, "scale_x_y": 1.25}],
            magnitude=lambda *operands, **keywords: (32, 0)),
    detects("yolo_box", "a 18 b 2, a 2", yolo_box, (between(-2, 2), IMAGE_SIZES),
            [YOLO | {"iou_aware": True, "iou_aware_factor": 0.25}],
            magnitude=lambda *operands, **keywords: (32, 0)),
]  # fmt: skip
