#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/activation.h"
#include "naught/ops/arithmetic.h"
#include "naught/ops/detection.h"
#include "ops/boxes.h"
#include "ops/floating.h"
#include "ops/sampling.h"

// Boxes that are told relative to others.

namespace naught {
namespace {

void check_count(const Numbers& numbers, std::string_view name, size_t count) {
  if (numbers.size() != count) {
    fail<ValueError>("{} must have {} numbers, not {}", name, count, numbers.size());
  }
}

void check_positive(const Numbers& numbers, std::string_view name) {
  for (const double number : numbers) {
    if (!(number > 0)) fail<ValueError>("{} must be positive, but has {}", name, number);
  }
}

void check_images(const Tensor& x, std::string_view name) {
  if (x.ndim() != 4) fail<ValueError>("{} must have 4 axes, not shape {}", name, x.shape());
}

/// [boxes, 4] or [1, 4].
Tensor variances_of(const std::optional<std::variant<Numbers, Tensor>>& given,
                    const Tensor& priors) {
  if (!given) return filled({1, 4}, 1, priors.dtype(), priors.place());
  if (const auto* numbers = std::get_if<Numbers>(&*given)) {
    check_count(*numbers, "prior_box_var", 4);
    return table_of(*numbers, {1, 4}, priors.dtype(), priors.place());
  }
  const auto& each = std::get<Tensor>(*given);
  require_floating(each, "prior_box_var");
  if (each.shape() != priors.shape()) {
    fail<ValueError>("prior_box_var must have the shape {} of prior_box, not {}", priors.shape(),
                     each.shape());
  }
  return convert(each, priors.dtype());
}

std::vector<Tensor> encoded(const Tensor& priors, const Tensor& variances, const Tensor& boxes,
                            double margin) {
  static constinit const Formula kShift(
      Domain::kAny, [](Value from, Value to, Value low, Value high, Value margin, Value unit) {
        const Value size = high - low + margin;
        return ((from + to) * 0.5 - (low + size * 0.5)) / size / unit;
      });
  static constinit const Formula kStretch(
      Domain::kAny, [](Value from, Value to, Value low, Value high, Value margin, Value unit) {
        return log(abs((to - from + margin) / (high - low + margin))) / unit;
      });
  // Every box meets every prior, so the columns of the priors are worth making dense.
  const auto dense_columns = [](const Tensor& x) {
    std::vector<Tensor> columns = columns_of(x);
    for (Tensor& column : columns) column = dense_copy_if_needed(column);
    return columns;
  };
  const std::vector<Tensor> prior = dense_columns(priors);
  const std::vector<Tensor> unit = dense_columns(variances);
  const std::vector<Tensor> box = columns_of(unsqueezed(boxes, 1));
  std::vector<Tensor> codes(4);
  for (int i = 0; i < 4; ++i) {
    const int k = i % 2;
    codes[i] = map(i < 2 ? kShift : kStretch,
                   {box[k], box[k + 2], prior[k], prior[k + 2], margin, unit[i]});
  }
  return codes;
}

/// Those other than 1, without repeats.
std::vector<double> oblong_ratios(const Numbers& aspect_ratios, bool flip) {
  std::vector<double> ratios;
  for (const double ratio : aspect_ratios) {
    const auto same = [&](double other) { return std::abs(ratio - other) < 1e-6; };
    if (same(1) || std::ranges::any_of(ratios, same)) continue;
    ratios.push_back(ratio);
    if (flip) ratios.push_back(1 / ratio);
  }
  return ratios;
}

/// The priors of a cell whose centre is 0, as a list of their edges.
std::vector<double> centered_priors(const Numbers& min_sizes, const Numbers& max_sizes,
                                    const std::vector<double>& ratios, bool squares_first) {
  std::vector<double> edges;
  const auto add = [&](double size, double ratio) {
    const double x = size * std::sqrt(ratio) / 2;
    const double y = size / std::sqrt(ratio) / 2;
    edges.insert(edges.end(), {-x, -y, x, y});
  };
  for (size_t i = 0; i < min_sizes.size(); ++i) {
    const auto add_larger_square = [&] {
      if (i < max_sizes.size()) add(std::sqrt(min_sizes[i] * max_sizes[i]), 1);
    };
    add(min_sizes[i], 1);
    if (squares_first) add_larger_square();
    for (const double ratio : ratios) add(min_sizes[i], ratio);
    if (!squares_first) add_larger_square();
  }
  return edges;
}

}  // namespace

Tensor box_coder(const Tensor& prior_box,
                 const std::optional<std::variant<Numbers, Tensor>>& prior_box_var,
                 const Tensor& target_box, std::string_view code_type, bool box_normalized,
                 int64_t axis) {
  const Call call;
  const DType result = common_floating({{"prior_box", prior_box}, {"target_box", target_box}});
  check_boxes(prior_box, "prior_box");
  if (axis != 0 && axis != 1) fail<ValueError>("axis must be 0 or 1, not {}", axis);
  const Tensor priors = convert(prior_box, computed_as(result));
  const Tensor targets = convert(target_box, priors.dtype());
  const Tensor variances = variances_of(prior_box_var, priors);
  const double margin = box_normalized ? 0 : 1;

  if (code_type == "encode_center_size") {
    check_boxes(target_box, "target_box");
    return convert(joined(encoded(priors, variances, targets, margin), 2), result);
  }
  if (code_type != "decode_center_size") {
    fail<ValueError>("code_type must be 'encode_center_size' or 'decode_center_size', not '{}'",
                     code_type);
  }
  const Shape& shape = targets.shape();
  if (shape.rank() != 3 || shape[2] != 4 || shape[1 - axis] != priors.shape()[0]) {
    fail<ValueError>(
        "target_box must have shape [N, M, 4], with the {} priors along axis {}, not {}",
        priors.shape()[0], 1 - axis, shape);
  }
  const auto along = static_cast<int>(axis);
  return convert(
      joined(decoded(unsqueezed(priors, along), unsqueezed(variances, along), targets, {margin}),
             2),
      result);
}

Results prior_box(const Tensor& input, const Tensor& image, const Numbers& min_sizes,
                  const std::optional<Numbers>& max_sizes, const Numbers& aspect_ratios,
                  const Numbers& variance, bool flip, bool clip, const Numbers& steps,
                  double offset, bool min_max_aspect_ratios_order) {
  static constinit const Formula kEdge(
      Domain::kAny, [](Value reach, Value column, Value row, Value offset, Value step_x,
                       Value step_y, Value width, Value height) {
        const Value is_x = (position_of(reach) & 1) == 0;
        const Value center = select(is_x, (column + offset) * step_x, (row + offset) * step_y);
        return (center + reach) / select(is_x, width, height);
      });
  const Call call;
  const DType result = common_floating({{"input", input}});
  check_images(input, "input");
  check_images(image, "image");
  const Numbers larger = max_sizes.value_or(Numbers());
  if (!larger.empty()) check_count(larger, "max_sizes", min_sizes.size());
  check_count(variance, "variance", 4);
  check_count(steps, "steps", 2);
  check_positive(min_sizes, "min_sizes");
  check_positive(larger, "max_sizes");
  check_positive(aspect_ratios, "aspect_ratios");

  const Place place = input.place();
  const std::vector<double> edges = centered_priors(
      min_sizes, larger, oblong_ratios(aspect_ratios, flip), min_max_aspect_ratios_order);
  const Shape shape{input.shape()[2], input.shape()[3], std::ssize(edges) / 4, 4};
  const auto step = [&](int k) {
    if (steps[0] != 0 && steps[1] != 0) return steps[k];
    return static_cast<double>(image.shape()[3 - k]) / static_cast<double>(input.shape()[3 - k]);
  };
  const Tensor boxes = map(kEdge,
                           {table_of(edges, shape.slice(2, 4), computed_as(result), place),
                            upright(iota(shape[1], place), 2), upright(iota(shape[0], place), 3),
                            offset, step(0), step(1), image.shape()[3], image.shape()[2]},
                           result);
  return {clip ? naught::clip(boxes, 0, 1) : boxes,
          copy(broadcast(table_of(variance, {4}, result, place), shape), result)};
}

Results yolo_box(const Tensor& x, const Tensor& img_size, const Numbers& anchors, int64_t class_num,
                 double conf_thresh, int64_t downsample_ratio, bool clip_bbox, double scale_x_y,
                 bool iou_aware, double iou_aware_factor) {
  static constinit const Formula kWeighed(Domain::kAny,
                                          [](Value confidence, Value iou, Value factor) {
                                            return pow(confidence, 1 - factor) * pow(iou, factor);
                                          });
  // The centre and the anchor count cells.
  static constinit const Formula kEdge(
      Domain::kAny, [](Value within, Value cell, Value scale, Value stretch, Value anchor,
                       Value side, Value extent, Value cells, Raw clips) {
        const Value center = cell + 0.5 + (within - 0.5) * scale;
        const Value edge = (center + side * exp(stretch) * anchor * 0.5) * extent / cells;
        return select(clips, select(side < 0, max(edge, 0), min(edge, extent - 1)), edge);
      });
  static constinit const Formula kIfConfident(
      Domain::kAny,
      [](Value x, Value confidence, Value least) { return select(confidence < least, 0, x); });
  static constinit const Formula kScore(Domain::kAny,
                                        [](Value share, Value confidence, Value least) {
                                          return select(confidence < least, 0, share * confidence);
                                        });
  const Call call;
  const DType result = common_floating({{"x", x}});
  check_images(x, "x");
  const int64_t count = x.shape()[0];
  check_image_sizes(img_size, count);
  if (anchors.size() % 2 != 0) {
    fail<ValueError>("anchors must be pairs of a width and a height, not {} numbers",
                     anchors.size());
  }
  if (class_num < 0) fail<ValueError>("class_num must not be negative, but is {}", class_num);
  if (downsample_ratio <= 0) {
    fail<ValueError>("downsample_ratio must be positive, not {}", downsample_ratio);
  }
  const int64_t kinds = std::ssize(anchors) / 2;
  const int64_t leading = iou_aware ? kinds : 0;
  const int64_t channels = leading + 5 * kinds + checked_count({kinds, class_num});
  if (x.shape()[1] != channels) {
    fail<ValueError>("x must have {} channels for {} anchors and {} classes, not shape {}",
                     channels, kinds, class_num, x.shape());
  }

  // Everything is viewed as [images, anchors, rows, columns, fields].
  const DType dtype = computed_as(result);
  const Place place = x.place();
  const Shape cells = x.shape().slice(2, 4);
  const std::vector<Tensor> parts = pieces(convert(x, dtype), 1, {leading, channels - leading});
  const auto fields_of = [&](const Tensor& part, int64_t fields) {
    return permuted(reshaped(part, Shape{count, kinds, fields} + cells), {0, 1, 3, 4, 2});
  };
  const std::vector<Tensor> fields =
      pieces(fields_of(parts[1], 5 + class_num), 4, {1, 1, 1, 1, 1, class_num});
  Tensor confidence = sigmoid(fields[4]);
  if (iou_aware) {
    confidence = map(kWeighed, {confidence, sigmoid(fields_of(parts[0], 1)), iou_aware_factor});
  }

  const std::vector<Tensor> anchor =
      columns_of(divide(table_of(anchors, {kinds, 1, 1, 2}, dtype, place), downsample_ratio));
  const std::vector<Tensor> extent =
      columns_of(reshaped(convert(img_size, dtype), {count, 1, 1, 1, 2}));
  std::vector<Tensor> edges(4);
  for (const int k : {0, 1}) {
    const int64_t size = cells[1 - k];
    const Tensor cell = upright(iota(size, place), k + 1);
    const Tensor within = sigmoid(fields[k]);
    for (const int side : {-1, 1}) {
      const Tensor edge = map(kEdge, {within, cell, scale_x_y, fields[k + 2], anchor[k], side,
                                      extent[1 - k], size, clip_bbox});
      edges[k + 1 + side] = map(kIfConfident, {edge, confidence, conf_thresh}, result);
    }
  }
  const int64_t boxes = kinds * cells.product();
  const Tensor scores = map(kScore, {sigmoid(fields[5]), confidence, conf_thresh}, result);
  return {reshaped(joined(edges, 4), {count, boxes, 4}),
          reshaped(scores, {count, boxes, class_num})};
}

}  // namespace naught
