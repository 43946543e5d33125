#include <dlfcn.h>

#include <filesystem>
#include <mutex>

#include "backends/cpu/backend.h"
#include "base/fail.h"

namespace naught {
namespace {

/// An accelerator's backend is a library beside this one, with the function `naught_open_backend`.
Backend* open_backend(Place place) {
  if (place.kind == DeviceKind::xpu) fail<Error>("no Kunlunxin (XPU) backend is built in");
  const bool cuda = place.kind == DeviceKind::gpu;
  const char* title = cuda ? "CUDA" : "OpenCL";
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(open_backend), &self);
  const auto path = std::filesystem::path(self.dli_fname)
                        .replace_filename(cuda ? "libnaught_cuda.so" : "libnaught_opencl.so");
  if (!exists(path)) {
    fail<Error>("{} needs the {} backend, and this naught was built where no {} toolkit was found",
                place, title, title);
  }
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail<Error>("{} needs a {} driver and its libraries, which do not load: {}", place, title,
                dlerror());
  }
  return reinterpret_cast<Backend* (*)(int)>(dlsym(library, "naught_open_backend"))(place.index);
}

[[gnu::noinline]] Backend& accelerator(Place place) {
  static std::array<std::array<std::atomic<Backend*>, kMaxDevices>, 4> backends;
  static std::mutex mutex;
  if (place.index < 0 || place.index >= kMaxDevices) fail<Error>("there is no device {}", place);
  std::atomic<Backend*>& backend = backends[static_cast<size_t>(place.kind)][place.index];
  if (backend == nullptr) {
    const LongCall waiting;
    const std::scoped_lock lock(mutex);
    if (backend == nullptr) backend = open_backend(place);
  }
  return *backend;
}

}  // namespace

Backend& backend_for(Place place) {
  return place.kind == DeviceKind::cpu ? cpu::backend() : accelerator(place);
}

}  // namespace naught
