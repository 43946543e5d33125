#pragma once

#include "core/launch.h"

namespace naught {

/// Throws unless `destination` may be written from `sources`. Returns whether autograd must know.
bool check_write(const Tensor& destination, Operands sources);

/// Throws if `value` is complex and x is not.
void check_keeps_imaginary_part(const Tensor& x, const Tensor& value);

/// Writes a Map straight into x, unless that could differ from computing it and then assigning it.
bool try_map_into(const Tensor& x, const expr::Program& program, const Space& space,
                  Operands operands);

/// Turns x into `view(x)`, which shows the same elements in another shape.
void become_view(Tensor& x, const std::function<Tensor(const Tensor&)>& view);

}  // namespace naught
