#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "backends/cuda/driver.h"
#include "backends/gpu/backend.h"

namespace naught::cuda {

/// One device's streams and its memory, whose reuse is ordered by them.
///
/// Work goes to CUDA's legacy default stream unless the thread has chosen another. While that is
/// the only one, a freed buffer can be reused at once. With others, it returns to the driver's pool
/// only after the work that every stream has queued, so no caller has to say where it was used.
class CudaQueues final : public Queues {
 public:
  CudaQueues(gpu::GpuBackend& backend, CUdevice device, CUcontext context);

  CUstream current() const;
  void* allocate(int64_t bytes);
  void release(void* buffer, int64_t bytes) noexcept;

  std::shared_ptr<Stream> make_stream(bool urgent, bool blocking) override;
  std::shared_ptr<Event> make_event(bool timing, bool blocking) override;
  std::shared_ptr<Stream> current_stream() override;
  void set_stream(std::shared_ptr<Stream> stream) override;
  void hand_over(uintptr_t foreign_stream) override;
  std::shared_ptr<void> allocate_pinned(int64_t bytes) override;

 private:
  class CudaStream;
  class CudaEvent;

  /// Makes `later` wait for what `earlier` has queued. Needs the lock.
  CUresult order(CUstream earlier, CUstream later);
  /// Waits for the device, and gives the spare buffers back to the pool. Needs the lock.
  void drop_spares();

  gpu::GpuBackend& backend_;
  CUcontext context_;
  CUmemoryPool pool_ = nullptr;
  CUstream reaper_ = nullptr;
  CUevent marker_ = nullptr;
  std::shared_ptr<Stream> default_stream_;

  std::mutex mutex_;
  std::vector<CUstream> other_streams_;
  /// Small freed buffers by size class, since asking the pool takes as long as a launch.
  std::unordered_map<int64_t, std::vector<void*>> spares_;
  int64_t spare_bytes_ = 0;
};

}  // namespace naught::cuda
