#pragma once

#include "core/launch.h"

// Map and Reduce with autograd. A program's gradient is another program, run the same way, which
// is how every order of derivative comes about.

namespace naught {

/// While it lives, it hears of each of this thread's launches below. Graphs learn in this way what
/// an operator is made of.
class LaunchListener {
 public:
  LaunchListener();
  LaunchListener(const LaunchListener&) = delete;
  LaunchListener& operator=(const LaunchListener&) = delete;
  virtual ~LaunchListener();

  /// `reduction` is null for a Map.
  virtual void launched(const expr::Program& program, const Space& space, Operands operands,
                        const Reduction* reduction, const Tensor& result) = 0;
};

/// While it lives, this thread's next Map goes to `redirect`, if `first` is its first operand.
class MapRedirection {
 public:
  /// Returns false to let the Map run after all.
  using Redirect = bool (*)(const Tensor& first, const expr::Program& program, const Space& space,
                            Operands operands);

  MapRedirection(const Tensor& first, Redirect redirect);
  MapRedirection(const MapRedirection&) = delete;
  MapRedirection& operator=(const MapRedirection&) = delete;
  ~MapRedirection();

  const Tensor& first;
  const Redirect redirect;
};

Tensor run_map(const expr::Program& program, const Space& space, Operands operands);
Tensor run_reduce(const expr::Program& program, const Space& space, Operands operands,
                  const Reduction& reduction);

}  // namespace naught
