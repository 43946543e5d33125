#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "naught/dtype.h"
#include "naught/place.h"
#include "naught/scalar.h"
#include "naught/shape.h"

namespace naught {

struct TensorImpl;
class Tensor;

/// Sees a tensor's gradient during backward, and may return another to use in its place.
using GradientHook = std::function<std::optional<Tensor>(const Tensor&)>;
/// Removes a hook, and says whether it was still there.
using HookRemover = std::function<bool()>;

/// A handle to a strided array and its autograd history. Copying the handle copies no data.
class Tensor {
 public:
  /// A handle to nothing, good only for `defined()` and for assigning to.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<TensorImpl> impl) : impl_(std::move(impl)) {}

  /// Copies row-major host data to the current device.
  static Tensor from_host(const void* data, const Shape& shape, DType dtype);
  /// Shares memory without copying; `owner` is dropped when the last view is. Strides count
  /// elements.
  static Tensor from_memory(void* data, const Shape& shape, const Shape& strides, DType dtype,
                            std::shared_ptr<void> owner, Place place = {}, bool writable = true);

  bool defined() const { return impl_ != nullptr; }
  const Shape& shape() const;
  const Shape& strides() const;
  int ndim() const { return shape().rank(); }
  int64_t numel() const { return shape().product(); }
  DType dtype() const;
  Place place() const;
  bool is_contiguous() const;
  bool is_selected_rows() const;
  /// The address of the first element, in the memory of the tensor's device.
  void* data() const;

  const std::string& name() const;
  void set_name(std::string name);

  /// This tensor on `place`: itself if it is there already, or else a differentiable copy.
  Tensor to(Place place) const;
  /// The only element.
  Scalar item() const;
  /// Writes the elements to host memory in row-major order, converted to `dtype`.
  void copy_to_host(void* destination, DType dtype) const;
  template <class T>
  std::vector<T> to_vector() const;

  bool stop_gradient() const;
  /// False makes a leaf that collects gradients; true cuts the tensor from its history.
  void set_stop_gradient(bool stop);
  bool is_leaf() const;
  /// The same memory with no history.
  Tensor detach() const;
  /// Points this tensor at the memory of `other`, keeping its identity and hooks.
  void set_data(const Tensor& other);

  /// Adds this tensor's gradient to every leaf behind it. The seed defaults to ones.
  void backward(const std::optional<Tensor>& grad_tensor = {}, bool retain_graph = false) const;
  std::optional<Tensor> grad() const;
  void set_grad(const std::optional<Tensor>& grad);
  void clear_grad(bool set_to_zero = true);
  /// Makes a tensor that is not a leaf keep its gradient too.
  void retain_grads();
  HookRemover register_hook(GradientHook hook);

  const std::shared_ptr<TensorImpl>& impl() const { return impl_; }

 private:
  std::shared_ptr<TensorImpl> impl_;
};

/// A tensor or a plain number, as an argument. It borrows the tensor, so do not store it.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  template <std::convertible_to<Scalar> T>
  Operand(T value) : scalar_(value) {}

  bool is_tensor() const { return tensor_ != nullptr; }
  const Tensor& tensor() const { return *tensor_; }
  const Scalar& scalar() const { return scalar_; }

 private:
  const Tensor* tensor_ = nullptr;
  Scalar scalar_;
};

/// Throws unless `count` values fill `shape`.
void check_fills(const Shape& shape, size_t count);

/// A tensor of the values, in row-major order; 1-D unless a shape is given.
template <class T>
Tensor to_tensor(const std::vector<T>& values, const std::optional<Shape>& shape = {}) {
  const Shape sizes = shape.value_or(Shape{static_cast<int64_t>(values.size())});
  check_fills(sizes, values.size());
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<uint8_t> bytes(values.begin(), values.end());
    return Tensor::from_host(bytes.data(), sizes, DType::boolean);
  } else {
    return Tensor::from_host(values.data(), sizes, dtype_of<T>());
  }
}

template <class T>
std::vector<T> Tensor::to_vector() const {
  std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> values(numel());
  copy_to_host(values.data(), dtype_of<T>());
  if constexpr (std::is_same_v<T, bool>) {
    return {values.begin(), values.end()};
  } else {
    return values;
  }
}

}  // namespace naught
