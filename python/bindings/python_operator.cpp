#include "python_operator.h"

#include <nanobind/stl/string_view.h>

#include "arguments.h"
#include "auto_cast.h"
#include "base/call.h"
#include "base/fail.h"
#include "tracing.h"

namespace naught::python {
namespace {

/// The parameters that every operator of a form takes beyond its own.
enum Extra : uint8_t { kName, kOut, kDevice, kRequiresGrad, kExtraCount };

/// PyTorch's spellings, which Paddle also takes.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kAliases{
    {{"input", "x"},
     {"other", "y"},
     {"boundaries", "sorted_sequence"},
     {"A", "x"},
     {"B", "y"},
     {"vec2", "y"},
     {"ord", "p"},
     {"dim", "axis"},
     {"dim", "axes"},
     {"size", "shape"},
     {"target", "label"},
     {"eps", "epsilon"}}};

/// An operator that returns its first argument returns the same Python object.
nb::object returned(Returns form, Argument&& result, nb::handle first) {
  if (const auto* tensors = std::get_if<std::vector<Tensor>>(&result);
      tensors != nullptr && form != Returns::list) {
    const bool bare = form == Returns::tuple_or_tensor && tensors->size() == 1;
    return bare ? returned(form, tensors->front(), first) : nb::tuple(to_python(std::move(result)));
  }
  const auto* tensor = std::get_if<Tensor>(&result);
  const bool same = tensor != nullptr && tensor->impl().use_count() > 1 && first &&
                    is_tensor(first) && unwrap(first).impl() == tensor->impl();
  return same ? nb::borrow(first) : to_python(std::move(result));
}

}  // namespace

PythonOperator::PythonOperator(const Operator& record, bool in_place)
    : record(record), in_place(in_place), name(std::string(record.name) + (in_place ? "_" : "")) {
  for (const Parameter& parameter : record.parameters) {
    keywords_.push_back(parameter.name);
    if (parameter.takes_rest) rest_at_ = positional_;
    if (!parameter.keyword_only) ++positional_;
  }

  const auto optional = std::ranges::find_if(
      record.parameters, [](const Parameter& each) { return each.fallback.has_value(); });
  const bool takes_integer = optional != record.parameters.end() && !optional->keyword_only &&
                             optional->kinds[0] == Kind::integer;
  if (optional != record.parameters.begin() && std::prev(optional)->kinds[0] == Kind::shape &&
      !takes_integer) {
    shape_at_ = optional - record.parameters.begin() - 1;
  }
  const bool factory = (record.forms & kFactory) != 0;
  keywords_.insert(
      keywords_.end(),
      {"name", record.returns == Returns::tensor && (in_place || !name.ends_with('_')) ? "out" : "",
       factory ? "device" : "", factory ? "requires_grad" : ""});
  for (const std::string_view keyword : keywords_) {
    interned_.push_back(PyUnicode_InternFromString(std::string(keyword).c_str()));
  }
}

nb::object PythonOperator::call(PyObject* const* args, size_t count, PyObject* names) const {
  const Call call(name.c_str());
  if (count > shape_at_ + 1 &&
      (PyLong_CheckExact(args[shape_at_ + 1]) || is_symbol(args[shape_at_ + 1]))) {
    return call_with_list(shape_at_, args, count, names);
  }
  if (count >= rest_at_ && !(count == rest_at_ + 1 && is_sequence(args[rest_at_]))) {
    return call_with_list(rest_at_, args, count, names);
  }
  if (in_place || names != nullptr || count > positional_) {
    return call_with_keywords(args, count, names);
  }
  return compute({args, count}, {});
}

nb::object PythonOperator::signature() const {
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
    if (i == positional_) add("name", rest_at_ < own, nb::none());
    if (i == own) break;
    const Parameter& parameter = record.parameters[i];
    if (parameter.takes_rest) {
      parameters.append(type(keywords_[i], type.attr("VAR_POSITIONAL")));
      continue;
    }
    add(parameter.name, parameter.keyword_only,
        parameter.fallback ? to_python(Argument(*parameter.fallback)) : nb::getattr(type, "empty"));
  }
  add(keywords_[own + kOut], true, nb::none());
  add(keywords_[own + kDevice], true, nb::none());
  add(keywords_[own + kRequiresGrad], true, Py_False);
  return inspect.attr("Signature")(parameters);
}

