#pragma once

#include "naught/op.h"

// Norms, and what is measured with them. Over nothing a norm is 0; one of negative order is a kind
// of minimum, and is infinite.

namespace naught {

NAUGHT_OP(Tensor, vector_norm,
          (const Tensor& x, double p = 2.0, const Axes& axis = {}, bool keepdim = false,
           Keyword<std::optional<DType>> dtype = {}),
          kLinalg,
          "sum(|x|^p)^(1/p) along `axis`. With p = 0 it counts the nonzero elements, and with inf "
          "or -inf it is the largest or smallest |x|. The gradient at 0 is 0.");
NAUGHT_OP(Tensor, matrix_norm,
          (const Tensor& x, const std::variant<double, std::string_view>& p = "fro",
           const Axes& axis = {-2, -1}, bool keepdim = false),
          kLinalg,
          "A norm of the matrices along two axes: 'fro', 'nuc', or the one that the vector norm 1, "
          "2 or inf induces. A negative p takes the smallest column, singular value or row in "
          "place of the largest.");
NAUGHT_OP(Tensor, norm,
          (const Tensor& x, const std::optional<std::variant<double, std::string_view>>& p = {},
           const Axes& axis = {}, bool keepdim = false, Keyword<std::optional<DType>> dtype = {}),
          kPure | kLinalg,
          "matrix_norm along two axes or with p = 'nuc', and otherwise vector_norm. p is 2 by "
          "default.");
NAUGHT_OP(Tensor, cond,
          (const Tensor& x, const std::optional<std::variant<double, std::string_view>>& p = {}),
          kLinalg | kMethod,
          "The condition number in a matrix_norm, by default the 2-norm; infinite for a singular "
          "matrix. Only 2 and -2 take matrices that are not square.");
NAUGHT_OP(
    Tensor, cdist,
    (const Tensor& x, const Tensor& y, double p = 2.0,
     std::string_view compute_mode = "use_mm_for_euclid_dist_if_necessary"),
    kPure,
    "The p-norm distance of each row of x from each row of y; leading axes broadcast. With "
    "p = 2 and more than 25 rows it uses a matrix product, which loses digits between close "
    "points; 'use_mm_for_euclid_dist' always does, and 'donot_use_mm_for_euclid_dist' never.");

}  // namespace naught
