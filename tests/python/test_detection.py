"""A detector's steps with no boxes, and the cases that the conformance table does not draw."""

import numpy as np
import pytest
from support import check, check_zero_gradient, leaf, raises

import naught
import naught.nn.functional as F
from naught.vision import ops


def counts(*numbers):
    return naught.to_tensor(np.array(numbers, "int32"))


def floats(data):
    return naught.to_tensor(np.array(data, "float32"))


def propose(sizes, **options):
    """Four anchors of side 8 for each image."""
    scores = floats(np.tile([[[0.1, 0.4], [0.3, 0.2]]], (len(sizes), 1, 1, 1)))
    corners = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])
    anchors = floats(np.hstack([corners, corners + 8]))
    deltas = naught.zeros([len(sizes), 4, 2, 2])
    return ops.generate_proposals(
        scores, deltas, floats(sizes), anchors, naught.ones([4, 4]), min_size=4, **options
    )


@pytest.mark.parametrize(
    ("sizes", "expected"), [([[2, 2], [20, 20], [2, 2]], [0, 4, 0]), ([[2, 2]], [0])]
)
def test_a_two_stage_detector_with_images_that_have_no_proposals(sizes, expected):
    boxes, scores, numbers = propose(sizes, return_rois_num=True)
    check(numbers, expected, "int32")
    assert (boxes.shape, scores.shape) == ([sum(expected), 4], [sum(expected), 1])

    levels, restore, per_level = ops.distribute_fpn_proposals(boxes, 2, 4, 3, 8, rois_num=numbers)
    assert [level.shape[0] for level in levels] == [0, sum(expected), 0]
    check(naught.concat(levels)[restore[:, 0]], boxes.numpy())

    features = [leaf(np.ones((len(sizes), 3, 5, 5)), "float32") for _ in levels]
    pool = ops.RoIAlign(2, 0.25)
    pooled = naught.concat([pool(*each) for each in zip(features, levels, per_level, strict=True)])
    check(pooled, np.ones((sum(expected), 3, 2, 2)))
    pooled.sum().backward()
    check_zero_gradient(features[0], features[2])
    check(features[1].grad.sum([1, 2, 3]), 12 * np.array(expected))
    check(ops.nms(boxes, 0.5, scores[:, 0]), np.arange(sum(expected)), "int64")


def test_counts_are_optional():
    boxes, _, numbers = propose([[20, 20]], nms_thresh=0, post_nms_top_n=3)
    assert (boxes.shape, numbers) == ([3, 4], None)
    levels, restore, per_level = ops.distribute_fpn_proposals(boxes, 2, 3, 3, 8)
    assert (len(levels), restore.shape, per_level) == (2, [3, 1], None)


def test_proposals_are_constants():
    levels, *_ = ops.distribute_fpn_proposals(leaf([[0, 0, 8, 8]]), 2, 3, 3, 8)
    assert all(level.stop_gradient for level in levels)


@pytest.mark.parametrize("pool", [ops.roi_align, ops.roi_pool])
@pytest.mark.parametrize("box", [[50, 50, 60, 60], [np.nan] * 4, [-9e30, -9e30, -8e30, -8e30]])
def test_a_box_that_is_nowhere_gives_zeros(pool, box):
    x = leaf(np.ones((1, 2, 4, 4)), "float32")
    options = {"sampling_ratio": 2} if pool is ops.roi_align else {}
    out = pool(x, floats([box]), counts(1), 2, **options)
    check(out, np.zeros((1, 2, 2, 2)))
    out.sum().backward()
    check_zero_gradient(x)


def test_a_box_without_area_gives_zeros():
    out = ops.roi_align(naught.ones([1, 1, 4, 4]), floats([[1, 0, 1, 3]]), counts(1), 1)
    check(out, [[[[0]]]])


def test_roi_pool_gives_a_tie_to_the_first():
    x = leaf([[[[0, 1], [1, 1]]]])
    ops.RoIPool(1)(x, floats([[0, 0, 1, 1]]), counts(1)).backward()
    check(x.grad, [[[[0, 1], [0, 0]]]])


def test_roi_pool_passes_nan_and_infinity():
    x = floats([[[[0, np.nan], [1, 2]], [[-np.inf] * 2] * 2]])
    check(ops.roi_pool(x, floats([[0, 0, 1, 1]]), counts(1), 1), [[[[np.nan]], [[-np.inf]]]])


@pytest.mark.parametrize("pool", [ops.roi_align, ops.roi_pool])
@pytest.mark.parametrize("numbers", [(1, 0), (3, -1), (2, 1), (2,)])
def test_counts_must_suit_the_boxes(pool, numbers):
    with raises(ValueError, f"{pool.__name__}: boxes_num must"):
        pool(naught.ones([2, 1, 4, 4]), naught.ones([2, 4]), counts(*numbers), 2)


def test_nms_keeps_the_first_of_equal_scores_and_boxes_without_area():
    boxes = floats([[0, 0, 2, 2], [0, 0, 2, 2], [1, 1, 1, 1], [1, 1, 1, 1]])
    check(ops.nms(boxes, 0.5, naught.ones([4]), top_k=9), [0, 2, 3])


@pytest.mark.parametrize("channels", [1, 3, 20])
def test_the_outside_of_an_image_is_zero_whatever_is_inside(channels):
    x = naught.full([1, channels, 2, 2], np.inf)
    grid = floats([[[[9, 0], [np.inf, 0], [0, -1e30], [np.nan, 0]]]])
    check(F.grid_sample(x, grid), np.tile([0, 0, 0, np.nan], (1, channels, 1, 1)))
    check(F.grid_sample(x, grid, "nearest"), np.zeros((1, channels, 1, 4)))


@pytest.mark.parametrize("align_corners", [True, False])
@pytest.mark.parametrize("height", [1, 3])
def test_the_identity_warp(height, align_corners):
    x = naught.rand([1, 2, height, 5])
    grid = F.affine_grid(naught.eye(2, 3)[None], x.shape, align_corners)
    check(F.grid_sample(x, grid, align_corners=align_corners), x.numpy(), atol=1e-6)


@pytest.mark.parametrize("batch", [2, 0])
def test_deform_conv_without_offsets_is_a_convolution(batch):
    layer = ops.DeformConv2D(4, 6, 3, padding=1, groups=2)
    x = naught.rand([batch, 4, 5, 5])
    out = layer(x, naught.zeros([batch, 18, 5, 5]), naught.ones([batch, 9, 5, 5]))
    check(out, F.conv2d(x, layer.weight, layer.bias, padding=1, groups=2).numpy(), atol=1e-5)
    out.sum().backward()
    check(layer.bias.grad, np.full(6, 25 * batch))
