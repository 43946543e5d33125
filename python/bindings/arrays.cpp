#include "arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arguments.h"
#include "base/element.h"
#include "base/fail.h"
#include "bindings.h"
#include "core/map.h"

namespace naught::python {
namespace {

using Foreign = nb::ndarray<nb::ro>;
using nb::dlpack::dtype_code;

/// Without importing NumPy: if nobody has, nothing is an instance of its types.
bool is_numpy_instance(nb::handle object, const char* type) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  return module != nullptr && nb::isinstance(object, nb::getattr(module, type, nb::tuple()));
}

/// NumPy has no bfloat16, so Paddle carries its bits as uint16.
nb::dlpack::dtype dlpack_dtype(DType dtype, bool for_numpy) {
  constexpr std::array kByCategory{dtype_code::Bool, dtype_code::Int, dtype_code::Float,
                                   dtype_code::Complex};
  dtype_code code = dtype == DType::uint8 ? dtype_code::UInt : kByCategory[category_of(dtype)];
  if (dtype == DType::bfloat16) code = for_numpy ? dtype_code::UInt : dtype_code::Bfloat;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

int dlpack_device(Place place) {
  switch (place.kind) {
    case DeviceKind::cpu: return nb::device::cpu::value;
    case DeviceKind::gpu: return nb::device::cuda::value;
    default: throw nb::buffer_error(describe("memory on {} cannot be shared", place).c_str());
  }
}

Tensor share(nb::handle source, bool from_numpy) {
  nb::ndarray<> changeable;
  Foreign array;
  const bool writable = nb::try_cast(source, changeable, /*convert=*/false);
  if (writable) {
    array = Foreign(changeable);
  } else if (!nb::try_cast(source, array, /*convert=*/false)) {
    fail<ValueError>(
        "the memory of this {} cannot be shared, which takes a numeric dtype in native byte order, "
        "and "
        "strides of whole elements; to_tensor copies it",
        type_of(source));
  }
  int dtype = 0;
  while (dlpack_dtype(static_cast<DType>(dtype), from_numpy) != array.dtype()) {
    if (++dtype < kDTypeCount) continue;
    fail<TypeError>("no dtype has DLPack's code {} and {} bits", array.dtype().code,
                    array.dtype().bits);
  }
  Place place;
  if (array.device_type() == nb::device::cuda::value) {
    place = {DeviceKind::gpu, array.device_id()};
  } else if (array.device_type() != nb::device::cpu::value &&
             array.device_type() != nb::device::cuda_host::value) {
    fail<ValueError>("DLPack's device type {} is not supported", array.device_type());
  }
  return Tensor::from_memory(const_cast<void*>(array.data()),  // NOLINT: guarded by `writable`.
                             Shape(std::span(array.shape_ptr(), array.ndim())),
                             Shape(std::span(array.stride_ptr(), array.ndim())),
                             static_cast<DType>(dtype), std::make_shared<Foreign>(array), place,
                             writable);
}

template <class Framework>
nb::object lend(const Tensor& tensor) {
  const Array& array = array_of(tensor);
  const std::vector<size_t> shape(array.shape.begin(), array.shape.end());
  // The tensor may be given other data later, so the storage is what must be kept.
  const nb::object owner = wrap(tensor.detach());
  static Element nowhere;  // NumPy takes a null pointer as a request to allocate.
  void* data = tensor.data() == nullptr && tensor.place() == Place() ? &nowhere : tensor.data();
  const auto make = [&]<class... Access>() -> nb::object {
    return nb::ndarray<Framework, Access...>(
               data, shape.size(), shape.data(), owner, array.strides.begin(),
               dlpack_dtype(array.dtype, std::is_same_v<Framework, nb::numpy>),
               dlpack_device(tensor.place()), tensor.place().index)
        .cast(nb::rv_policy::reference);
  };
  return array.storage->writable() ? make.template operator()<>()
                                   : make.template operator()<nb::ro>();
}

Tensor copy_to(const Tensor& source, DType dtype, Place place) {
  const NoGrad no_grad;
  return source.place() == place ? copy(source, dtype) : convert(source, dtype).to(place);
}

bool starts_with_tensor(nb::handle data) {
  nb::object first = nb::borrow(data);
  for (int depth = 0; depth < kMaxRank && is_sequence(first) && nb::len(first) > 0; ++depth) {
    first = first[0];
  }
  return is_tensor(first);
}

nb::object as_array(nb::handle data) {
  try {
    return numpy().attr("asarray")(data);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    fail<ValueError>("the data does not form an array: {}", nb::str(error.value()).c_str());
  }
}

/// Whether it has the native form of one of our dtypes, in rows. NumPy takes microseconds to name a
/// dtype, so this goes by its letter.
bool is_regular(nb::handle array) {
  const nb::object own = array.attr("dtype");
  const nb::object flags = array.attr("flags");
  constexpr std::string_view kLetters = "?BbhilqefdFD";
  return own.attr("isbuiltin").equal(nb::int_(1)) &&
         kLetters.find(nb::str(own.attr("char")).c_str()) != std::string_view::npos &&
         flags.attr("c_contiguous").is(Py_True) && flags.attr("aligned").is(Py_True);
}

/// An ndarray that `share` accepts.
nb::object regular_array(nb::handle data, std::optional<DType> dtype) {
  nb::object array = as_array(data);
  if (is_regular(array)) return array;
  const nb::object own = array.attr("dtype");
  const auto name = nb::cast<std::string>(own.attr("name"));
  if (name == "bfloat16") return array.attr("view")("uint16");
  const bool unsigned_values = name == "uint32" || (name == "uint16" && dtype != DType::bfloat16);
  if (dtype && (unsigned_values || name == "uint64")) {
    return array.attr("astype")(name == "uint64" && is_inexact(*dtype) ? "float64" : "int64");
  }
  dtype_from(own);
  return numpy().attr("require")(array, name, "CA");
}

nb::object to_numpy(const Tensor& self, nb::handle dtype, std::optional<bool> copies) {
  const Call call("numpy");
  const bool on_host = self.place() == Place();
  if (!on_host && copies == false) fail<ValueError>("a tensor on {} must be copied", self.place());
  if (dtype.is_none()) {
    return lend<nb::numpy>(on_host && copies != true ? self : copy_to(self, self.dtype(), {}));
  }
  const bool only_bits = self.dtype() == DType::bfloat16;
  const Tensor values =
      on_host && !only_bits ? self : copy_to(self, only_bits ? DType::float32 : self.dtype(), {});
  return numpy().attr("array")(lend<nb::numpy>(values), dtype, nb::arg("copy") = copies);
}

nb::object to_dlpack(Tensor self, nb::handle stream, nb::handle max_version, nb::handle device,
                     std::optional<bool> copies) {
  const Call call("__dlpack__");
  Place place = self.place();
  if (!device.is_none()) {
    if (device.equal(nb::make_tuple(nb::device::cpu::value, 0))) place = {};
    if (!device.equal(nb::make_tuple(dlpack_device(place), place.index)) ||
        (place != self.place() && copies == false)) {
      throw nb::buffer_error("__dlpack__: the tensor is not on the device that was asked for");
    }
  }
  if (place == Place() && !stream.is_none()) fail<ValueError>("stream must be None on the CPU");
  if (copies == true || place != self.place()) self = copy_to(self, self.dtype(), place);
  // None means the legacy default stream, 1, and -1 that the consumer will see to the order.
  const auto consumer = stream.is_none() ? 1 : read_integer(stream).value_or(0);
  if (place.kind == DeviceKind::gpu && consumer != -1) {
    if (consumer < 1) fail<ValueError>("stream must be None, -1, 1, 2 or a stream's handle");
    backend_for(place).queues().hand_over(consumer);
  }
  return lend<nb::array_api>(self).attr("__dlpack__")(nb::arg("max_version") = max_version);
}

/// A producer on a GPU is told our stream, so that it makes that wait for the data.
nb::object ordered_before_our_work(nb::handle source) {
  if (!nb::hasattr(source, "__dlpack_device__")) return nb::borrow(source);
  const nb::object device = source.attr("__dlpack_device__")();
  if (nb::cast<int>(nb::int_(device[0])) != nb::device::cuda::value) return nb::borrow(source);
  const auto stream = current_stream({DeviceKind::gpu, nb::cast<int>(device[1])});
  return source.attr("__dlpack__")(nb::arg("stream") = stream->handle(),
                                   nb::arg("max_version") = nb::make_tuple(1, 0));
}

}  // namespace

nb::module_ numpy() { return nb::module_::import_("numpy"); }
bool is_ndarray(nb::handle object) { return is_numpy_instance(object, "ndarray"); }
bool is_numpy_number(nb::handle object) { return is_numpy_instance(object, "generic"); }

Tensor share_ndarray(nb::handle array) { return share(array, /*from_numpy=*/true); }

Tensor tensor_from(nb::handle data, std::optional<DType> dtype, Place place) {
  if (is_tensor(data)) return copy_to(unwrap(data), dtype.value_or(unwrap(data).dtype()), place);
  const bool typed = is_ndarray(data) || is_numpy_number(data) || starts_with_tensor(data);
  const auto untyped = [&](DType own) {
    if (typed || own < DType::float64 || own == DType::complex64) return own;
    return is_complex(own) ? complex_of(get_default_dtype()) : get_default_dtype();
  };
  if (const auto number = typed ? std::nullopt : read_number(data)) {
    return filled({}, *number, dtype.value_or(untyped(number->dtype())), place);
  }
  const Tensor shared = share_ndarray(regular_array(data, dtype));
  return copy_to(shared, dtype.value_or(untyped(shared.dtype())), place);
}

Tensor index_from(nb::handle data) {
  if (is_tensor(data)) return unwrap(data);
  const nb::object array = as_array(data);
  const bool untyped = !is_ndarray(data) && nb::cast<int64_t>(array.attr("size")) == 0;
  const bool is_unsigned = array.attr("dtype").attr("kind").equal(nb::str("u"));
  return tensor_from(array, untyped || is_unsigned ? std::optional(DType::int64) : std::nullopt,
                     {});
}

void bind_arrays(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "to_tensor",
      [](nb::handle data, nb::handle dtype, nb::handle place, bool stop_gradient) {
        const Call call("to_tensor");
        const Place own = is_tensor(data) ? unwrap(data).place() : get_device();
        Tensor tensor =
            tensor_from(data, dtype.is_none() ? std::nullopt : std::optional(dtype_from(dtype)),
                        place.is_none() ? own : place_from(place));
        if (nb::getattr(place, "pinned", Py_False).is(Py_True)) tensor = pin_memory(tensor);
        tensor.set_stop_gradient(stop_gradient);
        return tensor;
      },
      "data"_a.none(), "dtype"_a = nb::none(), "place"_a = nb::none(), "stop_gradient"_a = true,
      "A new tensor with a copy of a tensor, an array, a number or nested lists. Python floats "
      "take the default dtype; arrays keep theirs.");
  module.def(
      "from_dlpack",
      [](nb::handle source) {
        const Call call("from_dlpack");
        if (is_tensor(source)) return unwrap(source).detach();
        if (!PyCapsule_CheckExact(source.ptr()) && !nb::hasattr(source, "__dlpack__")) {
          fail<TypeError>("{} is neither a DLPack capsule nor has __dlpack__", type_of(source));
        }
        return share(ordered_before_our_work(source), /*from_numpy=*/false);
      },
      "dlpack"_a.none());

  define_method(
      "numpy", [](const Tensor& self) { return to_numpy(self, nb::none(), true); },
      "A copy as a NumPy array; bfloat16 comes as its bits, in uint16.");
  define_method("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none());
  define_method("tolist", [](const Tensor& self) {
    const Tensor host = copy_to(self, computed_as(self.dtype()), {});
    return lend<nb::numpy>(host).attr("tolist")();
  });
  define_method("__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(),
                "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
  define_method("__dlpack_device__", [](const Tensor& self) {
    return nb::make_tuple(dlpack_device(self.place()), self.place().index);
  });
}

}  // namespace naught::python
