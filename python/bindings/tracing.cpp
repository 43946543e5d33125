#include "tracing.h"

#include <nanobind/stl/string.h>
#include <structmember.h>

#include "base/call.h"
#include "bindings.h"

namespace naught::python {

int tracing_threads = 0;
constinit thread_local PyObject* current_tracer = nullptr;

namespace {

PyObject* symbol_type = nullptr;

/// Returns the one before.
nb::object set_tracer(nb::handle tracer) {
  PyObject* next = tracer.is_none() ? nullptr : tracer.inc_ref().ptr();
  tracing_threads += int{next != nullptr} - int{current_tracer != nullptr};
  PyObject* previous = std::exchange(current_tracer, next);
  return previous != nullptr ? nb::steal(previous) : nb::none();
}

template <class... Args>
nb::object call_tracer(const char* method, const Args&... args) {
  struct Pause {
    nb::object tracer = set_tracer(nb::none());
    ~Pause() { set_tracer(tracer); }
  };
  const Call::Suspended own_calls;
  const Pause pause;
  return pause.tracer.attr(method)(args...);
}

/// A function that is not an operator, and that a tracer intercepts by `name`.
struct Traceable {
  PyObject header;
  vectorcallfunc call;
  PyObject* name;
  PyObject* function;
};

PyObject* call_traceable(PyObject* self, PyObject* const* args, size_t flagged_count,
                         PyObject* names) {
  const auto& own = *reinterpret_cast<Traceable*>(self);
  if (!is_tracing()) return PyObject_Vectorcall(own.function, args, flagged_count, names);
  return guarded([&] {
    const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    nb::list positional;
    nb::dict keywords;
    for (Py_ssize_t i = 0; i < count; ++i) positional.append(nb::handle(args[i]));
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
      keywords[PyTuple_GET_ITEM(names, i)] = nb::handle(args[count + i]);
    }
    return call_tracer("intercept", nb::handle(own.name), nb::handle(own.function), positional,
                       keywords);
  });
}

/// Its name, doc and signature are the function's.
PyObject* get_attribute(PyObject* self, PyObject* name) {
  PyObject* function = reinterpret_cast<Traceable*>(self)->function;
  const auto is = [&](const char* text) {
    return PyUnicode_CompareWithASCIIString(name, text) == 0;
  };
  if (is("__wrapped__")) return Py_NewRef(function);
  const bool own =
      is("__class__") || is("__reduce__") || is("__reduce_ex__") || is("__get__") || is("__call__");
  return own ? PyObject_GenericGetAttr(self, name) : PyObject_GetAttr(function, name);
}

PyTypeObject* make_traceable_type() {
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Traceable, call), READONLY, nullptr}}};
  std::array slots{slot(Py_tp_call, PyVectorcall_Call), slot(Py_tp_descr_get, bind_to_instance),
                   slot(Py_tp_members, members.data()), slot(Py_tp_getattro, get_attribute),
                   PyType_Slot{}};
  PyType_Spec spec{"naught._C.Traceable", sizeof(Traceable), 0, kFunctionFlags, slots.data()};
  const nb::handle type = PyType_FromSpec(&spec);
  if (!type) nb::raise_python_error();
  type.attr("__reduce__") =
      nb::cpp_function([](nb::handle self) { return self.attr("__name__"); }, nb::is_method());
  return reinterpret_cast<PyTypeObject*>(type.ptr());
}

/// These live as long as the process.
nb::object traceable(const std::string& name, nb::handle function) {
  static PyTypeObject* const type = make_traceable_type();
  auto* made = PyObject_New(Traceable, type);
  if (made == nullptr) nb::raise_python_error();
  made->call = call_traceable;
  made->name = nb::cast(name).release().ptr();
  made->function = function.inc_ref().ptr();
  return nb::steal(&made->header);
}

void make_traceable(nb::handle owner, const std::string& prefix,
                    std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const nb::object member = owner.attr(name);
    if (Py_TYPE(member.ptr()) != &PyProperty_Type) {
      owner.attr(name) = traceable(prefix + name, member);
      continue;
    }
    const nb::object setter = member.attr("fset");
    owner.attr(name) =
        member.type()(traceable(prefix + name, member.attr("fget")),
                      setter.is_none() ? setter : traceable(prefix + name + "=", setter));
  }
}

}  // namespace

bool is_symbol(nb::handle object) { return object.type().ptr() == symbol_type; }

nb::object trace_operator(const char* key, std::span<PyObject* const> given, nb::handle destination,
                          bool in_place) {
  nb::dict arguments;
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] != nullptr) arguments[nb::int_(i)] = nb::handle(given[i]);
  }
  return call_tracer("record", key, arguments, destination ? destination : nb::none(), in_place);
}

void bind_tracing(nb::module_& module) {
  module.def("get_tracer", [] { return nb::borrow(is_tracing() ? current_tracer : Py_None); });
  module.def("set_tracer", set_tracer, nb::arg().none());
  module.def("set_symbol_type", [](nb::handle type) { symbol_type = type.inc_ref().ptr(); });
  module.def("traceable", traceable);

  // Whatever reads more of a tensor than its dtype, place and name, or changes any state.
  make_traceable(module.attr("Tensor"), "Tensor.",
                 {"__init__",   "shape",         "ndim",          "size",         "strides",
                  "offset",     "stop_gradient", "grad",          "data",         "__len__",
                  "__repr__",   "__bool__",      "__int__",       "__float__",    "__complex__",
                  "__index__",  "_item",         "tolist",        "numpy",        "__array__",
                  "__dlpack__", "data_ptr",      "is_contiguous", "detach",       "_to",
                  "_overwrite", "backward",      "clear_grad",    "retain_grads", "register_hook"});
  make_traceable(module.attr("SelectedRows"), "SelectedRows.",
                 {"__init__", "rows", "value", "height", "to_dense"});
  make_traceable(module, "",
                 {"to_tensor", "from_dlpack", "pin_memory", "backward", "grad", "custom_gradient",
                  "seed", "get_rng_state", "set_rng_state", "set_default_dtype", "set_device"});
}

}  // namespace naught::python
