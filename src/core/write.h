#pragma once

#include "core/node.h"

namespace naught {

/// Throws unless `destination` may be written from `sources`. Returns whether autograd must know.
bool check_write(const Tensor& destination, Operands sources);

}  // namespace naught
