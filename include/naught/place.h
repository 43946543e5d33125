#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace naught {

enum class DeviceKind : uint8_t { cpu, gpu, opencl, xpu };

/// A device that tensors live on.
struct Place {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  friend bool operator==(Place, Place) = default;
};

/// Reads "cpu", "gpu", "gpu:1", "opencl:0" and the like.
Place parse_place(std::string_view name);
std::string name_of(Place place);

/// Where new tensors go; the CPU until it is set.
Place get_device();
void set_device(Place place);

/// Waits for the device's queued work, and throws any error that the work met.
void synchronize(Place place = get_device());

/// Sends the calling thread's new tensors to one device while it lives.
class DeviceGuard {
 public:
  explicit DeviceGuard(Place place);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  std::optional<Place> previous_;
};

}  // namespace naught
