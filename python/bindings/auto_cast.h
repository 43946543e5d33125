#pragma once

#include "base/small_vector.h"
#include "ops/registry.h"
#include "tensor_object.h"

// Automatic mixed precision. While a thread has a policy, the floating arguments of the operators
// that Python calls are first cast as it says. A tracer sees those casts as ordinary calls.

namespace naught::python {

class CastPolicy;

/// The threads that have a policy, which is quicker to read than this thread's.
extern int casting_threads;
extern constinit thread_local const CastPolicy* current_cast_policy;

inline bool casts_automatically() { return casting_threads > 0 && current_cast_policy != nullptr; }

/// Tells this thread's policy from every other; 0 for none.
int64_t cast_policy_number();

/// A call's arguments, as the current policy would have them.
class CastArguments {
 public:
  /// `given` is null for an argument that was left out.
  CastArguments(std::string_view key, std::span<PyObject* const> given);

  std::span<PyObject* const> get() const { return {arguments_.data(), arguments_.size()}; }

 private:
  SmallVector<PyObject*, kMaxParameters> arguments_;
  SmallVector<nb::object, kMaxParameters> made_;
};

}  // namespace naught::python
