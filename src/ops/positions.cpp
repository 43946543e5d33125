#include "ops/positions.h"

#include "core/compact.h"
#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/scan.h"
#include "core/views.h"
#include "core/write.h"
#include "ops/axes.h"

namespace naught {

std::vector<Tensor> true_positions(const Tensor& mask, std::optional<int64_t> known_count) {
  static constinit const Formula kCoordinate(Domain::kAny,
                                             [](Value flat, Value stride, Value size) {
                                               return remainder(floor_divide(flat, stride), size);
                                             });
  const Tensor flat =
      compress(reshaped(iota(mask.numel(), mask.place()), mask.shape()), mask, known_count);
  if (mask.ndim() == 1) return {flat};
  const Shape strides = contiguous_strides(mask.shape());
  std::vector<Tensor> positions(mask.ndim());
  for (int axis = 0; axis < mask.ndim(); ++axis) {
    positions[axis] = map(kCoordinate, {flat, strides[axis], mask.shape()[axis]});
  }
  return positions;
}

// A position's run is the number of runs that have ended by then.
Tensor run_owners(const Tensor& lengths, int64_t total) {
  checked_count({total});
  const Tensor ends = checked_index(scan({}, lengths, 0), total + 1, /*wraps=*/false);
  const Tensor ended = scatter_add({total + 1}, {ends}, filled({}, 1, DType::int64, ends.place()));
  return scan({}, narrowed(ended, 0, 0, total), 0);
}

void check_mask(const Tensor& mask, std::string_view name) {
  if (mask.dtype() != DType::boolean) {
    fail<TypeError>("{} must be bool, not {}", name, mask.dtype());
  }
}

std::vector<Tensor> slices_along(const Tensor& x, const Tensor& positions, int axis) {
  Shape shape = Shape::filled(x.ndim() - axis, 1);
  shape[0] = positions.numel();
  std::vector<Tensor> indices(axis + 1);
  indices[axis] = positions.shape() == shape ? positions : reshaped(positions, shape);
  return indices;
}

std::vector<Tensor> elements_along(const Tensor& x, const Tensor& index, int axis,
                                   bool broadcasts) {
  std::vector<Tensor> indices(x.ndim());
  bool fits = index.ndim() == x.ndim();
  for (int other = 0; fits && other < x.ndim(); ++other) {
    const int64_t have = x.shape()[other];
    const int64_t want = index.shape()[other];
    if (other == axis || have == want) continue;
    fits = broadcasts ? have == 1 || want == 1 : want < have;
    if (fits && !broadcasts) indices[other] = slices_along(x, iota(want, x.place()), other).back();
  }
  if (!fits) {
    fail<ValueError>("indices of shape {} do not suit shape {} apart from axis {}", index.shape(),
                     x.shape(), axis);
  }
  indices[axis] = checked_index(index, x.shape()[axis]);
  return indices;
}

Coordinates::Coordinates(const Tensor& x, const Tensor& index) : source(x) {
  require_rank(index, "index", 1);
  if (!is_integer(index.dtype())) fail<TypeError>("index must be integers, not {}", index.dtype());
  if (index.shape().back() > x.ndim()) {
    fail<ValueError>("index of shape {} has more coordinates than shape {} has axes", index.shape(),
                     x.shape());
  }
  const int last = index.ndim() - 1;
  const auto count = static_cast<int>(index.shape().back());
  const Shape spread = index.shape().slice(0, last) + Shape::filled(x.ndim() - count, 1);
  shape = index.shape().slice(0, last) + x.shape().slice(count, x.ndim());
  for (int axis = 0; axis < count; ++axis) {
    const Tensor coordinate = checked_index(narrowed(index, last, axis, 1), x.shape()[axis]);
    indices.push_back(reshaped(coordinate, spread));
  }
  if (count == 0) {
    source = unsqueezed(x, 0);
    indices.push_back(filled(spread, 0, DType::int64, x.place()));
  }
}

std::optional<Tensor> try_take(const routine::Take& take, const Tensor& x, const Tensor& index,
                               const Shape& shape) {
  // A copy of all of x could cost far more than the job.
  if (!x.is_contiguous() || !is_integer(index.dtype())) return std::nullopt;
  auto fast = try_routine(take, {{shape, x.dtype()}}, {x, index});
  return fast ? std::optional(std::move(fast->front())) : std::nullopt;
}

Tensor value_for(const Tensor& x, const Operand& value) {
  if (!value.is_tensor()) return filled({}, value.scalar(), x.dtype(), x.place());
  check_keeps_imaginary_part(x, value.tensor());
  return convert(value.tensor(), x.dtype());
}

}  // namespace naught
