#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/compact.h"
#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/scan.h"
#include "core/views.h"
#include "device/routines/detection.h"
#include "naught/operators.h"
#include "naught/ops/detection.h"
#include "naught/ops/reduction.h"
#include "ops/boxes.h"
#include "ops/positions.h"
#include "ops/sampling.h"

// Choosing among boxes.

namespace naught {
namespace {

constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

/// Each choice depends on those before it, so this runs on the host.
Tensor survivors(const routine::Suppress& settings, const Tensor& boxes, const Tensor& groups = {},
                 const Tensor& eligible = {}) {
  return run_on_host(settings, {{{boxes.shape()[0]}, DType::boolean}}, {boxes, groups, eligible},
                     {})[0];
}

Tensor rows_at(const Tensor& matrix, const Tensor& positions) {
  return lookup(matrix, {unsqueezed(positions, positions.ndim())});
}

void check_one_for_each(const Tensor& values, std::string_view name, const Tensor& boxes) {
  if (values.shape() != Shape{boxes.shape()[0]}) {
    fail<ValueError>("{} must have shape [{}], not {}", name, boxes.shape()[0], values.shape());
  }
}

Tensor as_floating(const Tensor& x, std::string_view name) {
  if (is_complex(x.dtype())) fail<TypeError>("{} must be real, not {}", name, x.dtype());
  return convert(x, computed_as(is_floating(x.dtype()) ? x.dtype() : get_default_dtype()));
}

Tensor is_among(const Tensor& ids, const Integers& chosen) {
  const Tensor list = Tensor::from_host(chosen.data(), {std::ssize(chosen)}, DType::int64);
  return any(unsqueezed(ids, 1) == list.to(ids.place()), 1);
}

/// [N, C, H, W] as [N, H W C / width, width].
Tensor by_anchor(const Tensor& x, int64_t anchors, const Shape& width) {
  return reshaped(permuted(x, {0, 2, 3, 1}), Shape{x.shape()[0], anchors} + width);
}

}  // namespace

Tensor nms(const Tensor& boxes, double iou_threshold, const std::optional<Tensor>& scores,
           const std::optional<Tensor>& category_idxs, const std::optional<Integers>& categories,
           std::optional<int64_t> top_k) {
  const Call call;
  const NoGrad no_grad;
  const Tensor corners = as_floating(boxes, "boxes");
  check_boxes(boxes, "boxes");
  if (top_k.value_or(0) < 0) fail<ValueError>("top_k must not be negative, but is {}", *top_k);
  if (categories && !category_idxs) fail<ValueError>("categories needs category_idxs");
  if (scores) {
    check_one_for_each(*scores, "scores", boxes);
    if (is_complex(scores->dtype())) {
      fail<TypeError>("scores must be real, not {}", scores->dtype());
    }
  }
  const routine::Suppress settings{iou_threshold, top_k.value_or(kNoLimit)};
  const Tensor order = scores ? sorted_positions(*scores, /*descending=*/true)
                              : iota(boxes.shape()[0], boxes.place());
  if (!category_idxs) return compress(order, survivors(settings, rows_at(corners, order)));

  check_one_for_each(*category_idxs, "category_idxs", boxes);
  if (!is_integer(category_idxs->dtype())) {
    fail<TypeError>("category_idxs must be integers, not {}", category_idxs->dtype());
  }
  const Tensor ids = lookup(convert(*category_idxs, DType::int64), {order});
  const Tensor grouping = sorted_positions(ids, /*descending=*/false);
  const Tensor groups = lookup(ids, {grouping});
  const Tensor kept = survivors(settings, rows_at(corners, lookup(order, {grouping})), groups,
                                categories ? is_among(groups, *categories) : Tensor());
  const Tensor found = compress(order, scatter_add(order.shape(), {grouping}, kept));
  return narrowed(found, 0, 0, std::min(found.numel(), settings.limit));
}

Results generate_proposals(const Tensor& scores, const Tensor& bbox_deltas, const Tensor& img_size,
                           const Tensor& anchors, const Tensor& variances, int64_t pre_nms_top_n,
                           int64_t post_nms_top_n, double nms_thresh, double min_size, double eta,
                           bool pixel_offset, bool return_rois_num) {
  static constinit const Formula kClipped(Domain::kAny, [](Value edge, Value extent, Value margin) {
    return max(min(edge, extent - margin), 0);
  });
  static constinit const Formula kLargeEnough(
      Domain::kAny, [](Value x1, Value y1, Value x2, Value y2, Value margin, Value least) {
        return (x2 - x1 + margin >= least) & (y2 - y1 + margin >= least);
      });
  const Call call;
  const NoGrad no_grad;
  const DType result = common_floating({{"scores", scores},
                                        {"bbox_deltas", bbox_deltas},
                                        {"anchors", anchors},
                                        {"variances", variances}});
  const Shape& maps = scores.shape();
  if (maps.rank() != 4 || bbox_deltas.shape() != Shape{maps[0], 4 * maps[1], maps[2], maps[3]}) {
    fail<ValueError>(
        "scores and bbox_deltas must have shapes [N, A, H, W] and [N, 4 A, H, W], not {} and {}",
        maps, bbox_deltas.shape());
  }
  const int64_t count = maps[0];
  const int64_t total = maps.slice(1, 4).product();
  check_image_sizes(img_size, count);
  if (anchors.numel() != 4 * total || variances.numel() != 4 * total) {
    fail<ValueError>("anchors and variances must each hold {} boxes, but have shapes {} and {}",
                     total, anchors.shape(), variances.shape());
  }

  const DType dtype = computed_as(result);
  const int64_t ranked = std::min(pre_nms_top_n > 0 ? pre_nms_top_n : kNoLimit, total);
  const Tensor all_scores = by_anchor(scores, total, {});
  const Tensor best = narrowed(sorted_positions(all_scores, /*descending=*/true), 1, 0, ranked);
  const Tensor images = unsqueezed(iota(count, scores.place()), 1);
  const auto of_best = [&](const Tensor& table) {
    return convert(rows_at(reshaped(table, {total, 4}), best), dtype);
  };
  const Tensor codes =
      lookup(by_anchor(bbox_deltas, total, {4}), {unsqueezed(images, 2), unsqueezed(best, 2)});

  const double margin = pixel_offset ? 1 : 0;
  std::vector<Tensor> edges =
      decoded(of_best(anchors), of_best(variances), codes, {margin, std::log(1000.0 / 16)});
  const std::vector<Tensor> extents = columns_of(unsqueezed(convert(img_size, dtype), 1));
  for (int i = 0; i < 4; ++i) edges[i] = map(kClipped, {edges[i], extents[1 - i % 2], margin});
  const Tensor eligible =
      map(kLargeEnough, {edges[0], edges[1], edges[2], edges[3], margin, std::max(min_size, 1.0)});

  const Tensor boxes = reshaped(joined(edges, 2), {count * ranked, 4});
  const routine::Suppress settings{nms_thresh > 0 ? nms_thresh : kInfinity,
                                   post_nms_top_n > 0 ? post_nms_top_n : kNoLimit,
                                   std::min(eta, 1.0), margin};
  const Tensor kept = survivors(settings, boxes, broadcast(images, best.shape()), eligible);
  const Tensor chosen = true_positions(kept)[0];
  return {
      convert(rows_at(boxes, chosen), result),
      convert(rows_at(reshaped(lookup(all_scores, {images, best}), {count * ranked, 1}), chosen),
              result),
      return_rois_num ? sum(reshaped(kept, best.shape()), 1, DType::int32) : Tensor()};
}

std::vector<Tensor> distribute_fpn_proposals(const Tensor& fpn_rois, int64_t min_level,
                                             int64_t max_level, int64_t refer_level,
                                             double refer_scale, bool pixel_offset,
                                             const std::optional<Tensor>& rois_num) {
  // Counted from the lowest.
  static constinit const Formula kLevel(Domain::kAny, [](Value x1, Value y1, Value x2, Value y2,
                                                         Value margin, Value scale, Value refer,
                                                         Value top) {
    const Value area = select((x2 < x1) | (y2 < y1), 0, (x2 - x1 + margin) * (y2 - y1 + margin));
    const Value level = floor(log2(sqrt(area) / scale + 1e-6) + refer);
    return select(level > 0, min(level, top), 0);
  });
  constexpr int64_t kHighestLevel = 100;
  const Call call;
  const NoGrad no_grad;
  const DType dtype = computed_as(common_floating({{"fpn_rois", fpn_rois}}));
  check_boxes(fpn_rois, "fpn_rois");
  if (min_level < 0 || max_level < min_level || max_level > kHighestLevel) {
    fail<ValueError>("min_level and max_level must rise from 0 to at most {}, but are {} and {}",
                     kHighestLevel, min_level, max_level);
  }
  if (!(refer_scale > 0)) fail<ValueError>("refer_scale must be positive, not {}", refer_scale);

  const int64_t levels = max_level - min_level + 1;
  const std::vector<Tensor> edge = columns_of(convert(fpn_rois, dtype));
  const Shape each{fpn_rois.shape()[0]};
  const double refer = static_cast<double>(refer_level) - static_cast<double>(min_level);
  const Tensor level = reshaped(
      map(kLevel,
          {edge[0], edge[1], edge[2], edge[3], pixel_offset, refer_scale, refer, levels - 1},
          DType::int64),
      each);

  std::vector<Tensor> results;
  std::vector<Tensor> members;
  const Tensor places = iota(each[0], level.place());
  for (int64_t i = 0; i < levels; ++i) {
    results.push_back(rows_at(fpn_rois, members.emplace_back(compress(places, level == i))));
  }
  const Tensor order = joined(members, 0);
  const Tensor ranks = convert(iota(order.numel(), order.place()), DType::int32);
  results.push_back(unsqueezed(scatter_add(each, {order}, ranks), 1));
  if (!rois_num) return results;

  const Tensor images = images_of(fpn_rois, *rois_num, "rois_num");
  const Tensor counts =
      scatter_add({levels * rois_num->numel()}, {level * rois_num->numel() + images},
                  filled({}, 1, DType::int32, level.place()));
  for (const Tensor& row : pieces(counts, 0, std::vector(levels, rois_num->numel()))) {
    results.push_back(row);
  }
  return results;
}

}  // namespace naught
