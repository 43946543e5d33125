#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arguments.h"
#include "base/fail.h"
#include "bindings.h"
#include "core/tensor_impl.h"
#include "naught/in_place.h"
#include "naught/print.h"

namespace naught::python {
namespace {

template <class Get, class... Set>
void define_property(const char* name, Get get, Set... set) {
  nb::handle(reinterpret_cast<PyObject*>(tensor_type)).attr(name) =
      nb::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(
          nb::cpp_function(get), nb::cpp_function(set, nb::arg(), nb::arg().none())...);
}

Scalar only_element(const Tensor& self, const char* conversion) {
  const Call call(conversion);
  return self.item();
}

const Tensor& tensor_value(nb::handle value, const char* property) {
  if (!is_tensor(value)) fail<TypeError>("{} must be a Tensor, not {}", property, type_of(value));
  return unwrap(value);
}

void bind_properties() {
  define_property("shape", [](const Tensor& self) { return to_python(self.shape()); });
  define_property("strides", [](const Tensor& self) { return to_python(self.strides()); });
  define_property("offset",
                  [](const Tensor& self) { return array_of(self).offset * size_of(self.dtype()); });
  define_property("ndim", [](const Tensor& self) { return self.ndim(); });
  define_property("size", [](const Tensor& self) { return self.numel(); });
  define_property("dtype", [](const Tensor& self) { return self.dtype(); });
  define_property("place", [](const Tensor& self) { return self.place(); });
  define_property("is_leaf", [](const Tensor& self) { return self.is_leaf(); });
  define_property(
      "name", [](const Tensor& self) { return self.name(); },
      [](Tensor self, std::string name) { self.set_name(std::move(name)); });
  define_property(
      "stop_gradient", [](const Tensor& self) { return self.stop_gradient(); },
      [](Tensor self, nb::handle stop) {
        self.set_stop_gradient(static_cast<bool>(nb::bool_(stop)));
      });
  define_property(
      "grad", [](const Tensor& self) { return self.grad(); },
      [](Tensor self, nb::handle grad) {
        self.set_grad(grad.is_none() ? std::nullopt : std::optional(tensor_value(grad, "grad")));
      });
  define_property(
      "data", [](const Tensor& self) { return self.detach(); },
      [](Tensor self, nb::handle data) { self.set_data(tensor_value(data, "data")); });
}

void bind_conversions() {
  define_method("__repr__", [](const Tensor& self) { return to_string(self); });
  define_method("__len__", [](const Tensor& self) {
    if (self.ndim() == 0) fail<TypeError>("len: a 0-D tensor has no length");
    return self.shape()[0];
  });
  define_method("_item", [](const Tensor& self) { return to_python(self.item()); });
  define_method("__bool__",
                [](const Tensor& self) { return only_element(self, "bool").to_bool(); });
  define_method("__int__",
                [](const Tensor& self) { return nb::int_(to_python(only_element(self, "int"))); });
  define_method("__float__", [](const Tensor& self) {
    return nb::float_(to_python(only_element(self, "float")));
  });
  define_method("__complex__", [](const Tensor& self) {
    return to_python(Scalar(only_element(self, "complex").to_complex()));
  });
  define_method("__index__", [](nb::handle self) {
    const auto integer = read_integer(self);
    if (!integer) fail<TypeError>("{} cannot stand for an integer", type_of(self));
    return *integer;
  });
}

}  // namespace

void bind_tensor_members() {
  bind_properties();
  bind_conversions();
  define_method("data_ptr",
                [](const Tensor& self) { return reinterpret_cast<uintptr_t>(self.data()); });
  define_method("is_contiguous", [](const Tensor& self) { return self.is_contiguous(); });
  define_method("is_selected_rows", [](const Tensor& self) { return self.is_selected_rows(); });
  define_method("detach", [](const Tensor& self) { return self.detach(); });
  define_method("_to",
                [](const Tensor& self, nb::handle place) { return self.to(place_from(place)); });
  define_method("_overwrite", [](Tensor self, nb::handle value) {
    Argument source;
    read_argument({.kinds = {Kind::operand}, .name = "value"}, value, source);
    const auto* tensor = std::get_if<Tensor>(&source);
    overwrite(self, tensor != nullptr ? Operand(*tensor) : Operand(std::get<Scalar>(source)));
  });
}

}  // namespace naught::python
