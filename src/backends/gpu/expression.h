#pragma once

#include <string>

#include "expr/program.h"
#include "naught/scalar.h"

namespace naught::gpu {

/// The dtype's name in kernels.
std::string_view type_name(DType dtype);
std::string literal(const Scalar& value, DType type);
/// One element of `dtype` from the expressions for its parts; it initialises a variable.
std::string narrowed(DType dtype, std::string_view real, std::string_view imag);

/// The function `evaluate`, which computes element j of a thread's Values. Inputs are the operands
/// from `first_input` on. Outputs are those from `first_output` on, in their own dtypes if
/// `narrows`, or else as computed.
std::string print_evaluate(const expr::Program& program, int first_input, int first_output,
                           bool narrows);

}  // namespace naught::gpu
