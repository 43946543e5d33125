#include "backends/cuda/driver.h"

#include "base/fail.h"

namespace naught::cuda {

void raise(CUresult status, std::string_view call) {
  const char* reason = nullptr;
  cuGetErrorString(status, &reason);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    fail<MemoryError>("the GPU ran out of memory in {}", call);
  }
  fail<Error>("{} failed: {}{}", call, reason != nullptr ? reason : "unknown error",
              status == CUDA_ERROR_NOT_INITIALIZED ? " (CUDA cannot be used after fork)" : "");
}

}  // namespace naught::cuda
