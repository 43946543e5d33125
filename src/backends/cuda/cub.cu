#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#include "backends/cuda/cub.h"

namespace naught::cuda {
namespace {

/// Runs one of CUB's algorithms, which first says how much scratch memory it needs.
template <class Algorithm>
const char* run(const CubCall& call, const Algorithm& algorithm) {
  size_t bytes = 0;
  cudaError_t status = algorithm(nullptr, bytes);
  if (status == cudaSuccess) status = algorithm(call.scratch(bytes), bytes);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

template <class Total>
struct Combine {
  bool multiplies;
  __device__ Total operator()(Total a, Total b) const { return multiplies ? a * b : a + b; }
};

/// The initial value sets the type of the running totals.
template <class T, class Total>
const char* scan_as(const CubCall& call, void* result, const void* values, int64_t length,
                    bool multiplies) {
  return run(call, [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveScanInit(scratch, bytes, static_cast<const T*>(values),
                                              static_cast<T*>(result), Combine<Total>{multiplies},
                                              Total(multiplies ? 1 : 0), length, call.stream);
  });
}

/// Turns keys into unsigned integers in the same order, with NaN last and both zeros equal, so that
/// one radix sort serves every dtype.
template <class T, class Bits>
__global__ void rank_keys(uint64_t* ranks, int64_t* positions, const T* keys, int count, int length,
                          bool descending) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  const T key = keys[i] == 0 ? T{0} : keys[i];
  Bits bits;
  memcpy(&bits, &key, sizeof(bits));
  bits = std::is_floating_point_v<T> && (bits & kSign) != 0 ? ~bits : bits ^ kSign;
  if (key != key) bits = ~Bits{0};
  ranks[i] = descending ? static_cast<Bits>(~bits) : bits;
  positions[i] = i % length;
}

struct RowStart {
  int length;
  __host__ __device__ int operator()(int row) const { return row * length; }
};

}  // namespace

const char* scan_lane(const CubCall& call, void* result, const void* values, int64_t length,
                      Number type, bool multiplies) {
  const auto scan = type.floating
                        ? (type.wide ? scan_as<double, double> : scan_as<float, double>)
                        : (type.wide ? scan_as<uint64_t, uint64_t> : scan_as<uint32_t, uint32_t>);
  return scan(call, result, values, length, multiplies);
}

const char* sort_rows(const CubCall& call, int64_t* positions, const void* keys, int rows,
                      int length, Number type, bool descending) {
  const int count = rows * length;
  auto* ranks = static_cast<uint64_t*>(call.scratch(3 * sizeof(uint64_t) * count));
  uint64_t* sorted = ranks + count;
  auto* unsorted = reinterpret_cast<int64_t*>(sorted + count);
  const auto rank = [&](auto key, auto bits) {
    using T = decltype(key);
    rank_keys<T, decltype(bits)><<<(count - 1) / 256 + 1, 256, 0, call.stream>>>(
        ranks, unsorted, static_cast<const T*>(keys), count, length, descending);
  };
  if (type.floating) {
    type.wide ? rank(double(), uint64_t()) : rank(float(), uint32_t());
  } else {
    type.wide ? rank(int64_t(), uint64_t()) : rank(int32_t(), uint32_t());
  }
  const int bits = type.wide ? 64 : 32;
  const auto starts =
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{length});
  return run(call, [&](void* scratch, size_t& bytes) {
    if (rows == 1) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, ranks, sorted, unsorted, positions,
                                             count, 0, bits, call.stream);
    }
    return cub::DeviceSegmentedRadixSort::SortPairs(scratch, bytes, ranks, sorted, unsorted,
                                                    positions, count, rows, starts, starts + 1, 0,
                                                    bits, call.stream);
  });
}

}  // namespace naught::cuda
