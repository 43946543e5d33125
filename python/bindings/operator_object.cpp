#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <structmember.h>

#include "arguments.h"
#include "base/call.h"
#include "base/fail.h"
#include "base/small_vector.h"
#include "bindings.h"
#include "naught/in_place.h"
#include "naught/ops/creation.h"

// One Python type serves every operator: it matches the arguments to the record's parameters.

namespace naught::python {
namespace {

/// The parameters that every operator of a form takes beyond its own.
enum Extra : uint8_t { kName, kOut, kDevice, kRequiresGrad, kExtraCount };

/// PyTorch's spellings, which Paddle also takes.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kAliases{
    {{"input", "x"}, {"other", "y"}, {"dim", "axis"}, {"size", "shape"}, {"target", "label"}}};

/// An operator that returns its first argument returns the same Python object.
nb::object returned(Argument&& result, nb::handle first) {
  const auto* tensor = std::get_if<Tensor>(&result);
  const bool same = tensor != nullptr && tensor->impl().use_count() > 1 && first &&
                    is_tensor(first) && unwrap(first).impl() == tensor->impl();
  return same ? nb::borrow(first) : to_python(std::move(result));
}

constexpr size_t kNowhere = std::numeric_limits<int>::max();
using Arguments = SmallVector<Argument, kMaxParameters>;

class PythonOperator {
 public:
  PythonOperator(const Operator& record, bool in_place)
      : record(record), in_place(in_place), name(std::string(record.name) + (in_place ? "_" : "")) {
    for (const Parameter& parameter : record.parameters) {
      keywords_.push_back(parameter.name);
      if (!parameter.keyword_only) ++positional_;
    }
    // The last required parameter, if it is a shape.
    const auto optional = std::ranges::find_if(
        record.parameters, [](const Parameter& each) { return each.fallback.has_value(); });
    if (optional != record.parameters.begin() && std::prev(optional)->kind == Kind::shape) {
      shape_at_ = optional - record.parameters.begin() - 1;
    }
    const bool factory = (record.forms & kFactory) != 0;
    keywords_.insert(keywords_.end(), {"name", record.returns_tensor && !in_place ? "out" : "",
                                       factory ? "device" : "", factory ? "requires_grad" : ""});
    for (const std::string_view keyword : keywords_) {
      interned_.push_back(PyUnicode_InternFromString(std::string(keyword).c_str()));
    }
  }

  nb::object call(PyObject* const* args, size_t count, PyObject* names) const {
    const Call call(name.c_str());
    if (count > shape_at_ + 1 && PyLong_Check(args[shape_at_ + 1]))
      return call_with_sizes(args, count, names);
    Arguments arguments;
    if (in_place || names != nullptr || count > positional_) {
      return call_with_extras(args, count, names, arguments);
    }
    read_arguments({args, count}, arguments);
    return returned(record.call(arguments.data()), count > 0 ? args[0] : nullptr);
  }

  nb::object signature() const {
    const nb::module_ inspect = nb::module_::import_("inspect");
    const nb::object type = inspect.attr("Parameter");
    nb::list parameters;
    const auto add = [&](std::string_view keyword, bool keyword_only, nb::handle fallback) {
      if (keyword.empty()) return;
      parameters.append(type(keyword,
                             type.attr(keyword_only ? "KEYWORD_ONLY" : "POSITIONAL_OR_KEYWORD"),
                             nb::arg("default") = fallback));
    };
    const size_t own = record.parameters.size();
    for (size_t i = 0; i <= own; ++i) {
      if (i == positional_) add("name", false, nb::none());
      if (i == own) break;
      const Parameter& parameter = record.parameters[i];
      add(parameter.name, parameter.keyword_only,
          parameter.fallback ? to_python(Argument(*parameter.fallback))
                             : nb::getattr(type, "empty"));
    }
    add(keywords_[own + kOut], true, nb::none());
    add(keywords_[own + kDevice], true, nb::none());
    add(keywords_[own + kRequiresGrad], true, Py_False);
    return inspect.attr("Signature")(parameters);
  }

  const Operator& record;
  const bool in_place;
  const std::string name;

