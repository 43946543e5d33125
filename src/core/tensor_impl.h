#pragma once

#include "device/backend.h"
#include "naught/tensor.h"

namespace naught {

class Node;
class Leaf;

/// One output of a node in the autograd graph; or none.
struct Edge {
  std::shared_ptr<Node> node;
  int output = 0;

  explicit operator bool() const { return node != nullptr; }
};

struct SparseRows {
  Tensor rows;
  Tensor value;
};

struct TensorImpl {
  explicit TensorImpl(Array array) : array(std::move(array)) {}
  TensorImpl(const Array& base, const Layout& layout) : array(base, layout) {}
  TensorImpl(Backend& backend, const Shape& shape, DType dtype) : array(backend, shape, dtype) {}

  Array array;
  /// Set for SelectedRows, whose array only describes the dense form.
  std::unique_ptr<SparseRows> sparse;

  /// None exactly when gradients stop here. Read it through `history_of`.
  Edge history;
  /// Holds the gradient.
  std::shared_ptr<Leaf> leaf;
  /// For a view, the tensor whose history a write through it changes. Read it through `base_of`.
  std::shared_ptr<TensorImpl> base;
  /// Counts the recorded writes. A view that is behind its base has an outdated history.
  uint64_t writes = 0;
  /// The history after the last of them, for those views.
  Edge last_write;
  /// Counts the times that the tensor was given other data, which ends its views' tie to it.
  uint64_t generation = 0;

  std::string name;
};

[[noreturn]] void refuse_operand(const Tensor& tensor);

inline TensorImpl& impl_of(const Tensor& tensor) {
  if (!tensor.defined()) refuse_operand(tensor);
  return *tensor.impl();
}

inline const std::shared_ptr<TensorImpl>& base_of(TensorImpl& impl) {
  if (impl.base && impl.base->generation != impl.generation) impl.base.reset();
  return impl.base;
}

/// Throws unless the tensor is dense.
inline const Array& array_of(const Tensor& tensor) {
  const TensorImpl& impl = impl_of(tensor);
  if (impl.sparse) refuse_operand(tensor);
  return impl.array;
}

template <class... Args>
Tensor make_tensor(Args&&... args) {
  return Tensor(std::make_shared<TensorImpl>(std::forward<Args>(args)...));
}

/// Throws, naming both devices, unless they are the same.
void check_same_device(const Backend& a, const Backend& b);

}  // namespace naught
