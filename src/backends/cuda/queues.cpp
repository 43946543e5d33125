#include "backends/cuda/queues.h"

#include <bit>
#include <cstdlib>
#include <utility>

#include "base/fail.h"

namespace naught::cuda {
namespace {

/// NAUGHT_EXACT_MEMORY turns the spares off, so that a sanitizer sees where buffers end and die.
const int64_t kLargestSpare = std::getenv("NAUGHT_EXACT_MEMORY") != nullptr ? 0 : 16 << 20;
constexpr int64_t kMaxSpareBytes = 512 << 20;

int64_t size_class(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4);
  return bytes > kLargestSpare ? bytes : round_up(bytes, std::max<int64_t>(step, 512));
}

CUstream stream_of(uintptr_t handle) {
  return reinterpret_cast<CUstream>(handle);  // NOLINT(performance-no-int-to-ptr)
}

bool is_done(CUresult status, std::string_view call) {
  if (status != CUDA_ERROR_NOT_READY) check(status, call);
  return status == CUDA_SUCCESS;
}

/// Null stands for the default stream.
thread_local std::array<std::shared_ptr<Stream>, kMaxDevices> chosen_streams;

}  // namespace

class CudaQueues::CudaEvent final : public Event {
 public:
  CudaEvent(CUcontext context, unsigned flags) : context_(context) {
    const InContext in(context);
    check(cuEventCreate(&event_, flags), "cuEventCreate");
  }
  ~CudaEvent() override { cuEventDestroy(event_); }

  void record(const Stream& stream) override {
    const InContext in(context_);
    check(cuEventRecord(event_, stream_of(stream.handle())), "cuEventRecord");
  }
  bool query() const override { return is_done(cuEventQuery(event_), "cuEventQuery"); }
  void synchronize() const override {
    const LongCall waiting;
    check(cuEventSynchronize(event_), "cuEventSynchronize");
  }
  double elapsed_time(const Event& end) const override {
    synchronize();
    end.synchronize();
    float milliseconds = 0;
    const CUresult status = cuEventElapsedTime(&milliseconds, event_, of(end));
    if (status == CUDA_ERROR_INVALID_HANDLE) {
      fail<ValueError>("both events must have timing enabled, and have been recorded");
    }
    check(status, "cuEventElapsedTime");
    return milliseconds;
  }

  static CUevent of(const Event& event) { return static_cast<const CudaEvent&>(event).event_; }

 private:
  CUcontext context_;
  CUevent event_ = nullptr;
};

class CudaQueues::CudaStream final : public Stream {
 public:
  CudaStream(CudaQueues& queues, CUstream stream) : queues_(queues), stream_(stream) {}
  ~CudaStream() override {
    const InContext in(queues_.context_);
    const std::scoped_lock lock(queues_.mutex_);
    // Buffers freed from now on no longer wait for this stream, so the default one must.
    queues_.order(stream_, CU_STREAM_LEGACY);
    std::erase(queues_.other_streams_, stream_);
    cuStreamDestroy(stream_);
  }

  Place place() const override { return queues_.backend_.place(); }
  uintptr_t handle() const override { return reinterpret_cast<uintptr_t>(stream_); }
  bool query() const override {
    const InContext in(queues_.context_);
    return is_done(cuStreamQuery(stream_), "cuStreamQuery");
  }
  void synchronize() const override {
    const LongCall waiting;
    const InContext in(queues_.context_);
    check(cuStreamSynchronize(stream_), "cuStreamSynchronize");
    queues_.backend_.raise_any_fault();
  }
  void wait_event(const Event& event) override {
    const InContext in(queues_.context_);
    check(cuStreamWaitEvent(stream_, CudaEvent::of(event), 0), "cuStreamWaitEvent");
  }

 private:
  CudaQueues& queues_;
  CUstream stream_;
};

