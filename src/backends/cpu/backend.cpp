#include "backends/cpu/backend.h"

#include <cstring>

#include "backends/cpu/memory.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

namespace naught::cpu {
namespace {

void copy_bytes(void* to, const void* from, int64_t bytes) {
  parallel_for(bytes, bytes / 4, [&](int64_t begin, int64_t end) {
    std::memcpy(static_cast<std::byte*>(to) + begin, static_cast<const std::byte*>(from) + begin,
                end - begin);
  });
}

class CpuBackend final : public Backend {
 public:
  CpuBackend() : Backend({}) {}

  void* allocate(int64_t bytes) override { return cpu::allocate(bytes); }
  void release(void* buffer, int64_t bytes) noexcept override { cpu::release(buffer, bytes); }
  void fill_bytes(void* buffer, uint8_t value, int64_t bytes) override {
    std::memset(buffer, value, bytes);
  }
  void upload(NonEmpty /*proof*/, Address to, const void* from, int64_t bytes) override {
    copy_bytes(to.as(), from, bytes);
  }
  void download(NonEmpty /*proof*/, void* to, Address from, int64_t bytes) override {
    copy_bytes(to, from.as(), bytes);
  }
  void synchronize() override {}

  void map(const expr::Program& program, const Plan& plan) override { cpu::map(program, plan); }
  void reduce(const expr::Program& program, const ReducePlan& plan) override {
    cpu::reduce(program, plan);
  }
  void scan(const ScanPlan& plan) override { cpu::scan(plan); }
  void sort(const SortPlan& plan) override { cpu::sort(plan); }
  Selection count(NonEmpty /*proof*/, Address mask, int64_t length,
                  std::optional<int64_t> /*known*/) override {
    return cpu::count(mask, length);
  }
  void compact(const CompactPlan& plan) override { cpu::compact(plan); }
  void gather(const IndexPlan& plan) override { cpu::gather(plan); }
  void scatter(const IndexPlan& plan, std::optional<Reducer> reducer) override {
    cpu::scatter(plan, reducer);
  }
  void matmul(const MatmulPlan& plan) override { cpu::matmul(plan); }

  bool multiplies(DType dtype) const override { return cpu::multiplies(dtype); }
  bool offers(const Routine& routine) const override {
    return find_kernel(routine.type) != nullptr;
  }
  bool try_routine(const RoutinePlan& plan) override {
    return find_kernel(plan.routine.type)(plan);
  }
};

}  // namespace

Backend& backend() {
  static auto* const instance = new CpuBackend;  // Tensors may outlive static destructors.
  return *instance;
}

}  // namespace naught::cpu
