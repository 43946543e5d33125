#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, empty, (const Shape& shape, std::optional<DType> dtype = {}), kCreation,
          "A tensor whose elements are not set.");
NAUGHT_OP(Tensor, zeros, (const Shape& shape, std::optional<DType> dtype = {}), kCreation,
          "A tensor of zeros.");
NAUGHT_OP(Tensor, ones, (const Shape& shape, std::optional<DType> dtype = {}), kCreation,
          "A tensor of ones.");
NAUGHT_OP(Tensor, full, (const Shape& shape, Scalar fill_value, std::optional<DType> dtype = {}),
          kCreation,
          "A tensor of one value. Without `dtype`, integers give the default floating dtype too.");

NAUGHT_OP(Tensor, empty_like, (const Tensor& x, std::optional<DType> dtype = {}), kCreation,
          "A tensor shaped and placed like x, whose elements are not set.");
NAUGHT_OP(Tensor, zeros_like, (const Tensor& x, std::optional<DType> dtype = {}), kCreation,
          "Zeros, shaped and placed like x.");
NAUGHT_OP(Tensor, ones_like, (const Tensor& x, std::optional<DType> dtype = {}), kCreation,
          "Ones, shaped and placed like x.");
NAUGHT_OP(Tensor, full_like, (const Tensor& x, Scalar fill_value, std::optional<DType> dtype = {}),
          kCreation, "One value, shaped and placed like x.");

NAUGHT_OP(Tensor, arange,
          (Scalar start = 0, std::optional<Scalar> end = {}, Scalar step = 1,
           std::optional<DType> dtype = {}),
          kCreation, "start, start + step, ... short of end. With no end, from 0 short of start.");
NAUGHT_OP(Tensor, linspace,
          (double start, double stop, int64_t num, std::optional<DType> dtype = {}), kCreation,
          "`num` evenly spaced values from start to stop, both included.");
NAUGHT_OP(Tensor, logspace,
          (double start, double stop, int64_t num, double base = 10.0,
           std::optional<DType> dtype = {}),
          kCreation, "`base` to the power of `num` evenly spaced values from start to stop.");
NAUGHT_OP(Tensor, eye,
          (int64_t num_rows, std::optional<int64_t> num_columns = {},
           std::optional<DType> dtype = {}),
          kCreation, "A matrix with ones on the diagonal and zeros elsewhere.");

NAUGHT_OP(Tensor, fill_, (Tensor x, const Operand& value), kMethod,
          "Sets every element to `value`.");
NAUGHT_OP(Tensor, zero_, (Tensor x), kMethod, "Sets every element to 0.");

NAUGHT_OP(Tensor, clone, (const Tensor& x), kPure | kFusible,
          "A contiguous copy that gradients flow through.");
NAUGHT_OP(Tensor, assign, (const Tensor& x, std::optional<Tensor> output = {}), kFunction,
          "A copy that gradients flow through, made in `output` if that is given. An output with "
          "no history takes the shape and dtype of x too.");
NAUGHT_OP(Tensor, contiguous, (const Tensor& x), kMethod,
          "x itself if it lies in row-major order without gaps, or else a copy that does.");
NAUGHT_OP(Tensor, cast, (const Tensor& x, DType dtype), kUpdating | kReshapes | kFusible,
          "A copy of x in `dtype`. Floats become integers by truncation; "
          "NaN becomes 0.");
NAUGHT_OP(Tensor, astype, (const Tensor& x, DType dtype), kMethod | kFusible,
          "As cast, but x itself if it has that dtype.");
NAUGHT_OP(Tensor, numel, (const Tensor& x), kPure,
          "The number of elements, as a 0-D int64 tensor.");
NAUGHT_OP_AS("shape", Tensor, shape_tensor, (const Tensor& input), kFunction,
             "The shape, as an int64 tensor.");
NAUGHT_OP_AS("rank", Tensor, rank_tensor, (const Tensor& input), kPure,
             "The number of axes, as a 0-D int32 tensor.");

}  // namespace naught
