#include "ops/sliding.h"

#include <cctype>
#include <numeric>

#include "base/fail.h"
#include "core/views.h"

namespace naught {
namespace {

constexpr int64_t kLargestSetting = std::numeric_limits<int32_t>::max();

int64_t checked_setting(std::string_view name, int64_t value, int64_t least) {
  if (value < least || value > kLargestSetting) {
    fail<ValueError>("{} must be from {} to {}, not {}", name, least, kLargestSetting, value);
  }
  return value;
}

/// Half before and the rest after, of what gives a window for each stride.
void pad_same(SlidingAxis& axis, int64_t length) {
  const int64_t windows = ceil_div(length, axis.stride);
  const int64_t total = std::max<int64_t>((windows - 1) * axis.stride + axis.extent() - length, 0);
  axis.before = total / 2;
  axis.after = total - axis.before;
}

void pad_by_name(Sliding& sliding, const Shape& lengths, std::string_view name, bool ceil_mode) {
  if (equal_ignoring_case(name, "SAME")) {
    for (int i = 0; i < sliding.rank; ++i) pad_same(sliding[i], lengths[i]);
  } else if (!equal_ignoring_case(name, "VALID")) {
    fail<ValueError>("padding must be 'SAME', 'VALID' or sizes, not '{}'", name);
  } else if (ceil_mode) {
    fail<ValueError>("ceil_mode must be false when padding is 'VALID'");
  }
}

void pad_by_sizes(Sliding& sliding, const Integers& padding, bool channels_last) {
  const int rank = sliding.rank;
  std::span<const int64_t> sizes(padding);
  if (std::ssize(sizes) == 2 * (rank + 2L)) {
    const ImageFormat format{rank, channels_last};
    for (const int64_t axis : {0, format.channel_axis()}) {
      if (sizes[2 * axis] != 0 || sizes[2 * axis + 1] != 0) {
        fail<ValueError>("padding must be 0 for the batch and the channels, not [{}, {}]",
                         sizes[2 * axis], sizes[2 * axis + 1]);
      }
    }
    sizes = sizes.subspan(2L * format.first_axis(), 2L * rank);
  }
  const int64_t each = padding.is_single ? 0 : std::ssize(sizes) / rank;
  if (!padding.is_single && (each < 1 || each > 2 || each * rank != std::ssize(sizes))) {
    fail<ValueError>("padding must have {} sizes, {} sizes or {} pairs, not {} sizes", rank,
                     2 * rank, rank + 2, sizes.size());
  }
  for (int i = 0; i < rank; ++i) {
    sliding[i].before = checked_setting("padding", sizes[i * each], 0);
    sliding[i].after = checked_setting("padding", sizes[i * each + each / 2], 0);
  }
}

/// All but the lengths.
Sliding settings_of(const Shape& lengths, const Shape& kernel, const SlidingOptions& options) {
  Sliding sliding{lengths.rank()};
  const Shape stride = per_axis("stride", options.stride, sliding.rank, 1);
  const Shape dilation = per_axis("dilation", options.dilation, sliding.rank, 1);
  for (int i = 0; i < sliding.rank; ++i) {
    sliding[i] = {.kernel = checked_setting("the kernel's size", kernel[i], 0),
                  .stride = stride[i],
                  .dilation = dilation[i]};
  }
  if (const auto* sizes = std::get_if<Integers>(&options.padding)) {
    pad_by_sizes(sliding, *sizes, options.channels_last);
  } else {
    pad_by_name(sliding, lengths, std::get<std::string_view>(options.padding), options.ceil_mode);
  }
  return sliding;
}

/// The shape rule. A window that is too long for an axis has no place on an empty one. On any
/// other it is a mistake, unless it overhangs by less than a stride, which Paddle takes as a fit.
int64_t count_windows(const SlidingAxis& axis, bool ceil_mode) {
  const int64_t padded = axis.before + axis.input + axis.after;
  const int64_t room = padded - axis.extent();
  if (room >= 0) return (ceil_mode ? ceil_div(room, axis.stride) : room / axis.stride) + 1;
  if (axis.input == 0) return 0;
  if (-room >= axis.stride) {
    fail<ValueError>("a window of size {} does not fit an axis of size {}, which is {} when padded",
                     axis.extent(), axis.input, padded);
  }
  return 1;
}

}  // namespace

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto upper = [](unsigned char letter) { return std::toupper(letter); };
  return std::ranges::equal(a, b, {}, upper, upper);
}

ImageFormat format_of(const Tensor& x, int rank, std::optional<std::string_view> data_format) {
  constexpr std::array<std::array<std::string_view, 2>, Sliding::kMaxAxes> kNames{
      {{"NCL", "NLC"}, {"NCHW", "NHWC"}, {"NCDHW", "NDHWC"}}};
  const auto& [first, last] = kNames[rank - 1];
  const auto is = [&](std::string_view name, std::string_view as_width) {
    return equal_ignoring_case(*data_format, name) ||
           (rank == 1 && equal_ignoring_case(*data_format, as_width));
  };
  if (x.ndim() != rank + 2) {
    fail<ValueError>("x must have {} axes, not shape {}", rank + 2, x.shape());
  }
  if (!data_format || is(first, "NCW")) return {rank, false};
  if (is(last, "NWC")) return {rank, true};
  fail<ValueError>("data_format must be '{}' or '{}', not '{}'", first, last, *data_format);
}

Tensor with_axis_moved(const Tensor& x, int from, int to) {
  if (from == to) return x;
  Shape order = x.shape();
  std::iota(order.begin(), order.end(), 0);
  order.erase(from);
  order.insert(to, from);
  return permuted(x, order);
}

Tensor channels_first(const Tensor& images, ImageFormat format) {
  return with_axis_moved(images, format.channel_axis(), 1);
}

Tensor in_format(const Tensor& channels_first, ImageFormat format) {
  return with_axis_moved(channels_first, 1, format.channel_axis());
}

Shape per_axis(std::string_view name, const Integers& values, int rank, int64_t least) {
  if (!values.is_single && std::ssize(values) != rank) {
    fail<ValueError>("{} must be an integer or a list of {}, not a list of {}", name, rank,
                     values.size());
  }
  Shape result;
  for (int i = 0; i < rank; ++i) {
    result.push_back(checked_setting(name, values[values.is_single ? 0 : i], least));
  }
  return result;
}

Sliding sliding_over(const Shape& input, const Shape& kernel, const SlidingOptions& options) {
  Sliding sliding = settings_of(input, kernel, options);
  for (int i = 0; i < sliding.rank; ++i) {
    sliding[i].input = input[i];
    sliding[i].output = count_windows(sliding[i], options.ceil_mode);
  }
  return sliding;
}

Sliding sliding_onto(const Shape& output, const Shape& kernel, const SlidingOptions& options) {
  Sliding sliding = settings_of(output, kernel, options);
  for (int i = 0; i < sliding.rank; ++i) {
    SlidingAxis& axis = sliding[i];
    checked_count({output[i], axis.stride});
    axis.output = output[i];
    axis.input = axis.start(axis.output - 1) + axis.extent() - axis.after;
  }
  return sliding;
}

void resize_input(SlidingAxis& axis, int64_t size) {
  if (size < 0 && axis.output > 0) {
    fail<ValueError>("padding of {} and {} would leave the result an axis of size {}", axis.before,
                     axis.after, size);
  }
  axis.input = std::max<int64_t>(size, 0);
}

}  // namespace naught