size_t PythonOperator::position_of(PyObject* keyword) const {
  auto found = static_cast<size_t>(std::ranges::find(interned_, keyword) - interned_.begin());
  if (found < keywords_.size() && !keywords_[found].empty()) return found;
  const auto text = nb::cast<std::string_view>(nb::handle(keyword));
  const auto matches = [&](std::string_view own) {
    const auto pairs_them = [&](const auto& alias) {
      return alias == std::pair(text, own) || alias == std::pair(own, text);
    };
    return !own.empty() && (own == text || std::ranges::any_of(kAliases, pairs_them));
  };
  found = std::ranges::find_if(keywords_, matches) - keywords_.begin();
  if (found == keywords_.size()) fail<TypeError>("there is no parameter '{}'", text);
  return found;
}

/// Gathers the arguments from `first` on: `*operands`, or a shape as in `x.reshape(2, 3)`.
nb::object PythonOperator::call_with_list(size_t first, PyObject* const* args, size_t count,
                                          PyObject* names) const {
  nb::list items;
  for (size_t i = first; i < count; ++i) items.append(nb::handle(args[i]));
  std::vector<PyObject*> regular(args, args + first);
  regular.push_back(items.ptr());
  regular.insert(regular.end(), args + count,
                 args + count + (names != nullptr ? PyTuple_GET_SIZE(names) : 0));
  return call(regular.data(), first + 1, names);
}

inline nb::object PythonOperator::compute(std::span<PyObject* const> given,
                                          nb::handle destination) const {
  if (casts_automatically() && !destination) [[unlikely]] {
    return compute_as_given(CastArguments(record.key, given).get(), destination);
  }
  return compute_as_given(given, destination);
}

inline nb::object PythonOperator::compute_as_given(std::span<PyObject* const> given,
                                                   nb::handle destination) const {
  if (is_tracing()) return trace_operator(record.key, given, destination, in_place);
  Arguments arguments;
  read_arguments(record, given, arguments);
  if (!destination) {
    return returned(record.returns, record.call(arguments.data()),
                    given.empty() ? nullptr : given[0]);
  }
  record.call_into(unwrap(destination), arguments.data(), in_place);
  return nb::borrow(destination);
}

nb::object PythonOperator::call_with_keywords(PyObject* const* args, size_t count,
                                              PyObject* names) const {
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
  return call_with_extras({given.data(), own}, &given[own]);
}

nb::object PythonOperator::call_with_extras(std::span<PyObject* const> given,
                                            PyObject* const* extras) const {
  const auto extra = [&](Extra which) {
    return nb::handle(extras[which] == Py_None ? nullptr : extras[which]);
  };
  const nb::handle destination = in_place ? nb::handle(given[0]) : extra(kOut);
  if (destination && !is_tensor(destination)) {
    fail<TypeError>("{} must be a Tensor, not {}", in_place ? keywords_[0] : "out",
                    type_of(destination));
  }
  if (in_place && extra(kOut) && !extra(kOut).is(destination)) {
    fail<ValueError>("out can only be {} itself", keywords_[0]);
  }
  Argument label;
  if (extra(kName)) read_argument({.kinds = {Kind::text}, .name = "name"}, extra(kName), label);
  std::optional<DeviceGuard> guard;
  if (extra(kDevice)) guard.emplace(place_from(extra(kDevice)));

  nb::object result = compute(given, destination);
  if (guard && !destination && is_tensor(result)) result = result.attr("_to")(get_device());
  if (extra(kRequiresGrad) && nb::bool_(extra(kRequiresGrad))) result.attr("stop_gradient") = false;
  if (extra(kName)) {
    for (const nb::handle tensor : is_tensor(result) ? nb::make_tuple(result) : result) {
      if (is_tensor(tensor)) unwrap(tensor).set_name(std::get<std::string>(label));
    }
  }
  return result;
}

}  // namespace naught::python
