#pragma once

#include "core/node.h"

namespace naught {

/// Throws unless `destination` may be written from `sources`. Returns whether autograd must know.
bool check_write(const Tensor& destination, Operands sources);

/// Turns x into `view(x)`, which shows the same elements in another shape.
void become_view(Tensor& x, const std::function<Tensor(const Tensor&)>& view);

}  // namespace naught
