#include "device/routines/patchwork.h"

#include "backends/cpu/routines/offer.h"
#include "backends/cpu/sheet.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

namespace naught::cpu {
namespace {

using routine::Patchwork;

/// Writes the result in one pass, a row at a time. A row runs along `axis`, and the later axes are
/// copied whole, as blocks.
template <class T>
class Rows {
 public:
  Rows(const RoutinePlan& plan, int axis)
      : pattern_(plan.settings<Patchwork>().pattern),
        shape_(pattern_.shape()),
        strides_(contiguous_strides(plan.inputs[0]->shape)),
        axis_(axis),
        source_(plan.inputs[0]->address().as<T>()),
        result_(plan.results[0]->address().as<T>()) {
    store_element(&fill_, plan.results[0]->dtype, plan.settings<Patchwork>().fill_value);
  }

  void write(int64_t begin, int64_t end) const {
    const int64_t height = shape_[axis_ - 1];
    const int64_t width = shape_[axis_] * strides_[axis_];
    const int64_t stride = strides_[axis_ - 1];
    for (int64_t sheet = begin / height, row = sheet * height; row < end; ++sheet) {
      const T* from = sheet_at(sheet);
      for (const Run& run : pattern_.runs(axis_ - 1)) {
        const int64_t first = std::max(begin, row);
        const int64_t count = std::min(end, row + run.count) - first;
        if (count > 0 && (from == nullptr || run.kind == Run::kFill)) {
          std::fill_n(result_ + first * width, count * width, T(fill_));
        } else if (count > 0) {
          write_rows(result_ + first * width,
                     from + (run.start + (first - row) * run.step) * stride, run.step * stride,
                     count);
        }
        row += run.count;
      }
    }
  }

 private:
  /// Null if the whole sheet is constant.
  const T* sheet_at(int64_t sheet) const {
    const T* start = source_;
    for (int axis = axis_ - 2; axis >= 0; sheet /= shape_[axis--]) {
      int64_t at = sheet % shape_[axis];
      const Run* run = pattern_.runs(axis).data();
      for (; at >= run->count; ++run) at -= run->count;
      if (run->kind == Run::kFill) return nullptr;
      start += (run->start + at * run->step) * strides_[axis];
    }
    return start;
  }

  /// Each run in turn, through as many rows as stay in the L1 cache.
  void write_rows(T* to, const T* from, int64_t from_step, int64_t count) const {
    const int64_t block = strides_[axis_];
    const int64_t width = shape_[axis_] * block;
    const int64_t batch = std::max<int64_t>(8192 / (width * sizeof(T)), 1);
    for (int64_t first = 0; first < count; first += batch) {
      const int64_t rows = std::min(batch, count - first);
      T* out = to + first * width;
      for (const Run& run : pattern_.runs(axis_)) {
        const bool fills = run.kind == Run::kFill;
        const T* in = fills ? &fill_ : from + first * from_step + run.start * block;
        const auto copy = [&](int64_t at, int64_t start, int64_t step, int64_t length) {
          const int64_t in_step = fills ? 0 : from_step;
          for (int64_t row = 0; row < rows; ++row) {
            copy_row(out + row * width + at, in + row * in_step + start, step, length);
          }
        };
        if (fills || run.step == 1 || block == 1) {
          copy(0, 0, fills ? 0 : run.step, run.count * block);
        } else {
          for (int64_t i = 0; i < run.count; ++i) copy(i * block, i * run.step * block, 1, block);
        }
        out += run.count * block;
      }
    }
  }

  const Pattern& pattern_;
  const Shape& shape_;
  Shape strides_;
  int axis_;
  const T* source_;
  T* result_;
  T fill_;
};

bool patchwork(const RoutinePlan& plan) {
  const Pattern& pattern = plan.settings<Patchwork>().pattern;
  const Shape& shape = pattern.shape();
  const auto is_whole = [&](int axis) {
    const Run& run = pattern.runs(axis)[0];
    return run.kind == Run::kFirst && run.step == 1 && run.count == shape[axis] &&
           run.count == plan.inputs[0]->shape[axis];
  };
  int axis = shape.rank() - 1;
  while (axis > 0 && is_whole(axis)) --axis;
  // Long rows lose nothing by being copied patch by patch, and are shared out better that way.
  constexpr int64_t kLongRow = 1 << 14;
  if (axis < 1 || shape.slice(axis, shape.rank()).product() > kLongRow) return false;
  visit_size(size_of(plan.results[0]->dtype), [&]<class T>() {
    const Rows<T> rows(plan, axis);
    parallel_for(shape.slice(0, axis).product(), shape.product() * 2,
                 [&](int64_t begin, int64_t end) { rows.write(begin, end); });
  });
  return true;
}

const Offer kPatchwork(typeid(Patchwork), patchwork);

}  // namespace
}  // namespace naught::cpu
