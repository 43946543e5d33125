#include "core/matmul.h"

#include "base/element.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "device/routines/linear.h"

namespace naught {
namespace {

/// How BLAS can read the last two axes, if it can.
std::optional<MatmulPlan::Matrix> matrix_form(const Layout& layout) {
  const int rank = layout.shape.rank();
  for (const bool transposed : {false, true}) {
    const int inner = rank - (transposed ? 2 : 1);
    const int outer = rank - (transposed ? 1 : 2);
    const int64_t length = layout.shape[inner];
    const int64_t leading = layout.shape[outer] == 1 ? length : layout.strides[outer];
    if ((length == 1 || layout.strides[inner] == 1) && leading >= length) {
      return MatmulPlan::Matrix{transposed, leading};
    }
  }
  return std::nullopt;
}

Array batches_of(const Array& array) {
  const int rank = array.shape.rank() - 2;
  return {array, {array.shape.slice(0, rank), array.strides.slice(0, rank), array.offset}};
}

Tensor readable(const Tensor& x, DType dtype) {
  return x.dtype() == dtype && matrix_form(array_of(x)) ? x : copy(x.detach(), dtype);
}

bool is_linear(const Tensor& left, const Tensor& right, const Tensor& addend) {
  const auto is_dense = [](const Tensor& x, int rank) {
    return x.dtype() == DType::float32 && x.ndim() == rank && x.is_contiguous();
  };
  return addend.defined() && is_dense(left, 2) && is_dense(right, 2) && is_dense(addend, 1) &&
         addend.numel() == right.shape()[1];
}

Tensor launch_matmul(const Tensor& left, const Tensor& right, const Tensor& addend) {
  if (is_linear(left, right, addend)) {
    const ResultForm form{{left.shape()[0], right.shape()[1]}, left.dtype()};
    if (auto fast = try_routine(routine::Linear(), {form}, {left, right, addend})) {
      return std::move(fast->front());
    }
  }
  Backend& backend = array_of(left).backend();
  check_same_device(backend, array_of(right).backend());
  const DType dtype = backend.multiplies(left.dtype()) ? left.dtype() : computed_as(left.dtype());
  const Tensor a = readable(left, dtype);
  const Tensor b = readable(right, dtype);
  const Array left_batches = batches_of(array_of(a));
  const Array right_batches = batches_of(array_of(b));
  const Shape batches = broadcast_shapes(left_batches.shape, right_batches.shape);
  const int64_t rows = a.shape()[a.ndim() - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = b.shape().back();

  constexpr int64_t kAmple = 1 << 20;  // Caps the estimate of the work, which could overflow.
  const Tensor result = make_tensor(backend, batches + Shape{rows, columns}, dtype);
  if (addend.defined()) map_into(result, kIdentity, {addend.detach()});
  apply(
      result.numel(), std::min(result.numel(), kAmple) * std::min(depth, kAmple),
      [&] {
        if (!addend.defined()) fill(result, 0);
      },
      [&](NonEmpty proof) {
        const Array result_batches = batches_of(array_of(result));
        const std::array<PlanSource, 3> sources{
            {{&result_batches, nullptr}, {&left_batches, nullptr}, {&right_batches, nullptr}}};
        backend.matmul({Plan(proof, batches, sources), dtype, rows, columns, depth,
                        *matrix_form(array_of(a)), *matrix_form(array_of(b)), addend.defined()});
      });
  return convert(result, left.dtype());
}

}  // namespace

bool has_matrix_product(const Tensor& x) {
  return is_inexact(x.dtype()) || array_of(x).backend().multiplies(x.dtype());
}

Tensor matrix_transpose(const Tensor& x) { return swapped(x, x.ndim() - 2, x.ndim() - 1); }

Tensor adjoint(const Tensor& x) { return matrix_transpose(conjugate(x)); }

Tensor product_summed_to(const Tensor& left, const Tensor& right, const Shape& shape) {
  if (left.ndim() == 2 && right.ndim() == 2) return matrix_product(left, right);
  const auto batch_of = [](const Shape& whole) { return whole.slice(0, whole.rank() - 2); };
  const Shape batch = broadcast_shapes(batch_of(left.shape()), batch_of(right.shape()));
  const AxisSet summed = broadcast_axes(batch_of(shape), batch);
  const int64_t rows = shape[shape.rank() - 2];
  const int64_t columns = shape.back();
  const int64_t depth = left.shape().back();
  if (summed.none() || rows * columns <= depth * (rows + columns)) {
    return sum_to(matrix_product(left, right), shape);
  }
  // The axes to sum over become part of the inner one.
  Shape kept;
  Shape folded;
  for (int axis = 0; axis < batch.rank(); ++axis) (summed[axis] ? folded : kept).push_back(axis);
  const auto stacked = [&](const Tensor& x, int64_t width) {
    const Tensor whole = broadcast(x, batch + Shape{depth, width});
    return reshaped(
        permuted(whole, kept + folded + Shape{batch.rank(), batch.rank() + 1}),
        reduced_shape(batch, summed, false) + Shape{reduced_count(batch, summed) * depth, width});
  };
  return reshaped(matrix_product(matrix_transpose(stacked(matrix_transpose(left), rows)),
                                 stacked(right, columns)),
                  shape);
}

Tensor matrix_product(const Tensor& left, const Tensor& right, const Tensor& addend) {
  Tensor result = launch_matmul(left, right, addend);
  const Operand extra = addend.defined() ? Operand(addend) : Operand(0);
  if (!is_recording({left, right, extra})) return result;

  // Each side is saved only for the other's gradient.
  const int left_slot = needs_gradient(left) ? 1 : 0;
  const auto backward = [left_slot, left_shape = left.shape(), right_shape = right.shape(),
                         addend_shape =
                             addend.defined() ? addend.shape() : Shape()](Backward& step) {
    if (step.wants(2)) step.give(2, sum_to(step.grad(), addend_shape));
    if (step.wants(0)) {
      step.give(0, product_summed_to(step.grad(), adjoint(step.saved(0)), left_shape));
    }
    if (step.wants(1)) {
      step.give(1, product_summed_to(adjoint(step.saved(left_slot)), step.grad(), right_shape));
    }
  };
  if (Node* node = record(result, {left, right, extra}, backward)) {
    if (node->edges[0]) node->save_input(right, 1);
    if (node->edges[1]) node->save_input(left, 0);
  }
  return result;
}

}  // namespace naught
