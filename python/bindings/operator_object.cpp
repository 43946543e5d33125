#include <nanobind/stl/string.h>
#include <structmember.h>

#include "bindings.h"
#include "graph/builtins.h"
#include "python_operator.h"

// The one Python type that serves every operator, as a function and as a method.

namespace naught::python {
namespace {

struct Namespace {
  Form form;
  const char* label;
  const char* path;
};

constexpr std::array<Namespace, 9> kNamespaces{{{kFunction, "function", ""},
                                                {kFunctional, "functional", "nn.functional"},
                                                {kLinalg, "linalg", "linalg"},
                                                {kFft, "fft", "fft"},
                                                {kSignal, "signal", "signal"},
                                                {kGeometric, "geometric", "geometric"},
                                                {kVision, "vision", "vision.ops"},
                                                {kIncubate, "incubate", "incubate"},
                                                {kFused, "fused", "incubate.nn.functional"}}};

struct OperatorObject {
  PyObject header;
  vectorcallfunc call;
  const PythonOperator* op;
};

const PythonOperator& operator_of(nb::handle self) {
  return *reinterpret_cast<OperatorObject*>(self.ptr())->op;
}

PyObject* call_operator(PyObject* self, PyObject* const* args, size_t count, PyObject* names) {
  return guarded([&] { return operator_of(self).call(args, PyVectorcall_NARGS(count), names); });
}

template <auto kRead>
PyGetSetDef attribute(const char* name) {
  const auto get = [](PyObject* self, void* /*closure*/) {
    return guarded([&] { return nb::cast(kRead(operator_of(self))); });
  };
  return {name, get, nullptr, nullptr, nullptr};
}

std::string name_of(const PythonOperator& op) { return op.name; }
std::string key_of(const PythonOperator& op) {
  return op.record.key + std::string(op.in_place ? "_" : "");
}
std::string doc_of(const PythonOperator& op) {
  return (op.in_place ? "Replaces the elements of its first argument with: " : "") +
         std::string(op.record.doc);
}
bool is_in_place(const PythonOperator& op) { return op.in_place; }
nb::object signature_of(const PythonOperator& op) { return op.signature(); }
nb::tuple forms_of(const PythonOperator& op) {
  nb::list names;
  for (const Namespace& each : kNamespaces) {
    if (op.record.has(each.form)) names.append(each.label);
  }
  if (op.record.has(kMethod)) names.append("method");
  if (op.record.has(kFactory)) names.append("factory");
  if (op.record.has(kStateful)) names.append("stateful");
  return nb::tuple(names);
}

nb::object make_operator_type() {
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(OperatorObject, call), READONLY, nullptr}}};
  static std::array attributes{attribute<name_of>("__name__"),
                               attribute<name_of>("__qualname__"),
                               attribute<key_of>("key"),
                               attribute<doc_of>("__doc__"),
                               attribute<forms_of>("forms"),
                               attribute<is_in_place>("in_place"),
                               attribute<signature_of>("__signature__"),
                               PyGetSetDef{}};
  std::array slots{slot(Py_tp_call, PyVectorcall_Call), slot(Py_tp_descr_get, bind_to_instance),
                   slot(Py_tp_members, members.data()), slot(Py_tp_getset, attributes.data()),
                   PyType_Slot{}};
  PyType_Spec spec{"naught._C.Operator", sizeof(OperatorObject), 0, kFunctionFlags, slots.data()};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type) nb::raise_python_error();
  const auto define = [&](const char* name, auto function) {
    type.attr(name) = nb::cpp_function(function, nb::is_method());
  };
  define("__repr__",
         [](nb::handle self) { return nb::str("<operator {}>").format(self.attr("__name__")); });
  // Pickled and copied by name, as functions are.
  define("__reduce__", [](nb::handle self) { return self.attr("key"); });
  return type;
}

}  // namespace

void bind_operators(nb::module_& module) {
  const nb::object type = make_operator_type();
  module.attr("Operator") = type;
  nb::list all;
  nb::dict namespaces;
  for (const Namespace& each : kNamespaces) namespaces[each.path] = nb::dict();
  const auto publish = [&](nb::handle op, const std::string& name, unsigned forms) {
    for (const Namespace& each : kNamespaces) {
      if ((forms & each.form) != 0) namespaces[each.path][name.c_str()] = op;
    }
    if ((forms & kMethod) != 0) module.attr("Tensor").attr(name.c_str()) = op;
  };
  for (const Operator* record : operators()) {
    if (record->has(kBuiltin)) continue;
    for (const bool in_place : {false, true}) {
      if (in_place && !record->has(kInPlace)) continue;
      auto* object = PyObject_New(OperatorObject, reinterpret_cast<PyTypeObject*>(type.ptr()));
      if (object == nullptr) nb::raise_python_error();
      object->call = call_operator;
      object->op = new PythonOperator(*record, in_place);  // Lives as long as the process.
      const nb::object op = nb::steal(&object->header);
      const std::string& name = object->op->name;
      all.append(op);
      if (!nb::hasattr(module, name.c_str())) module.attr(name.c_str()) = op;
      module.attr(key_of(*object->op).c_str()) = op;
      publish(op, name, record->forms);
    }
  }
  for (const auto& [name, key, forms] : aliases()) {
    for (const std::string suffix : {"", "_"}) {
      if (!suffix.empty() && (forms & kInPlace) == 0) continue;
      publish(module.attr((key + suffix).c_str()), name + suffix, forms);
    }
  }
  module.attr("operators") = all;
  module.attr("namespaces") = namespaces;
}

}  // namespace naught::python
