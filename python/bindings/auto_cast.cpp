#include "auto_cast.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <unordered_map>

#include "arguments.h"
#include "bindings.h"
#include "naught/ops/creation.h"
#include "tracing.h"

namespace naught::python {

int casting_threads = 0;
constinit thread_local const CastPolicy* current_cast_policy = nullptr;

class CastPolicy {
 public:
  using Names = std::vector<std::string>;

  struct Treatment {
    /// None for the widest of the arguments' own.
    std::optional<DType> dtype;
    bool casts_only_first = false;
  };

  /// The names are those in Python. Operators in none of the lists get `fallback`.
  CastPolicy(DType half, const Names& white, const Names& black, const Names& only_first,
             const Names& exempt, nb::handle fallback) {
    for (const Operator* op : operators()) {
      const std::string_view name = op->name;
      const auto is_in = [&](const Names& names) { return std::ranges::count(names, name) > 0; };
      if (op->has(kStateful) || name.ends_with('_') || is_in(exempt)) continue;
      Treatment treatment{.dtype = {}, .casts_only_first = is_in(only_first)};
      if (!fallback.is_none()) treatment.dtype = dtype_from(fallback);
      if (is_in(white)) treatment.dtype = half;
      if (is_in(black)) treatment.dtype = DType::float32;
      // Formulas promote by themselves, with no copy.
      if (treatment.dtype || !op->has(kFusible)) treatments_[op->key] = treatment;
    }
  }

  /// Null if the operator takes its arguments as they come.
  const Treatment* find(std::string_view key) const {
    const auto found = treatments_.find(key);
    return found != treatments_.end() ? &found->second : nullptr;
  }

  const int64_t number = ++count_;

 private:
  static inline int64_t count_ = 0;
  std::unordered_map<std::string_view, Treatment> treatments_;
};

namespace {

/// The dtype of a tensor that a policy may cast.
std::optional<DType> castable_dtype(nb::handle object) {
  if (!is_tensor(object) || unwrap(object).is_selected_rows()) return std::nullopt;
  const DType dtype = unwrap(object).dtype();
  return is_floating(dtype) && dtype != DType::float64 ? std::optional(dtype) : std::nullopt;
}

/// Takes the tensors in an argument into account.
void widen(std::optional<DType>& widest, nb::handle argument, bool may_be_list = true) {
  if (const auto dtype = castable_dtype(argument)) {
    widest = promote_types(widest.value_or(*dtype), *dtype);
  } else if (may_be_list && is_sequence(argument)) {
    for (const nb::handle item : argument) widen(widest, item, false);
  }
}

nb::object converted(nb::handle object, DType dtype) {
  if (castable_dtype(object).value_or(dtype) == dtype) return nb::borrow(object);
  if (!is_tracing()) return wrap(cast(unwrap(object), dtype));
  return trace_operator("cast", std::array{object.ptr(), nb::cast(dtype).ptr()});
}

/// Returns the one before.
nb::object set_cast_policy(nb::handle policy) {
  static constinit thread_local PyObject* owner = nullptr;
  const auto* next = policy.is_none() ? nullptr : nb::cast<const CastPolicy*>(policy);
  casting_threads += int{next != nullptr} - int{current_cast_policy != nullptr};
  current_cast_policy = next;
  PyObject* previous = std::exchange(owner, next != nullptr ? policy.inc_ref().ptr() : nullptr);
  return previous != nullptr ? nb::steal(previous) : nb::none();
}

}  // namespace

int64_t cast_policy_number() { return casts_automatically() ? current_cast_policy->number : 0; }

CastArguments::CastArguments(std::string_view key, std::span<PyObject* const> given) {
  for (PyObject* argument : given) arguments_.emplace_back(argument);
  const CastPolicy::Treatment* treatment = current_cast_policy->find(key);
  if (treatment == nullptr) return;
  if (treatment->casts_only_first && !given.empty()) given = given.first(1);

  std::optional<DType> dtype = treatment->dtype;
  for (PyObject* argument : given) {
    if (argument != nullptr && !treatment->dtype) widen(dtype, argument);
  }
  for (size_t k = 0; dtype && k < given.size(); ++k) {
    const nb::handle argument = given[k];
    std::optional<DType> own;
    if (argument) widen(own, argument);
    if (!own) continue;
    if (is_tensor(argument)) {
      arguments_[k] = made_.emplace_back(converted(argument, *dtype)).ptr();
      continue;
    }
    nb::list items;
    for (const nb::handle item : argument) items.append(converted(item, *dtype));
    arguments_[k] = made_.emplace_back(items).ptr();
  }
}

void bind_auto_cast(nb::module_& module) {
  using namespace nb::literals;
  using Names = const CastPolicy::Names&;
  nb::class_<CastPolicy>(module, "CastPolicy")
      .def(nb::init<DType, Names, Names, Names, Names, nb::handle>(), "half"_a, "white"_a,
           "black"_a, "only_first"_a, "exempt"_a, "fallback"_a.none());
  module.def("set_cast_policy", set_cast_policy, nb::arg().none());
}

}  // namespace naught::python
