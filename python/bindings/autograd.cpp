#include "naught/autograd.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"
#include "base/fail.h"
#include "bindings.h"
#include "core/leaf.h"

namespace naught::python {
namespace {

std::optional<Tensor> optional_tensor(nb::handle object, std::string_view what) {
  if (object.is_none()) return std::nullopt;
  if (!is_tensor(object)) {
    fail<TypeError>("{} must be a Tensor or None, not {}", what, type_of(object));
  }
  return unwrap(object);
}

struct PythonHook {
  std::optional<Tensor> operator()(const Tensor& gradient) const {
    return optional_tensor(function(gradient), "a hook's result");
  }
  nb::object function;
};

struct HookHandle {
  HookRemover remove;
};

/// A hook that refers to its own tensor forms a cycle through C++. The collector may follow it
/// only if nothing else holds the tensor or its node.
Node::Observers* own_observers(const Tensor& tensor) {
  if (tensor.impl().use_count() != 1) return nullptr;
  const TensorImpl& impl = *tensor.impl();
  Node* node = impl.history ? impl.history.node.get() : impl.leaf.get();
  if (node == nullptr || !node->observers) return nullptr;
  const bool as_leaf = node == impl.leaf.get();
  const auto holders = as_leaf ? impl.leaf.use_count() : impl.history.node.use_count();
  const int own = (as_leaf && impl.history ? 2 : 1) + (impl.last_write.node.get() == node ? 1 : 0);
  return holders == own ? node->observers.get() : nullptr;
}

}  // namespace

int visit_hooks(const Tensor& tensor, visitproc visit, void* arg) {
  const Node::Observers* observers = own_observers(tensor);
  if (observers == nullptr) return 0;
  for (const auto& hook : observers->hooks) {
    if (const auto* own = hook->function.target<PythonHook>()) Py_VISIT(own->function.ptr());
  }
  return 0;
}

void drop_hooks(const Tensor& tensor) {
  if (Node::Observers* observers = own_observers(tensor)) std::exchange(observers->hooks, {});
}

void bind_autograd(nb::module_& module) {
  using namespace nb::literals;
  using Tensors = std::vector<Tensor>;

  define_method(
      "backward",
      [](const Tensor& self, nb::handle grad_tensor, bool retain_graph) {
        const Call call("backward");
        self.backward(optional_tensor(grad_tensor, "grad_tensor"), retain_graph);
      },
      "grad_tensor"_a = nb::none(), "retain_graph"_a = false,
      "Adds this tensor's gradient to every leaf behind it. The seed defaults to ones.");
  define_method(
      "clear_grad", [](Tensor self, bool set_to_zero) { self.clear_grad(set_to_zero); },
      "set_to_zero"_a = true, "Sets the gradient to zeros, or else to None.");
  define_method(
      "retain_grads", [](Tensor self) { self.retain_grads(); },
      "Makes a tensor that is not a leaf keep its gradient too.");
  nb::class_<HookHandle>(module, "HookHandle").def("remove", [](HookHandle& self) {
    return self.remove();
  });
  define_method(
      "register_hook",
      [](Tensor self, nb::handle hook) {
        if (PyCallable_Check(hook.ptr()) == 0) {
          fail<TypeError>("register_hook: hook must be callable, not {}", type_of(hook));
        }
        return HookHandle{self.register_hook(PythonHook{nb::borrow(hook)})};
      },
      "hook"_a.none(),
      "Calls hook(gradient) during backward; a Tensor that it returns replaces the gradient.");

  module.def("is_grad_enabled", is_grad_enabled);
  module.def("set_grad_enabled", set_grad_enabled);
  module.def(
      "backward",
      [](const Tensors& tensors, const std::optional<OptionalTensors>& seeds, bool retain_graph) {
        backward(tensors, seeds.value_or(OptionalTensors()), retain_graph);
      },
      "tensors"_a, "grad_tensors"_a.none(), "retain_graph"_a);
  module.def(
      "grad",
      [](const Tensors& outputs, const Tensors& inputs, const std::optional<OptionalTensors>& seeds,
         std::optional<bool> retain_graph, bool create_graph, bool allow_unused,
         const std::optional<Tensors>& barriers) {
        return grad(outputs, inputs,
                    {seeds.value_or(OptionalTensors()), retain_graph, create_graph, allow_unused,
                     barriers.value_or(Tensors())});
      },
      "outputs"_a, "inputs"_a, "grad_outputs"_a.none(), "retain_graph"_a.none(), "create_graph"_a,
      "allow_unused"_a, "no_grad_vars"_a.none());
  module.def("custom_gradient", [](std::string name, const Tensors& inputs, const Tensors& outputs,
                                   const Tensors& saved, const nb::callable& function) {
    const auto backward = [function](const OptionalTensors& grads, const Tensors& values) {
      OptionalTensors results;
      for (const nb::handle result : function(grads, values)) {
        results.push_back(optional_tensor(result, "each result of backward"));
      }
      return results;
    };
    return custom_gradient(std::move(name), inputs, outputs, saved, backward);
  });
}

}  // namespace naught::python
