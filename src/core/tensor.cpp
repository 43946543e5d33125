#include "naught/tensor.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/node.h"

namespace naught {
namespace {

void download(const Tensor& tensor, void* destination) {
  const Tensor dense = dense_copy_if_needed(tensor.detach());
  const Array& array = array_of(dense);
  const int64_t count = dense.numel();
  // Reading reports the device's faults, even when there is nothing to read.
  apply(
      1, count, [&] { array.backend().synchronize(); },
      [&](NonEmpty proof) {
        array.backend().download(proof, destination, array.address(), count * size_of(array.dtype));
      });
}

}  // namespace

void refuse_operand(const Tensor& tensor) {
  if (!tensor.defined()) fail<ValueError>("a tensor is undefined");
  fail<TypeError>(
      "a SelectedRows of shape {} was given where a dense tensor is needed; "
      "call to_dense() first",
      tensor.shape());
}

void check_same_device(const Backend& a, const Backend& b) {
  if (&a == &b) return;
  fail<ValueError>("one tensor is on {} and another on {}; move one with to()", a.place(),
                   b.place());
}

void check_fills(const Shape& shape, size_t count) {
  const Call call("to_tensor");
  if (checked_count(shape) != static_cast<int64_t>(count)) {
    fail<ValueError>("{} values do not fill shape {}", count, shape);
  }
}

Tensor Tensor::from_host(const void* data, const Shape& shape, DType dtype) {
  Tensor tensor = make_tensor(current_backend(), shape, dtype);
  const Array& array = array_of(tensor);
  const int64_t count = tensor.numel();
  apply(count, count, kCannotHappen, [&](NonEmpty proof) {
    array.backend().upload(proof, array.address(), data, count * size_of(dtype));
  });
  return tensor;
}

Tensor Tensor::from_memory(void* data, const Shape& shape, const Shape& strides, DType dtype,
                           std::shared_ptr<void> owner, Place place, bool writable) {
  const Call call;
  if (strides.rank() != shape.rank()) {
    fail<ValueError>("strides {} do not suit shape {}", strides, shape);
  }
  const bool aligned = reinterpret_cast<uintptr_t>(data) % size_of(real_of(dtype)) == 0;
  if (checked_count(shape) > 0 && (data == nullptr || !aligned)) {
    fail<ValueError>("the memory is null or not aligned for {}, so it cannot be shared", dtype);
  }
  Array array(shape,
              std::make_shared<Storage>(backend_for(place), data, std::move(owner), writable),
              dtype);
  array.strides = strides;
  return make_tensor(std::move(array));
}

const Shape& Tensor::shape() const { return impl_of(*this).array.shape; }
const Shape& Tensor::strides() const { return array_of(*this).strides; }
DType Tensor::dtype() const { return impl_of(*this).array.dtype; }
Place Tensor::place() const { return impl_of(*this).array.backend().place(); }
bool Tensor::is_contiguous() const { return array_of(*this).is_contiguous(); }
bool Tensor::is_selected_rows() const { return impl_of(*this).sparse != nullptr; }
void* Tensor::data() const { return array_of(*this).address().as(); }
const std::string& Tensor::name() const { return impl_of(*this).name; }
void Tensor::set_name(std::string name) { impl_of(*this).name = std::move(name); }
Tensor Tensor::detach() const { return make_tensor(array_of(*this)); }

Tensor Tensor::to(Place destination) const {
  const Call call;
  const Place source = place();
  if (source == destination) return *this;
  Tensor moved;
  if (destination.kind == DeviceKind::cpu || Rehearsal::active()) {
    moved = make_tensor(backend_for(destination), shape(), dtype());
    download(*this, array_of(moved).storage->buffer());
  } else {
    const Tensor host = dense_copy_if_needed(detach().to({}));
    const DeviceGuard guard(destination);
    moved = from_host(host.data(), shape(), dtype());
  }
  record(moved, {*this}, [source](Backward& step) { step.give(0, step.grad().to(source)); });
  return moved;
}

Scalar Tensor::item() const {
  const Call call;
  if (numel() != 1) fail<ValueError>("the tensor must have one element, not shape {}", shape());
  Element element{};
  if (Rehearsal::active()) {
    store_element(&element, std::max(dtype(), DType::int64),
                  std::max<int64_t>(Rehearsal::size(), 1));
    return dtype() == DType::boolean ? false
                                     : load_element(&element, std::max(dtype(), DType::int64));
  }
  download(*this, &element);
  return load_element(&element, dtype());
}

void Tensor::copy_to_host(void* destination, DType to) const {
  const Call call;
  download(convert(detach(), to), destination);
}

}  // namespace naught
