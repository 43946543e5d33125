#include "naught/place.h"

#include <atomic>
#include <charconv>
#include <utility>

#include "base/fail.h"
#include "device/backend.h"

namespace naught {
namespace {

constexpr std::array<std::string_view, 4> kKinds{"cpu", "gpu", "opencl", "xpu"};

alignas(8) std::atomic<Place> default_place;
constinit thread_local std::optional<Place> guarded_place;

}  // namespace

Place parse_place(std::string_view name) {
  const size_t colon = name.find(':');
  const std::string_view kind = name.substr(0, colon);
  const auto* found = std::ranges::find(kKinds, kind == "cuda" ? "gpu" : kind);
  Place place{static_cast<DeviceKind>(found - kKinds.begin())};
  bool valid = found != kKinds.end();
  if (colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(name.begin() + colon + 1, name.end(), place.index);
    valid = valid && error == std::errc() && end == name.end() && place.index >= 0 &&
            (place.kind != DeviceKind::cpu || place.index == 0);
  }
  if (!valid) fail<ValueError>("'{}' is not a device such as 'cpu', 'gpu:0' or 'opencl:0'", name);
  return place;
}

std::string name_of(Place place) {
  const std::string_view kind = kKinds[static_cast<size_t>(place.kind)];
  return place.kind == DeviceKind::cpu ? std::string(kind) : describe("{}:{}", kind, place.index);
}

Place get_device() { return guarded_place.value_or(default_place.load(std::memory_order_relaxed)); }

void set_device(Place place) {
  const Call call;
  default_place = backend_for(place).place();
}

void synchronize(Place place) { backend_for(place).synchronize(); }

Queues& Backend::queues() { fail<ValueError>("{} has no streams or events; a gpu has", place()); }

Backend& current_backend() { return backend_for(get_device()); }

DeviceGuard::DeviceGuard(Place place) : previous_(std::exchange(guarded_place, place)) {}
DeviceGuard::~DeviceGuard() { guarded_place = previous_; }

}  // namespace naught
