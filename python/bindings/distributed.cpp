#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "bindings.h"
#include "core/leaf.h"
#include "core/listener.h"
#include "core/write.h"

// What naught.distributed needs beyond the operators.

namespace naught::python {
namespace {

struct ListenerHandle {
  std::shared_ptr<BackwardListener> listener;
};

ListenerHandle listen(std::vector<Tensor> leaves, const nb::callable& begin,
                      const nb::callable& ready, const nb::callable& end) {
  const auto listener = std::make_shared<BackwardListener>(BackwardListener{
      .leaves = std::move(leaves),
      .begin = [begin](bool reaches) { return nb::cast<bool>(begin(reaches)); },
      .ready = [ready](size_t index) { ready(index); },
      .end = [end] { end(); },
  });
  add_listener(listener);
  return {listener};
}

/// Tells autograd that a library is about to change the elements.
void note_write(const Tensor& x) {
  check_write(x.detach(), {});
  array_of(x).storage->note_write();
}

/// Sets the gradients of leaves with no copy, though they are views of one buffer.
void share_gradients(const std::vector<Tensor>& leaves, const std::vector<Tensor>& parts) {
  if (leaves.size() != parts.size()) fail<ValueError>("each leaf needs one gradient");
  for (size_t i = 0; i < leaves.size(); ++i) {
    const Tensor& like = leaves[i];
    if (const auto& leaf = impl_of(like).leaf) {
      leaf->set(checked_gradient(parts[i].detach(), like.shape(), like.dtype(), like.place()));
    }
  }
}

}  // namespace

void bind_distributed(nb::module_& module) {
  [[maybe_unused]] const nb::class_<ListenerHandle> handle(module, "Listener");
  module.def("listen_to_backward", listen);
  module.def("note_write", note_write);
  module.def("share_gradients", share_gradients);
}

}  // namespace naught::python
