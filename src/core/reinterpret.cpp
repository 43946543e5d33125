#include "core/reinterpret.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"

namespace naught {
namespace {

/// Whether elements of `dtype` would each lie in one piece, and aligned.
bool lines_up(const Array& array, DType dtype) {
  const int64_t group = std::max<int64_t>(size_of(dtype) / size_of(array.dtype), 1);
  const int last = array.shape.rank() - 1;
  bool fits = array.offset % group == 0 && (array.strides[last] == 1 || array.shape[last] <= 1);
  for (int axis = 0; axis < last; ++axis) fits &= array.strides[axis] % group == 0;
  return fits &&
         reinterpret_cast<uintptr_t>(array.storage->buffer()) % size_of(real_of(dtype)) == 0;
}

}  // namespace

Tensor reinterpreted(const Tensor& x, DType dtype) {
  const DType own = x.dtype();
  if (own == dtype) return x;
  // Kernels rely on a bool being 0 or 1, so it shares its byte with no other dtype.
  if (dtype == DType::boolean) return copy(reinterpreted(x, DType::uint8), dtype);
  const int64_t from = size_of(own);
  const int64_t to = size_of(dtype);
  const bool resizes = from != to;
  if (resizes && (x.ndim() == 0 || x.shape().back() * from % to != 0)) {
    fail<ValueError>("the last axis of {} with shape {} does not hold a whole number of {}", own,
                     x.shape(), dtype);
  }
  const bool flows = real_of(own) == real_of(dtype) && is_recording({x});
  const bool copies = flows || own == DType::boolean || (resizes && !lines_up(array_of(x), dtype));
  Array array = array_of(copies ? copy(x.detach(), own) : x);
  array.dtype = dtype;
  if (resizes) {
    const int last = x.ndim() - 1;
    array.offset = array.offset * from / to;
    for (int64_t& stride : array.strides) stride = stride * from / to;
    array.shape[last] = array.shape[last] * from / to;
    array.strides[last] = 1;
  }
  Tensor result = make_tensor(std::move(array));
  if (flows) {
    record(result, {x}, [own](Backward& step) { step.give(0, reinterpreted(step.grad(), own)); });
  }
  return result;
}

}  // namespace naught
