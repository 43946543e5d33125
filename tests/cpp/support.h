#pragma once

#include <gtest/gtest.h>
#include <naught/naught.h>

#include <cmath>
#include <string>
#include <vector>

namespace naught::testing {

/// A tensor that collects gradients; 1-D unless a shape is given.
inline Tensor leaf(const std::vector<double>& values, const std::optional<Shape>& shape = {},
                   DType dtype = DType::float64) {
  Tensor tensor = cast(to_tensor(values, shape), dtype);
  tensor.set_stop_gradient(false);
  return tensor;
}

inline Tensor ids(const std::vector<int64_t>& values) { return to_tensor(values); }

/// Two units in the last place for the half types, which round once; the rest may accumulate.
inline double tolerance(DType dtype) {
  switch (dtype) {
    case DType::float16: return 0x1p-9;
    case DType::bfloat16: return 0x1p-6;
    case DType::float32: return 1e-5;
    default: return 1e-12;
  }
}

/// Whether there is a tensor, with this shape and these values to the precision of its dtype.
inline ::testing::AssertionResult holds(const std::optional<Tensor>& tensor, const Shape& shape,
                                        const std::vector<double>& expected) {
  if (!tensor) return ::testing::AssertionFailure() << "there is no tensor";
  const auto close = [&](double have, double want) {
    if (!std::isfinite(want)) return have == want || (std::isnan(have) && std::isnan(want));
    return std::abs(have - want) <= tolerance(tensor->dtype()) * std::abs(want);
  };
  if (tensor->shape() == shape &&
      std::ranges::equal(tensor->to_vector<double>(), expected, close)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "it is " << *tensor;
}

inline ::testing::AssertionResult has_zero_gradient(const Tensor& tensor) {
  return holds(tensor.grad(), tensor.shape(), std::vector<double>(tensor.numel()));
}

/// Whether `call` throws an Exception whose message starts with `name` and has each fragment.
template <class Exception>
::testing::AssertionResult throws(const std::function<void()>& call, std::string_view name,
                                  const std::vector<std::string>& fragments = {}) {
  try {
    call();
    synchronize();
  } catch (const Exception& error) {
    const std::string_view message = error.what();
    const auto found = [&](const std::string& part) { return message.find(part) != message.npos; };
    return ::testing::AssertionResult(message.starts_with(name) &&
                                      std::ranges::all_of(fragments, found))
           << "the message is: " << message;
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace naught::testing
