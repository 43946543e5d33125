#pragma once

#include <cuda.h>

#include <string_view>

namespace naught::cuda {

[[noreturn]] void raise(CUresult status, std::string_view call);
inline void check(CUresult status, std::string_view call) {
  if (status != CUDA_SUCCESS) raise(status, call);
}

/// Makes a device's context the calling thread's while it lives. Another library's choice comes
/// back afterwards; a thread that had none keeps ours.
class InContext {
 public:
  explicit InContext(CUcontext context) {
    cuCtxGetCurrent(&previous_);
    if (previous_ == context) {
      previous_ = nullptr;
    } else {
      cuCtxSetCurrent(context);  // If it fails, so does the call that follows.
    }
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    if (previous_ != nullptr) cuCtxSetCurrent(previous_);
  }

 private:
  CUcontext previous_ = nullptr;
};

inline CUdeviceptr device_pointer(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace naught::cuda