CudaQueues::CudaQueues(gpu::GpuBackend& backend, CUdevice device, CUcontext context)
    : backend_(backend),
      context_(context),
      default_stream_(std::make_shared<CudaStream>(*this, CU_STREAM_LEGACY)) {
  const InContext in(context);
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  check(cuMemPoolCreate(&pool_, &properties), "cuMemPoolCreate");
  cuuint64_t keep = std::numeric_limits<cuuint64_t>::max();
  check(cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep),
        "cuMemPoolSetAttribute");
  check(cuStreamCreate(&reaper_, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
  check(cuEventCreate(&marker_, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
}

CUstream CudaQueues::current() const {
  const auto& chosen = chosen_streams[backend_.place().index];
  return chosen ? stream_of(chosen->handle()) : CU_STREAM_LEGACY;
}

CUresult CudaQueues::order(CUstream earlier, CUstream later) {
  const CUresult status = cuEventRecord(marker_, earlier);
  return status == CUDA_SUCCESS ? cuStreamWaitEvent(later, marker_, 0) : status;
}

void CudaQueues::drop_spares() {
  for (const auto& [size, buffers] : std::exchange(spares_, {})) {
    for (void* buffer : buffers) cuMemFreeAsync(device_pointer(buffer), CU_STREAM_LEGACY);
  }
  spare_bytes_ = 0;
  check(cuCtxSynchronize(), "cuCtxSynchronize");
}

void* CudaQueues::allocate(int64_t bytes) {
  const int64_t size = size_class(bytes);
  const std::scoped_lock lock(mutex_);
  if (const auto found = spares_.find(size); found != spares_.end() && !found->second.empty()) {
    void* buffer = found->second.back();
    found->second.pop_back();
    spare_bytes_ -= size;
    return buffer;
  }
  const InContext in(context_);
  CUdeviceptr buffer = 0;
  CUresult status = cuMemAllocFromPoolAsync(&buffer, size, pool_, current());
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    drop_spares();
    check(cuMemPoolTrimTo(pool_, 0), "cuMemPoolTrimTo");
    status = cuMemAllocFromPoolAsync(&buffer, size, pool_, current());
  }
  if (status == CUDA_ERROR_OUT_OF_MEMORY || status == CUDA_ERROR_INVALID_VALUE) {
    cuMemPoolTrimTo(pool_, 0);
    fail<MemoryError>("cannot allocate {} bytes on {}", bytes, backend_.place());
  }
  check(status, "cuMemAllocFromPoolAsync");
  return reinterpret_cast<void*>(buffer);  // NOLINT(performance-no-int-to-ptr)
}

void CudaQueues::release(void* buffer, int64_t bytes) noexcept {
  const int64_t size = size_class(bytes);
  const std::scoped_lock lock(mutex_);
  const bool alone = other_streams_.empty();
  if (alone && size <= kLargestSpare && spare_bytes_ + size <= kMaxSpareBytes) {
    spares_[size].push_back(buffer);
    spare_bytes_ += size;
    return;
  }
  const InContext in(context_);
  if (!alone) order(CU_STREAM_LEGACY, reaper_);
  for (CUstream stream : other_streams_) order(stream, reaper_);
  cuMemFreeAsync(device_pointer(buffer), alone ? CU_STREAM_LEGACY : reaper_);
}

std::shared_ptr<Stream> CudaQueues::make_stream(bool urgent, bool blocking) {
  const InContext in(context_);
  const std::scoped_lock lock(mutex_);
  if (other_streams_.empty()) drop_spares();
  CUstream stream = nullptr;
  check(cuStreamCreateWithPriority(&stream, blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING,
                                   urgent ? -1 : 0),
        "cuStreamCreateWithPriority");
  other_streams_.push_back(stream);
  return std::make_shared<CudaStream>(*this, stream);
}

std::shared_ptr<Event> CudaQueues::make_event(bool timing, bool blocking) {
  return std::make_shared<CudaEvent>(context_,
                                     (timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING) |
                                         (blocking ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT));
}

std::shared_ptr<Stream> CudaQueues::current_stream() {
  const auto& chosen = chosen_streams[backend_.place().index];
  return chosen ? chosen : default_stream_;
}

void CudaQueues::set_stream(std::shared_ptr<Stream> stream) {
  chosen_streams[backend_.place().index] = std::move(stream);
}

void CudaQueues::hand_over(uintptr_t foreign_stream) {
  if (stream_of(foreign_stream) == current()) return;
  const InContext in(context_);
  const std::scoped_lock lock(mutex_);
  check(order(current(), stream_of(foreign_stream)), "cuStreamWaitEvent");
}

std::shared_ptr<void> CudaQueues::allocate_pinned(int64_t bytes) {
  const InContext in(context_);
  void* memory = nullptr;
  check(cuMemHostAlloc(&memory, std::max<int64_t>(bytes, 1), CU_MEMHOSTALLOC_PORTABLE),
        "cuMemHostAlloc");
  return {memory, cuMemFreeHost};
}

}  // namespace naught::cuda
