#pragma once

#include <optional>

#include "naught/dtype.h"

namespace naught {

/// Sets the calling thread's default dtype while it lives.
class DefaultDTypeGuard {
 public:
  explicit DefaultDTypeGuard(DType dtype);
  DefaultDTypeGuard(const DefaultDTypeGuard&) = delete;
  DefaultDTypeGuard& operator=(const DefaultDTypeGuard&) = delete;
  ~DefaultDTypeGuard();

 private:
  std::optional<DType> previous_;
};

}  // namespace naught
