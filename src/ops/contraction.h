#pragma once

#include <string>
#include <vector>

#include "core/formula.h"

namespace naught {

/// a * b, of anything but bools.
extern const Formula kTimes;

/// A tensor with a different ASCII character for each axis.
struct Labelled {
  Tensor values;
  std::string labels;
};

/// The product of the terms, summed over the labels that `output` lacks; in memory of its own, with
/// its axes in that order. The sizes of a label must be equal or 1.
Tensor contract(std::vector<Labelled> terms, const std::string& output);

}  // namespace naught
