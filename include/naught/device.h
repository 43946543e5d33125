#pragma once

#include <memory>

#include "naught/tensor.h"

// Streams, events and pinned memory, which CUDA devices have; and every device's counters.

namespace naught {

class Event;

/// A queue of work. Work in different streams runs in no fixed order unless events tie them.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  virtual ~Stream() = default;

  virtual Place place() const = 0;
  /// The CUstream.
  virtual uintptr_t handle() const = 0;
  /// Whether all its work is done.
  virtual bool query() const = 0;
  virtual void synchronize() const = 0;
  /// Work queued from now on waits for the event.
  virtual void wait_event(const Event& event) = 0;
};

/// A point in a stream.
class Event {
 public:
  virtual ~Event() = default;

  virtual void record(const Stream& stream) = 0;
  virtual bool query() const = 0;
  virtual void synchronize() const = 0;
  /// In milliseconds. Waits for both.
  virtual double elapsed_time(const Event& end) const = 0;
};

/// A `blocking` stream keeps its order with the default stream.
std::shared_ptr<Stream> make_stream(Place place, bool urgent = false, bool blocking = false);
/// Waiting for a `blocking` event sleeps, instead of spinning.
std::shared_ptr<Event> make_event(Place place, bool timing = false, bool blocking = false);

/// The stream that the calling thread's work on a device goes to.
std::shared_ptr<Stream> current_stream(Place place);
void set_stream(std::shared_ptr<Stream> stream);

/// A copy on the CPU, in page-locked memory, which moves to and from a GPU faster.
Tensor pin_memory(const Tensor& x);

/// Counts since the backend was loaded; all 0 for the CPU.
struct DeviceStats {
  int64_t launches = 0;
  /// Kernels compiled, or loaded from a cache on disk.
  int64_t compilations = 0;
  /// Copies to the host. Each waits for the device, and no work is done on the host without one.
  int64_t downloads = 0;
};
DeviceStats device_stats(Place place);

}  // namespace naught
