#pragma once

#include <mutex>

#include "core/node.h"
#include "naught/selected_rows.h"

namespace naught {

/// Where a tensor's gradient collects. Several threads may add to it.
class Leaf final : public Node, public std::enable_shared_from_this<Leaf> {
 public:
  void backward(Backward& step) override { add(step.take_grad()); }
  void add(Tensor gradient);

  /// `like` gives the form of a gradient that was cleared to zero.
  std::optional<Tensor> get(const Tensor& like);
  void set(Tensor gradient);
  void clear(bool to_zero);

  /// Set while the tensor has stop_gradient; graphs made before then add nothing.
  std::atomic<bool> frozen = false;

 private:
  /// Also lets a journal note the gradient as it is.
  std::unique_lock<std::mutex> lock();

  std::mutex mutex_;
  Tensor gradient_;
  /// While all that was added is sparse, it waits here in place of `gradient_`.
  std::vector<SelectedRows> sparse_;
  /// Zeros are only written if someone asks to see them.
  bool zero_ = false;
};

/// Whether it is contiguous, and nothing else can see its memory.
bool is_exclusive(const Tensor& tensor);
/// `gradient` in memory of its own, contiguous; a copy only if need be.
Tensor exclusive(Tensor gradient);
/// total += gradient; an undefined total counts as zero.
void accumulate(Tensor& total, Tensor gradient);
/// A gradient that a user gave, in the dtype of `like`. Throws if its shape or device differs.
Tensor checked_gradient(const Tensor& gradient, const Shape& shape, DType dtype, Place place);

}  // namespace naught
