#include "core/leaf.h"

#include "base/fail.h"
#include "core/journal.h"
#include "core/map.h"
#include "core/sparse.h"

namespace naught {
namespace {

Leaf& leaf_of(const Tensor& tensor) {
  TensorImpl& impl = impl_of(tensor);
  if (!impl.leaf) impl.leaf = std::make_shared<Leaf>();
  return *impl.leaf;
}

const Edge& observed_history(const Tensor& tensor) {
  const Edge& history = history_of(tensor);
  if (!history) fail<Error>("the tensor has stop_gradient=True, so no gradient reaches it");
  return history;
}

}  // namespace

bool is_exclusive(const Tensor& tensor) {
  const Array& array = array_of(tensor);
  return tensor.impl().use_count() == 1 && array.storage.use_count() == 1 &&
         array.storage->bytes() == tensor.numel() * size_of(array.dtype) && array.is_contiguous();
}

Tensor exclusive(Tensor gradient) {
  return is_exclusive(gradient) ? std::move(gradient) : copy(gradient, gradient.dtype());
}

void accumulate(Tensor& total, Tensor gradient) {
  if (!total.defined()) {
    total = std::move(gradient);
  } else if (!is_grad_enabled() && is_exclusive(total)) {
    map_into(total, kSum, {total, gradient});
  } else {
    total = map(kSum, {total, gradient});
  }
}

Tensor checked_gradient(const Tensor& gradient, const Shape& shape, DType dtype, Place place) {
  if (gradient.shape() != shape) {
    fail<ValueError>("a gradient of shape {} was given for a tensor of shape {}", gradient.shape(),
                     shape);
  }
  check_same_device(array_of(gradient).backend(), backend_for(place));
  return convert(gradient, dtype);
}

// The holder may be in a long call, waiting for the host language's lock, which this thread has.
std::unique_lock<std::mutex> Leaf::lock() {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    const LongCall waiting;
    lock.lock();
  }
  if (Journal* journal = Journal::current()) {
    journal->on_undo(
        [leaf = shared_from_this(), gradient = gradient_, sparse = sparse_, zero = zero_] {
          const auto held = leaf->lock();
          leaf->gradient_ = gradient;
          leaf->sparse_ = sparse;
          leaf->zero_ = zero;
        });
  }
  return lock;
}

void Leaf::add(Tensor gradient) {
  if (frozen) return;
  const auto held = lock();
  if (gradient.is_selected_rows()) {
    sparse_.emplace_back(gradient);
  } else if (gradient_.defined()) {
    map_into(gradient_, kSum, {gradient_, gradient});
  } else {
    gradient_ = exclusive(std::move(gradient));
    impl_of(gradient_).history = {};
  }
  if (!gradient_.defined()) return;
  for (const SelectedRows& part : sparse_) add_rows(gradient_, part);
  sparse_.clear();
}

std::optional<Tensor> Leaf::get(const Tensor& like) {
  const auto held = lock();
  if (sparse_.size() > 1) sparse_ = {sparse_sum(sparse_)};
  if (!sparse_.empty()) return sparse_[0];
  if (!gradient_.defined() && zero_) {
    gradient_ = filled(like.shape(), 0, like.dtype(), like.place());
  }
  return gradient_.defined() ? std::optional(gradient_) : std::nullopt;
}

void Leaf::set(Tensor gradient) {
  const auto held = lock();
  std::swap(gradient_, gradient);
  sparse_.clear();
  zero_ = false;
  if (gradient_.defined() && gradient_.is_selected_rows()) {
    sparse_.emplace_back(std::exchange(gradient_, {}));
  }
}

void Leaf::clear(bool to_zero) {
  Tensor old;
  const auto held = lock();
  zero_ = to_zero && (zero_ || gradient_.defined());
  std::swap(gradient_, old);
  if (sparse_.empty()) return;
  sparse_ = to_zero ? std::vector{without_rows(sparse_[0])} : std::vector<SelectedRows>();
}

bool Tensor::stop_gradient() const { return !history_of(*this); }

bool Tensor::is_leaf() const {
  const Edge& history = history_of(*this);
  return !history || history.node == impl_->leaf;
}

void Tensor::set_stop_gradient(bool stop) {
  if (!stop && !stop_gradient()) return;
  TensorImpl& impl = impl_of(*this);
  if (Journal* journal = Journal::current(); journal != nullptr && journal->is_older(*this)) {
    const bool frozen = impl.leaf && impl.leaf->frozen;
    journal->on_undo([own = impl_, history = impl.history, base = impl.base, frozen] {
      own->history = history;
      own->base = base;
      if (own->leaf) own->leaf->frozen = frozen;
    });
  }
  if (!stop || impl.leaf) leaf_of(*this).frozen = stop;
  impl.history = stop ? Edge{} : Edge{impl.leaf};
  impl.base.reset();
  if (impl_.use_count() == 1) impl.last_write = {};  // No view can need it.
}

void Tensor::set_data(const Tensor& other) {
  const Call call;
  if (!is_leaf()) fail<ValueError>("only a leaf can be given other data");
  if (Journal* journal = Journal::current()) journal->note_rebinding(*this);
  const bool same_form = other.shape() == array_of(*this).shape;
  const auto gradient =
      same_form && other.dtype() == dtype() && other.place() == place() ? std::nullopt : grad();
  if (gradient) {
    const bool kept = same_form && is_inexact(other.dtype());
    impl_->leaf->set(kept ? convert(densified(*gradient).to(other.place()), other.dtype())
                          : Tensor());
  }
  LongCall::wait_for_kernels();
  impl_->array = array_of(other);
  ++impl_->generation;
  impl_->last_write = {};
  impl_->base.reset();
}

std::optional<Tensor> Tensor::grad() const {
  const auto& leaf = impl_of(*this).leaf;
  return leaf ? leaf->get(*this) : std::nullopt;
}

void Tensor::set_grad(const std::optional<Tensor>& grad) {
  const Call call;
  if (grad && grad->is_selected_rows() && grad->shape() == shape() && grad->place() == place()) {
    const SelectedRows sparse(*grad);
    return leaf_of(*this).set(sparse.with_value(copy(sparse.value().detach(), dtype())));
  }
  leaf_of(*this).set(grad ? exclusive(checked_gradient(grad->detach(), shape(), dtype(), place()))
                          : Tensor());
}

void Tensor::clear_grad(bool set_to_zero) {
  if (const auto& leaf = impl_of(*this).leaf) leaf->clear(set_to_zero);
}

void Tensor::retain_grads() {
  const Call call;
  if (is_leaf()) return;
  leaf_of(*this).frozen = false;
  auto& retainers = impl_->history.node->observe().retainers;
  const std::pair retainer(impl_->history.output, impl_->leaf);
  if (std::ranges::find(retainers, retainer) == retainers.end()) retainers.push_back(retainer);
}

HookRemover Tensor::register_hook(GradientHook hook) {
  const Call call;
  const auto& [node, output] = observed_history(*this);
  const auto entry = std::make_shared<Node::Hook>(Node::Hook{output, std::move(hook)});
  node->observe().hooks.push_back(entry);
  return [owner = std::weak_ptr(node), added = std::weak_ptr(entry)] {
    const auto node = owner.lock();
    return node && std::erase(node->observe().hooks, added.lock()) > 0;
  };
}

}  // namespace naught
