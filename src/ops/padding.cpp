#include "naught/ops/padding.h"

#include <cctype>

#include "base/fail.h"
#include "core/map.h"
#include "core/patchwork.h"
#include "core/views.h"
#include "naught/ops/manipulation.h"
#include "ops/padded.h"

namespace naught {
namespace {

void check_widths(const Tensor& x, int axis, int64_t before, int64_t after, PadMode mode) {
  constexpr int64_t kMaxWidth = int64_t{1} << 58;
  const int64_t size = x.shape()[axis];
  const int64_t widest = std::max(before, after);
  if (widest > kMaxWidth || std::min(before, after) < -size || before + size + after < 0) {
    fail<ValueError>("axis {} of shape {} cannot be padded by {} and {}", axis, x.shape(), before,
                     after);
  }
  if (mode == PadMode::constant || widest <= 0) return;
  if (size <= (mode == PadMode::reflect ? widest : 0)) {
    fail<ValueError>("axis {} of shape {} has too few elements to make a margin of {} from", axis,
                     x.shape(), widest);
  }
}

/// The runs before and after an axis of `size`.
std::pair<Run, Run> margins(int64_t before, int64_t size, int64_t after, PadMode mode) {
  switch (mode) {
    case PadMode::reflect:
      return {{Run::kAgain, before, before, -1}, {Run::kAgain, after, size - 2, -1}};
    case PadMode::replicate:
      return {{Run::kAgain, before, 0, 0}, {Run::kAgain, after, size - 1, 0}};
    case PadMode::circular: return {{Run::kAgain, before, size - before}, {Run::kAgain, after, 0}};
    default: return {{Run::kFill, before}, {Run::kFill, after}};
  }
}

bool has_channels_last(std::string_view data_format, const Tensor& x) {
  constexpr std::array<std::string_view, 6> kFormats{"NCL",  "NLC",   "NCHW",
                                                     "NHWC", "NCDHW", "NDHWC"};
  std::string format(data_format);
  for (char& letter : format) letter = static_cast<char>(std::toupper(uint8_t(letter)));
  if (std::ranges::count(kFormats, format) == 0 || std::ssize(format) != x.ndim()) {
    fail<ValueError>("data_format '{}' does not suit shape {}", data_format, x.shape());
  }
  return format.back() == 'C';
}

}  // namespace

PadMode parse_pad_mode(std::string_view mode) {
  if (mode == "constant") return PadMode::constant;
  if (mode == "reflect") return PadMode::reflect;
  if (mode == "replicate") return PadMode::replicate;
  if (mode == "circular") return PadMode::circular;
  fail<ValueError>("mode must be 'constant', 'reflect', 'replicate' or 'circular', not '{}'", mode);
}

Tensor padded(const Tensor& x, const Shape& before, const Shape& after, PadMode mode,
              const Scalar& value) {
  Pattern pattern;
  Shape laps = x.shape();
  SmallVector<Cut, kMaxRank> kept;
  bool cuts = false;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    check_widths(x, axis, before[axis], after[axis], mode);
    const int64_t size = x.shape()[axis];
    int64_t front = std::max<int64_t>(before[axis], 0);
    int64_t back = std::max<int64_t>(after[axis], 0);
    kept.emplace_back(Cut{Cut::kRange, front - before[axis], before[axis] + size + after[axis]});
    cuts |= before[axis] < 0 || after[axis] < 0;
    // A margin that goes round more than once starts with whole copies of x.
    const bool goes_round = mode == PadMode::circular && std::max(front, back) > size;
    laps[axis] = goes_round ? front / size + 1 + back / size : 1;
    if (goes_round) std::tie(front, back) = std::pair(front % size, back % size);
    const auto [first, last] = margins(front, size * laps[axis], back, mode);
    pattern.add_axis({first, {Run::kFirst, size * laps[axis]}, last});
  }
  const bool tiles = std::ranges::any_of(laps, [](int64_t count) { return count > 1; });
  const Tensor whole = patchwork(tiles ? tile(x, laps) : x, pattern, value);
  return cuts ? dense_copy_if_needed(sliced(whole, kept)) : whole;
}

Tensor pad(const Tensor& x, const Integers& pad, std::string_view mode, Scalar value,
           std::optional<std::string_view> data_format, bool pad_from_left_axis) {
  const Call call;
  const PadMode kind = parse_pad_mode(mode);
  const int rank = x.ndim();
  const int64_t count = pad.is_single ? 2 * (rank - 2) : std::ssize(pad);
  const bool spatial = kind != PadMode::constant || count == 2 * (rank - 2);
  const int end = spatial && data_format && has_channels_last(*data_format, x) ? rank - 1 : rank;
  if (count < 0 || count % 2 != 0 || count > 2 * end) {
    fail<ValueError>("pad must list two widths for each padded axis of shape {}, but has {}",
                     x.shape(), pad.size());
  }
  const bool from_first = !spatial && pad_from_left_axis && count == 2 * rank;
  Shape before = Shape::filled(rank, 0);
  Shape after = before;
  for (int64_t i = 0; i < count; ++i) {
    (i % 2 == 0 ? before : after)[from_first ? i / 2 : end - 1 - i / 2] =
        pad[pad.is_single ? 0 : i];
  }
  return padded(x, before, after, kind, value);
}

Tensor zeropad2d(const Tensor& x, const Integers& padding, std::string_view data_format) {
  const Call call;
  if (x.ndim() != 4 || (!padding.is_single && padding.size() != 4)) {
    fail<ValueError>("expected 4 axes and 4 widths, but x has shape {} and padding has {}",
                     x.shape(), padding.size());
  }
  return pad(x, padding, "constant", 0, data_format);
}

}  // namespace naught
