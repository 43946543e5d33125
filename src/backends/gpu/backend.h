#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>

#include "backends/gpu/printer.h"
#include "base/small_vector.h"
#include "device/backend.h"

namespace naught::gpu {

/// A kernel's arguments: its buffers, then one struct of 64-bit words.
class Arguments {
 public:
  /// Adds the buffer, and returns the address's offset in elements.
  int64_t bind(Address address, int64_t element_size = 1) {
    buffers.emplace_back(address.buffer);
    return address.offset / element_size;
  }
  template <class... Words>
  void add(Words... values) {
    (words.emplace_back(static_cast<int64_t>(values)), ...);
  }

  SmallVector<void*, kMaxOperands + 4> buffers;
  SmallVector<int64_t, 128> words;
};

/// Every primitive but Matmul, as kernels from one set of skeletons. A driver supplies memory,
/// compilation, launching and a matrix product.
class GpuBackend : public Backend {
 public:
  using Backend::Backend;

  void download(NonEmpty proof, void* to, Address from, int64_t bytes) final;
  void synchronize() final;

  void map(const expr::Program& program, const Plan& plan) final;
  void reduce(const expr::Program& program, const ReducePlan& plan) final;
  void scan(const ScanPlan& plan) override;
  void sort(const SortPlan& plan) override;
  Selection count(NonEmpty proof, Address mask, int64_t length, std::optional<int64_t> known) final;
  void compact(const CompactPlan& plan) final;
  void gather(const IndexPlan& plan) final;
  void scatter(const IndexPlan& plan, std::optional<Reducer> reducer) final;
  void matmul(const MatmulPlan& plan) final;

  DeviceStats stats() const final;
  /// Throws the first fault that finished work has met since the last call.
  void raise_any_fault();

 protected:
  /// Matrices at even distances: the result, the left and the right operand.
  struct Batch {
    std::array<Address, 3> first;
    std::array<int64_t, 3> strides;  ///< Not negative
    int64_t count;
  };

  /// Returns the kernel `run` of a source that lacks only the dialect.
  virtual void* compile(const std::string& source) = 0;
  virtual void launch(void* kernel, int64_t groups, Arguments& arguments) = 0;
  /// Both wait for the work queued so far.
  virtual void read(void* to, Address from, int64_t bytes) = 0;
  virtual void finish() = 0;
  virtual void multiply(const MatmulPlan& plan, const Batch& batch) = 0;

  /// Call once the device can allocate. `groups` is how many it takes to keep it busy.
  void start(int64_t groups);

 private:
  struct ProgramKernel : expr::Compiled {
    void* kernel;
    int width;
    int turns;
    bool may_fault;
  };

  /// The kernel of `print(choices...)`, which is printed and compiled once.
  template <auto kPrint, class... Choices>
  void* kernel(Choices... choices) {
    static constinit const Memo<void*> kKernels;
    uint64_t key = id();
    ((key = key << 8 | static_cast<uint8_t>(choices)), ...);
    return kKernels.get(key, [&] { return kernel_from(kPrint(choices...)); });
  }
  uint64_t id() const { return uint64_t{static_cast<uint8_t>(place().kind)} << 8 | place().index; }
  const ProgramKernel& kernel_of(const expr::Program& program, std::optional<Reducer> reducer,
                                 int rank);
  void* kernel_from(const std::string& source);
  void run(void* kernel, int64_t groups, Arguments& arguments);
  void run(const ProgramKernel& kernel, int64_t groups, Arguments& arguments);
  void run_indexed(const IndexPlan& plan, IndexMode mode, Reducer reducer = {});

  int64_t busy_groups_ = 1;
  /// Four words that the first fault fills in.
  void* fault_ = nullptr;
  std::atomic<bool> may_have_fault_ = false;

  std::mutex sources_mutex_;
  std::unordered_map<std::string, void*> by_source_;
  std::atomic<int64_t> launches_ = 0;
  std::atomic<int64_t> compilations_ = 0;
  std::atomic<int64_t> downloads_ = 0;
};

}  // namespace naught::gpu
