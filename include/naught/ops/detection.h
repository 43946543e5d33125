#pragma once

#include "naught/op.h"

// A box is (x1, y1, x2, y2). The boxes of a batch come image after image, with their number for
// each, which may be 0.

namespace naught {

NAUGHT_OP(Tensor, roi_align,
          (const Tensor& x, const Tensor& boxes, const Tensor& boxes_num,
           const Integers& output_size, double spatial_scale = 1.0, int64_t sampling_ratio = -1,
           bool aligned = true),
          kVision,
          "For each box, times `spatial_scale`, a grid of bins that each average bilinear samples "
          "of x: `sampling_ratio` along each axis, or if that is not positive, one for each pixel. "
          "`aligned` puts the centres of pixels at halves. A box without area then has no samples, "
          "and gives zeros.");
NAUGHT_OP(Tensor, roi_pool,
          (const Tensor& x, const Tensor& boxes, const Tensor& boxes_num,
           const Integers& output_size, double spatial_scale = 1.0),
          kVision,
          "For each box, times `spatial_scale` and rounded, a grid of bins that each take their "
          "first largest pixel of x, or 0 if they have none.");

NAUGHT_OP(Tensor, nms,
          (const Tensor& boxes, double iou_threshold = 0.3,
           const std::optional<Tensor>& scores = {},
           const std::optional<Tensor>& category_idxs = {},
           const std::optional<Integers>& categories = {}, std::optional<int64_t> top_k = {}),
          kVision,
          "The positions of at most `top_k` boxes, taken by falling score or else in order, that "
          "overlap no box taken before in their category by more than `iou_threshold`. With "
          "`categories`, only boxes of those are taken.");
NAUGHT_OP(Results, generate_proposals,
          (const Tensor& scores, const Tensor& bbox_deltas, const Tensor& img_size,
           const Tensor& anchors, const Tensor& variances, int64_t pre_nms_top_n = 6000,
           int64_t post_nms_top_n = 1000, double nms_thresh = 0.5, double min_size = 0.1,
           double eta = 1.0, bool pixel_offset = false, bool return_rois_num = false),
          kVision,
          "Each image's best anchors, decoded, clipped to `img_size` (height, width), rid of those "
          "with a side below max(min_size, 1), and thinned by nms. Each box taken multiplies a "
          "threshold above 0.5 by `eta`. Gives the boxes, their scores, and their number for each "
          "image or None. No gradient flows into proposals.");
NAUGHT_OP(std::vector<Tensor>, distribute_fpn_proposals,
          (const Tensor& fpn_rois, int64_t min_level, int64_t max_level, int64_t refer_level,
           double refer_scale, bool pixel_offset = false,
           const std::optional<Tensor>& rois_num = {}),
          kVision,
          "Sends each box to the level refer_level + floor(log2(sqrt(area) / refer_scale)), within "
          "the limits. Gives the boxes of each level; the index that restores their order once "
          "they are joined; and with `rois_num`, each level's number for each image. No gradient "
          "flows into proposals.");

NAUGHT_OP(Tensor, box_coder,
          (const Tensor& prior_box,
           const std::optional<std::variant<Numbers, Tensor>>& prior_box_var,
           const Tensor& target_box, std::string_view code_type = "encode_center_size",
           bool box_normalized = true, int64_t axis = 0),
          kVision,
          "Encodes each of the boxes [N, 4] against each of the priors [M, 4], as a shift and the "
          "logarithm of a stretch, divided by the variances. 'decode_center_size' turns such codes "
          "[N, M, 4] back into boxes, with the priors repeated along `axis`. A box that is not "
          "normalized includes its last pixel.");
NAUGHT_OP(Results, prior_box,
          (const Tensor& input, const Tensor& image, const Numbers& min_sizes,
           const std::optional<Numbers>& max_sizes = {}, const Numbers& aspect_ratios = {1.0},
           const Numbers& variance = {0.1, 0.1, 0.2, 0.2}, bool flip = false, bool clip = false,
           const Numbers& steps = {0.0, 0.0}, double offset = 0.5,
           bool min_max_aspect_ratios_order = false),
          kVision,
          "SSD's prior boxes and their variances, both [H, W, priors, 4], for the cells of the "
          "feature map `input`, as fractions of `image`. Of both, only the spatial sizes count.");
NAUGHT_OP(
    Results, yolo_box,
    (const Tensor& x, const Tensor& img_size, const Numbers& anchors, int64_t class_num,
     double conf_thresh, int64_t downsample_ratio, bool clip_bbox = true, double scale_x_y = 1.0,
     bool iou_aware = false, double iou_aware_factor = 0.5),
    kVision,
    "The boxes [N, M, 4] and scores [N, M, class_num] that a YOLOv3 head predicts, for images "
    "of `img_size` (height, width). Both are zeros where the confidence is below "
    "`conf_thresh`.");

}  // namespace naught
