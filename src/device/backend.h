#pragma once

#include "device/plan.h"
#include "expr/program.h"
#include "naught/device.h"

namespace naught {

inline constexpr int kMaxDevices = 32;

/// What naught/device.h needs of a device with several streams.
class Queues {
 public:
  virtual ~Queues() = default;

  virtual std::shared_ptr<Stream> make_stream(bool urgent, bool blocking) = 0;
  virtual std::shared_ptr<Event> make_event(bool timing, bool blocking) = 0;
  virtual std::shared_ptr<Stream> current_stream() = 0;
  virtual void set_stream(std::shared_ptr<Stream> stream) = 0;
  /// Makes another library's stream wait for the work queued on the current one.
  virtual void hand_over(uintptr_t foreign_stream) = 0;
  virtual std::shared_ptr<void> allocate_pinned(int64_t bytes) = 0;
};

/// One device. Implementing these primitives gives it every operator and every gradient. Work may
/// be queued, as long as it takes effect in order; a fault is then raised by the next call that
/// waits for the device.
class Backend {
 public:
  explicit Backend(Place place) : place_(place) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  Place place() const { return place_; }

  virtual void* allocate(int64_t bytes) = 0;
  virtual void release(void* buffer, int64_t bytes) noexcept = 0;
  virtual void fill_bytes(void* buffer, uint8_t value, int64_t bytes) = 0;
  virtual void upload(NonEmpty, Address to, const void* from, int64_t bytes) = 0;
  virtual void download(NonEmpty, void* to, Address from, int64_t bytes) = 0;
  virtual void synchronize() = 0;

  /// The plan's operands are the program's outputs, then its inputs.
  virtual void map(const expr::Program& program, const Plan& plan) = 0;
  /// The program has one output, which is real unless the reducer is the sum.
  virtual void reduce(const expr::Program& program, const ReducePlan& plan) = 0;
  virtual void scan(const ScanPlan& plan) = 0;
  virtual void sort(const SortPlan& plan) = 0;
  /// A count that is `known` beforehand saves waiting for it.
  virtual Selection count(NonEmpty, Address mask, int64_t length, std::optional<int64_t> known) = 0;
  virtual void compact(const CompactPlan& plan) = 0;
  virtual void gather(const IndexPlan& plan) = 0;
  /// Folds with `reducer`, or overwrites. A fold is asked only for dtypes that arithmetic is done
  /// in, which are real unless it is the sum.
  virtual void scatter(const IndexPlan& plan, std::optional<Reducer> reducer) = 0;
  virtual void matmul(const MatmulPlan& plan) = 0;

  /// Whether `matmul` takes this dtype. Others are converted to the one they are computed in.
  virtual bool multiplies(DType dtype) const = 0;
  virtual bool offers(const Routine& /*routine*/) const { return false; }
  /// Runs a fast kernel that is offered, unless it leaves this case to the composite.
  virtual bool try_routine(const RoutinePlan& /*plan*/) { return false; }
  /// Throws unless the device has streams.
  virtual Queues& queues();
  virtual DeviceStats stats() const { return {}; }

 private:
  Place place_;
};

/// Loads the backend on first use; throws if the device is missing.
Backend& backend_for(Place place);
/// The backend of `get_device()`.
Backend& current_backend();

}  // namespace naught