 private:
  size_t position_of(PyObject* keyword) const {
    auto found = static_cast<size_t>(std::ranges::find(interned_, keyword) - interned_.begin());
    if (found < keywords_.size() && !keywords_[found].empty()) return found;
    const auto text = nb::cast<std::string_view>(nb::handle(keyword));
    const auto matches = [&](std::string_view own) {
      return !own.empty() &&
             (own == text || std::ranges::count(kAliases, std::pair(text, own)) +
                                     std::ranges::count(kAliases, std::pair(own, text)) >
                                 0);
    };
    found = std::ranges::find_if(keywords_, matches) - keywords_.begin();
    if (found == keywords_.size()) fail<TypeError>("there is no parameter '{}'", text);
    return found;
  }

  /// Paddle also takes a shape as separate integers: `x.reshape(2, 3)`.
  nb::object call_with_sizes(PyObject* const* args, size_t count, PyObject* names) const {
    nb::list sizes;
    for (size_t i = shape_at_; i < count; ++i) sizes.append(nb::handle(args[i]));
    std::vector<PyObject*> regular(args, args + shape_at_);
    regular.push_back(sizes.ptr());
    regular.insert(regular.end(), args + count,
                   args + count + (names != nullptr ? PyTuple_GET_SIZE(names) : 0));
    return call(regular.data(), shape_at_ + 1, names);
  }

  /// Null, or the end of `given`, stands for an argument that was left out.
  void read_arguments(std::span<PyObject* const> given, Arguments& arguments) const {
    for (const Parameter& parameter : record.parameters) {
      const size_t i = arguments.size();
      if (i < given.size() && given[i] != nullptr) {
        if (parameter.kind <= Kind::operand && is_tensor(given[i])) {
          arguments.emplace_back(unwrap(given[i]));
        } else {
          read_argument(parameter, given[i], arguments.emplace_back(std::monostate()));
        }
      } else if (parameter.fallback) {
        arguments.emplace_back(*parameter.fallback);
      } else {
        fail<TypeError>("the argument {} is missing", parameter.name);
      }
    }
  }

  [[gnu::noinline]] nb::object call_with_extras(PyObject* const* args, size_t count,
                                                PyObject* names, Arguments& boxed) const {
    const size_t own = record.parameters.size();
    std::array<PyObject*, kMaxParameters + kExtraCount> given{};
    if (count > positional_ + 1) {
      fail<TypeError>("takes at most {} positional arguments, not {}", positional_ + 1, count);
    }
    for (size_t i = 0; i < count; ++i) given[i < positional_ ? i : own + kName] = args[i];
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
      const size_t position = position_of(PyTuple_GET_ITEM(names, i));
      if (given[position] != nullptr) fail<TypeError>("{} was given twice", keywords_[position]);
      given[position] = args[count + i];
    }
    read_arguments({given.data(), own}, boxed);

    const Argument* arguments = boxed.data();
    PyObject* first = given[0];
    PyObject* const* extras = &given[own];
    const auto extra = [&](Extra which) {
      return nb::handle(extras[which] == Py_None ? nullptr : extras[which]);
    };
    const nb::handle destination = in_place ? nb::handle(first) : extra(kOut);
    if (destination && !is_tensor(destination)) {
      fail<TypeError>("the destination must be a Tensor, not {}", type_of(destination));
    }
    Argument label;
    if (extra(kName)) read_argument({.kind = Kind::text, .name = "name"}, extra(kName), label);
    std::optional<DeviceGuard> guard;
    if (extra(kDevice)) guard.emplace(place_from(extra(kDevice)));

    nb::object result;
    if (destination) {
      Tensor& target = unwrap(destination);
      update(target, [&](const Tensor&) {
        Tensor value = std::get<Tensor>(record.call(arguments));
        // As in Paddle, `out` takes the result's shape.
        if (!in_place && value.shape() != target.shape() && target.stop_gradient()) {
          const DeviceGuard beside(target.place());
          target.set_data(empty(value.shape(), target.dtype()));
        }
        return value;
      });
      result = nb::borrow(destination);
    } else {
      Argument value = record.call(arguments);
      if (guard) value = std::get<Tensor>(value).to(get_device());
      result = returned(std::move(value), first);
    }
    if (extra(kRequiresGrad) && nb::bool_(extra(kRequiresGrad)))
      unwrap(result).set_stop_gradient(false);
    if (extra(kName)) {
      for (const nb::handle tensor : record.returns_tensor ? nb::make_tuple(result) : result) {
        unwrap(tensor).set_name(std::get<std::string>(label));
      }
    }
    return result;
  }

  size_t positional_ = 0;
  size_t shape_at_ = kNowhere;
  /// The record's parameters, then the extras; empty for an extra that it does not take.
  std::vector<std::string_view> keywords_;
  std::vector<PyObject*> interned_;
};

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
