#pragma once

#include "naught/indexing.h"
#include "naught/op.h"

// What a graph can call beside the operators: members of Tensor, arithmetic on sizes, guards and
// control flow. Saved graphs hold these names and their parameters' names.

namespace naught {
/// A record that has no Python object.
inline constexpr unsigned kBuiltin = 1U << 31;
}  // namespace naught

namespace naught::graph::builtin {

NAUGHT_OP(Tensor, getitem, (const Tensor& x, const std::vector<Index>& index), kBuiltin, "");
NAUGHT_OP(void, setitem, (Tensor x, const std::vector<Index>& index, const Operand& value),
          kBuiltin, "");
NAUGHT_OP(Tensor, overwrite, (const Tensor& x, const Tensor& value), kBuiltin | kFusible,
          "`value`, broadcast against x and in its dtype. It is called in place.");
NAUGHT_OP(void, overwrite_with_number, (Tensor x, Scalar value), kBuiltin, "");
NAUGHT_OP(Tensor, itself, (const Tensor& x), kBuiltin,
          "A new value for a tensor that has changed its shape.");
NAUGHT_OP(Tensor, detach, (const Tensor& x), kBuiltin, "");
NAUGHT_OP(Tensor, to_place, (const Tensor& x, std::optional<std::string_view> place = {}), kBuiltin,
          "By default, to the current device.");

NAUGHT_OP(void, run_backward,
          (const std::vector<Tensor>& tensors, const std::vector<Tensor>& seeds, bool retain_graph),
          kBuiltin | kStateful, "");
NAUGHT_OP(std::vector<Tensor>, gradients,
          (const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
           const std::vector<Tensor>& seeds, bool retain_graph, bool create_graph,
           bool allow_unused, const std::vector<Tensor>& barriers, bool fills = false),
          kBuiltin | kStateful, "If it `fills`, an input that this run has not used gets zeros.");
NAUGHT_OP(std::vector<Tensor>, get_grad, (const Tensor& x), kBuiltin, "One tensor, or none.");
NAUGHT_OP(void, set_grad, (Tensor x, const std::optional<Tensor>& grad), kBuiltin | kStateful, "");
NAUGHT_OP(void, clear_grad, (Tensor x, bool set_to_zero), kBuiltin | kStateful, "");
NAUGHT_OP(void, retain_grads, (Tensor x), kBuiltin | kStateful, "");
NAUGHT_OP(void, set_stop_gradient, (Tensor x, bool stop), kBuiltin | kStateful, "");
NAUGHT_OP(void, set_data, (Tensor x, const Tensor& data), kBuiltin | kStateful, "");

NAUGHT_OP(Scalar, size_along, (const Tensor& x, int64_t axis), kBuiltin, "");
NAUGHT_OP(void, assume_shape, (const Tensor& x, const Shape& shape, std::string_view origin),
          kBuiltin,
          "Python has read these static sizes. They are checked if x is computed anyway.");
NAUGHT_OP(Scalar, count_axes, (const Tensor& x), kBuiltin, "");
NAUGHT_OP(Scalar, item, (const Tensor& x), kBuiltin, "");
NAUGHT_OP(Scalar, calculate, (std::string_view operation, Scalar x, Scalar y), kBuiltin,
          "The function of that name in Python's `operator` or `math`, on real numbers.");

// The interpreter gives these their meaning.
NAUGHT_OP(void, guard, (Scalar value, Scalar expected, std::string_view origin), kBuiltin,
          "The rest of the graph holds only if the two are equal.");
NAUGHT_OP(void, branch, (Scalar pred), kBuiltin,
          "The results of the first block if `pred` holds, or else of the second.");
NAUGHT_OP(void, while_loop, (const std::vector<Tensor>& loop_vars), kBuiltin,
          "While the first block gives a true number, the second gives the next variables.");
NAUGHT_OP(void, call, (const std::vector<Tensor>& inputs), kBuiltin, "The results of its block.");

}  // namespace naught::graph::builtin
