#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>

// What CUB does faster than the shared kernels. Only cub.cu needs nvcc.

namespace naught::cuda {

/// A real dtype that arithmetic is done in. (naught/dtype.h is C++20, which this is not.)
struct Number {
  bool floating;
  bool wide;
};

struct CubCall {
  CUstream stream;
  /// Device memory that lasts until the function has returned.
  std::function<void*(size_t bytes)> scratch;
};

/// The running sum or product of one contiguous lane of a real dtype, in a single pass.
/// Both return null, or a message.
const char* scan_lane(const CubCall& call, void* result, const void* values, int64_t length,
                      Number type, bool multiplies);
/// As SortPlan, for fewer than 2^31 elements.
const char* sort_rows(const CubCall& call, int64_t* positions, const void* keys, int rows,
                      int length, Number type, bool descending);

}  // namespace naught::cuda
