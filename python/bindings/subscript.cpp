#include "arguments.h"
#include "arrays.h"
#include "base/call.h"
#include "base/fail.h"
#include "bindings.h"
#include "naught/indexing.h"
#include "tracing.h"

namespace naught::python {
namespace {

std::optional<int64_t> slice_bound(nb::handle bound) {
  if (bound.is_none()) return std::nullopt;
  // Bounds are clamped to the axis anyway, so one beyond int64 is no error.
  if (PyLong_Check(bound.ptr())) return PyNumber_AsSsize_t(bound.ptr(), nullptr);
  const auto integer = read_integer(bound);
  if (!integer) fail<TypeError>("a slice takes integers, not {}", type_of(bound));
  return integer;
}

Index read_index(nb::handle entry) {
  PyObject* raw = entry.ptr();
  if (entry.is_none()) return NewAxis();
  if (raw == Py_Ellipsis) return Ellipsis();
  if (PySlice_Check(raw)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(raw);
    return Slice{slice_bound(slice->start), slice_bound(slice->stop),
                 slice_bound(slice->step).value_or(1)};
  }
  if (is_tensor(entry)) {
    // As in Paddle, one position gives a view.
    const Tensor& tensor = unwrap(entry);
    return tensor.ndim() == 0 && is_integer(tensor.dtype()) ? Index(tensor.item().to_int())
                                                            : tensor;
  }
  if (const auto number = read_number(entry)) {
    if (number->dtype() == DType::int64) return number->to_int();
    if (number->dtype() == DType::boolean) return index_from(entry);
  } else if (is_sequence(entry) || PyRange_Check(raw) || is_ndarray(entry)) {
    return index_from(entry);
  }
  fail<TypeError>("an index must be an integer, a slice, None, ..., a mask or positions, not {}",
                  type_of(entry));
}

PyObject* get(PyObject* self, PyObject* key) {
  return guarded([&] {
    if (is_tracing()) return trace_operator("getitem", std::array{self, key});
    const Call call("getitem");
    return wrap(getitem(unwrap(self), read_subscript(key)));
  });
}

int set(PyObject* self, PyObject* key, PyObject* value) {
  const nb::object done = nb::steal(guarded([&]() -> nb::object {
    const Call call("setitem");
    if (value == nullptr) fail<TypeError>("a tensor's elements cannot be deleted");
    Tensor& x = unwrap(self);
    if (is_tracing()) {
      const bool direct = is_tensor(value) || is_symbol(value) || read_number(value);
      const nb::object source =
          direct ? nb::borrow(value)
                 : nb::module_::import_("naught._C")
                       .attr("to_tensor")(nb::handle(value), x.dtype(), x.place());
      return trace_operator("setitem", std::array{self, key, source.ptr()});
    }
    if (is_tensor(value)) {
      setitem(x, read_subscript(key), unwrap(value));
    } else if (const auto number = read_number(value)) {
      setitem(x, read_subscript(key), *number);
    } else {
      setitem(x, read_subscript(key), tensor_from(value, x.dtype(), x.place()));
    }
    return nb::none();
  }));
  return done ? 0 : -1;
}

}  // namespace

std::vector<Index> read_subscript(nb::handle key) {
  if (!PyTuple_Check(key.ptr())) return {read_index(key)};
  std::vector<Index> indices;
  indices.reserve(nb::len(key));
  for (const nb::handle entry : nb::borrow<nb::tuple>(key)) indices.push_back(read_index(entry));
  return indices;
}

void add_subscript_slots(std::vector<PyType_Slot>& slots) {
  slots.insert(slots.end(), {slot(Py_mp_subscript, get), slot(Py_mp_ass_subscript, set)});
}

}  // namespace naught::python
