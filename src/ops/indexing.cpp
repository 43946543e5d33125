#include "naught/indexing.h"

#include "base/fail.h"
#include "core/compact.h"
#include "core/index.h"
#include "core/map.h"
#include "core/views.h"
#include "ops/positions.h"

namespace naught {
namespace {

Cut range_of(const Slice& slice, int64_t size) {
  if (slice.step == 0) fail<ValueError>("a slice's step must not be 0");
  const int64_t step = std::clamp(slice.step, -size - 1, size + 1);
  const int64_t first = step > 0 ? 0 : -1;
  const int64_t last = first + size;
  const auto bound = [&](std::optional<int64_t> at, int64_t fallback) {
    return at ? std::clamp(*at < 0 ? *at + size : *at, first, last) : fallback;
  };
  const int64_t start = bound(slice.start, step > 0 ? first : last);
  const int64_t stop = bound(slice.stop, step > 0 ? last : first);
  const int64_t distance = std::max<int64_t>(step > 0 ? stop - start : start - stop, 0);
  return {Cut::kRange, start, ceil_div(distance, std::abs(step)), step};
}

const Tensor* mask_in(const Index& index) {
  const auto* tensor = std::get_if<Tensor>(&index);
  return tensor != nullptr && tensor->dtype() == DType::boolean ? tensor : nullptr;
}

int axes_taken(const Index& index) {
  if (const Tensor* mask = mask_in(index)) return mask->ndim();
  return std::holds_alternative<NewAxis>(index) || std::holds_alternative<Ellipsis>(index) ? 0 : 1;
}

/// A subscript as a view, followed by a lookup if it has tensors.
class Subscript {
 public:
  Subscript(const Tensor& x, const std::vector<Index>& entries) : x_(x) {
    int taken = 0;
    for (const Index& entry : entries) taken += axes_taken(entry);
    if (taken > x.ndim()) {
      fail<IndexError>("{} indices are too many for shape {}", taken, x.shape());
    }
    if (std::ranges::count(entries, Index(Ellipsis()).index(), &Index::index) > 1) {
      fail<IndexError>("a subscript may hold only one ellipsis");
    }
    spare_ = x.ndim() - taken;
    // As in NumPy, the looked-up axes go first unless their entries stand together.
    int runs = 0;
    bool in_run = false;
    for (const Index& entry : entries) {
      const bool looks_up =
          std::holds_alternative<Tensor>(entry) || std::holds_alternative<int64_t>(entry);
      if (looks_up && !in_run) position_ = runs++ == 0 ? view_axis_ : 0;
      in_run = looks_up;
      std::visit([&](const auto& part) { add(part); }, entry);
    }
    view = sliced(x, cuts_);
    if (!indices.empty()) line_up();
  }

  Tensor view;
  std::vector<Tensor> indices;

 private:
  int64_t size() const { return x_.shape()[axis_]; }
  void keep(const Cut& cut) {
    cuts_.emplace_back(cut);
    axis_ += cut.kind == Cut::kNewAxis ? 0 : 1;
    view_axis_ += cut.kind == Cut::kPoint ? 0 : 1;
  }
  void look_up(Tensor index, const Cut& cut) {
    indices.push_back(std::move(index));
    looked_up_.push_back(view_axis_);
    keep(cut);
  }

  void add(int64_t at) {
    if (at < -size() || at >= size()) {
      fail<IndexError>("index {} is out of range for axis {} of size {}", at, axis_, size());
    }
    keep({Cut::kPoint, at < 0 ? at + size() : at});
  }
  void add(const Slice& slice) { keep(range_of(slice, size())); }
  void add(NewAxis /*entry*/) { keep({Cut::kNewAxis}); }
  void add(Ellipsis /*entry*/) {
    for (int i = 0; i < spare_; ++i) add(Slice());
  }
  void add(const Tensor& given) {
    // Lists and arrays arrive on the CPU.
    const Tensor index = given.place() == Place() ? given.to(x_.place()) : given;
    if (index.dtype() != DType::boolean) {
      return look_up(checked_index(index, size()), range_of({}, size()));
    }
    if (index.ndim() == 0) return look_up(true_positions(unsqueezed(index, 0))[0], {Cut::kNewAxis});
    if (index.shape() != x_.shape().slice(axis_, axis_ + index.ndim())) {
      fail<IndexError>("a mask of shape {} does not match shape {} from axis {}", index.shape(),
                       x_.shape(), axis_);
    }
    for (Tensor& positions : true_positions(index)) look_up(positions, range_of({}, size()));
  }

