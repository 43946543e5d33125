#include <nanobind/stl/string.h>
#include <structmember.h>

#include "bindings.h"
#include "naught/op.h"
#include "python_operator.h"

// The one Python type that serves every operator, as a function and as a method.

namespace naught::python {
namespace {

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

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(self)
                                                    : PyMethod_New(self, instance);
}

template <auto kRead>
PyGetSetDef attribute(const char* name) {
  const auto get = [](PyObject* self, void* /*closure*/) {
    return guarded([&] { return nb::cast(kRead(operator_of(self))); });
  };
  return {name, get, nullptr, nullptr, nullptr};
}

std::string name_of(const PythonOperator& op) { return op.name; }
std::string doc_of(const PythonOperator& op) {
  return (op.in_place ? "Replaces the elements of its first argument with: " : "") +
         std::string(op.record.doc);
}
bool is_in_place(const PythonOperator& op) { return op.in_place; }
nb::object signature_of(const PythonOperator& op) { return op.signature(); }
nb::tuple forms_of(const PythonOperator& op) {
  nb::list names;
  for (const auto& [form, name] : {std::pair(kFunction, "function"),
                                   {kMethod, "method"},
                                   {kFunctional, "functional"},
                                   {kFactory, "factory"}}) {
    if ((op.record.forms & form) != 0) names.append(name);
  }
  return nb::tuple(names);
}

nb::object make_operator_type() {
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(OperatorObject, call), READONLY, nullptr}}};
  static std::array attributes{attribute<name_of>("__name__"),
                               attribute<name_of>("__qualname__"),
                               attribute<doc_of>("__doc__"),
                               attribute<forms_of>("forms"),
                               attribute<is_in_place>("in_place"),
                               attribute<signature_of>("__signature__"),
                               PyGetSetDef{}};
  std::array slots{slot(Py_tp_call, PyVectorcall_Call), slot(Py_tp_descr_get, bind_to_instance),
                   slot(Py_tp_members, members.data()), slot(Py_tp_getset, attributes.data()),
                   PyType_Slot{}};
  PyType_Spec spec{"naught._C.Operator", sizeof(OperatorObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR |
                       Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots.data()};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type) nb::raise_python_error();
  const auto define = [&](const char* name, auto function) {
    type.attr(name) = nb::cpp_function(function, nb::is_method());
  };
  define("__repr__",
         [](nb::handle self) { return nb::str("<operator {}>").format(self.attr("__name__")); });
  // Pickled and copied by name, as functions are.
  define("__reduce__", [](nb::handle self) { return self.attr("__name__"); });
  return type;
}

}  // namespace

void bind_operators(nb::module_& module) {
  const nb::object type = make_operator_type();
  module.attr("Operator") = type;
  nb::list all;
  nb::dict functions;
  nb::dict functional;
  for (const Operator& record : operators()) {
    for (const bool in_place : {false, true}) {
      if (in_place && (record.forms & kInPlace) == 0) continue;
      auto* object = PyObject_New(OperatorObject, reinterpret_cast<PyTypeObject*>(type.ptr()));
      if (object == nullptr) nb::raise_python_error();
      object->call = call_operator;
      object->op = new PythonOperator(record, in_place);  // Lives as long as the process.
      const nb::object op = nb::steal(&object->header);
      const char* name = object->op->name.c_str();
      all.append(op);
      module.attr(name) = op;
      if ((record.forms & kFunction) != 0) functions[name] = op;
      if ((record.forms & kFunctional) != 0) functional[name] = op;
      if ((record.forms & kMethod) != 0) module.attr("Tensor").attr(name) = op;
    }
  }
  module.attr("operators") = all;
  module.attr("functions") = functions;
  module.attr("functional") = functional;
}

}  // namespace naught::python
