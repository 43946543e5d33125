#pragma once

#include "naught/tensor.h"

namespace naught {

/// Integer labels for the classes along one axis of some scores.
class ClassLabels {
 public:
  /// `label` has the shape of `scores`, with that axis dropped or of size 1.
  ClassLabels(const Tensor& scores, int axis, const Tensor& label,
              std::optional<int64_t> ignore_index = {});

  /// Throws unless the constructor would take these.
  static void check(const Tensor& scores, int axis, const Tensor& label);

  /// The labels as they were given, but keeping the axis. So do all the tensors below.
  const Tensor& given() const { return given_; }
  /// Checked, with 0 for those that are ignored.
  const Tensor& ids() const { return ids_; }
  /// Each class's id, along the axis.
  Tensor positions() const;

  /// Each label's score.
  Tensor pick(const Tensor& scores) const;
  /// Each label's element of a vector with one for each class.
  Tensor pick_weights(const Tensor& weight) const;

 private:
  int axis_;
  int64_t classes_;
  Tensor given_;
  Tensor ids_;
};

/// A vector, shaped to broadcast along `axis` of a tensor with `rank` axes.
Tensor laid_along(const Tensor& vector, int axis, int rank);

}  // namespace naught