  /// Brings the looked-up axes to the front, and shapes the rest and the indices to broadcast.
  void line_up() {
    Shape common;
    for (const Tensor& index : indices) {
      const Shape before = common;
      if (!broadcast_into(common, index.shape())) {
        fail<IndexError>("indices of shapes {} and {} do not broadcast", before, index.shape());
      }
    }
    Shape order = looked_up_;
    for (int axis = 0; axis < view.ndim(); ++axis) {
      if (std::ranges::find(looked_up_, axis) == looked_up_.end()) order.push_back(axis);
    }
    view = permuted(view, order);
    const Shape shape = view.shape();
    const int split = looked_up_.rank() + position_;
    view =
        reshaped(view, shape.slice(0, split) + Shape::filled(position_ > 0 ? common.rank() : 0, 1) +
                           shape.slice(split, shape.rank()));
    for (Tensor& index : indices) {
      index = reshaped(index, index.shape() + Shape::filled(shape.rank() - split, 1));
    }
  }

  const Tensor& x_;
  SmallVector<Cut, kMaxRank> cuts_;
  int axis_ = 0;
  int view_axis_ = 0;
  /// The axes that an ellipsis stands for.
  int spare_ = 0;
  Shape looked_up_;
  /// Where the indices' shape goes among the other axes.
  int position_ = 0;
};

/// The subscript's only entry, if that is a mask of the whole tensor.
const Tensor* whole_mask(const Tensor& x, const std::vector<Index>& indices) {
  const Tensor* mask = indices.size() == 1 ? mask_in(indices[0]) : nullptr;
  return mask != nullptr && mask->shape() == x.shape() && mask->place() == x.place() ? mask
                                                                                     : nullptr;
}

/// NumPy lets a value have extra leading axes of size 1.
Tensor without_leading_ones(const Tensor& value) {
  Shape shape = value.shape();
  while (shape.rank() > 0 && shape[0] == 1) shape.erase(0);
  return reshaped(value, shape);
}

}  // namespace

std::pair<Tensor, std::vector<Tensor>> resolve_subscript(const Tensor& x,
                                                         const std::vector<Tensor>& entries) {
  Subscript subscript(x, {entries.begin(), entries.end()});
  return {std::move(subscript.view), std::move(subscript.indices)};
}

Tensor getitem(const Tensor& x, const std::vector<Index>& indices) {
  const Call call;
  if (const Tensor* mask = whole_mask(x, indices)) return compress(x, *mask);
  const Subscript subscript(x, indices);
  return subscript.indices.empty() ? subscript.view : lookup(subscript.view, subscript.indices);
}

void setitem(Tensor& x, const std::vector<Index>& indices, const Operand& value) {
  static constinit const Formula kReplace(
      Domain::kAny, [](Raw mask, Value fresh, Value old) { return select(mask, fresh, old); });
  const Call call;
  const Tensor values = without_leading_ones(value_for(x, value));
  if (const Tensor* mask = whole_mask(x, indices); mask != nullptr && values.ndim() == 0) {
    return map_into(x, kReplace, {*mask, values, x});
  }
  const Subscript subscript(x, indices);
  if (subscript.indices.empty()) return map_into(subscript.view, kIdentity, {values});
  scatter_into(subscript.view, subscript.indices, values);
}

}  // namespace naught
