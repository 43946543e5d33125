#pragma once

#include "base/small_vector.h"
#include "graph/graph.h"
#include "naught/autograd.h"
#include "naught/error.h"

// One statement at a time.

namespace naught::graph {

/// A check found that the graph was recorded for another case.
struct Miss : ValueError {
  Miss(const std::string& message, int check, Scalar found)
      : ValueError(message), check(check), found(found) {}

  int check;
  /// The guarded number, or the count of results.
  Scalar found;
};

struct ZeroDivisionError : ValueError {
  using ValueError::ValueError;
};

/// The statements that are no plain call.
enum class Special : uint8_t { none, guard, branch, while_loop, call };
Special special_of(const Statement& statement);

/// Whether it exists only in place, and returns its first argument.
inline bool works_in_place(const Operator& op) { return std::string_view(op.name).ends_with('_'); }

/// Sets the statement's mode of recording, and its device, while it lives.
class Context {
 public:
  explicit Context(const Statement& statement) {
    if (statement.grad_mode) mode_.emplace(*statement.grad_mode);
    if (statement.device) device_.emplace(*statement.device);
  }

 private:
  std::optional<GradMode> mode_;
  std::optional<DeviceGuard> device_;
};

struct Arguments : SmallVector<Argument, kMaxParameters> {
  /// The statement's, with the frame's values put in.
  Arguments(const Statement& statement, const Frame& frame);
};

/// Calls the operator. `destination` is read only if the statement has one.
Argument invoke(const Statement& statement, const Argument* arguments, Tensor destination);
Argument invoke(const Statement& statement, const Frame& frame);
/// What a call returned, as a datum for each result; None is an undefined tensor.
std::vector<Datum> data_of(Argument&& returned);

/// Runs a statement that has no blocks.
void execute(const Statement& statement, Frame& frame);

/// The values that a statement binds, in order.
std::vector<Id> bound_values(const Statement& statement);

}  // namespace naught::graph
