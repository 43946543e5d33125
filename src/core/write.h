#pragma once

#include "core/launch.h"

namespace naught {

/// Throws unless `destination` may be written from `sources`. Returns whether autograd must know.
bool check_write(const Tensor& destination, Operands sources);

/// Throws if `value` is complex and x is not.
void check_keeps_imaginary_part(const Tensor& x, const Tensor& value);

/// `update` by a Map; in one pass where it can.
void update_by_program(Tensor& x, const expr::Program& program, const Space& space,
                       Operands operands);

/// Turns x into `view(x)`, which shows the same elements in another shape.
void become_view(Tensor& x, const std::function<Tensor(const Tensor&)>& view);

}  // namespace naught
