#include "backends/gpu/backend.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/fail.h"

namespace naught::gpu {
namespace {

using FaultRecord = std::array<int64_t, 4>;

/// NAUGHT_DUMP_KERNELS names a folder that gets each kernel's source, without the dialect.
void dump(const std::string& source) {
  const char* folder = std::getenv("NAUGHT_DUMP_KERNELS");
  if (folder == nullptr) return;
  const auto name = describe("{:016x}.cl", std::hash<std::string>()(source));
  std::filesystem::create_directories(folder);
  std::ofstream(std::filesystem::path(folder) / name) << source;
}

}  // namespace

void GpuBackend::start(int64_t groups) {
  busy_groups_ = groups;
  fault_ = allocate(sizeof(FaultRecord));
  fill_bytes(fault_, 0, sizeof(FaultRecord));
  finish();
}

void* GpuBackend::kernel_from(const std::string& source) {
  const LongCall waiting;
  const std::scoped_lock lock(sources_mutex_);
  void*& kernel = by_source_[source];
  if (kernel == nullptr) {
    dump(source);
    kernel = compile(source);
    ++compilations_;
  }
  return kernel;
}

const GpuBackend::ProgramKernel& GpuBackend::kernel_of(const expr::Program& program,
                                                       std::optional<Reducer> reducer, int rank) {
  const uint64_t use = reducer ? static_cast<uint64_t>(*reducer) + 1 : 0;
  const uint64_t key = uint64_t{1} << 63 | id() << 16 | use << 8 | rank;  // No SIMD target's key.
  return static_cast<const ProgramKernel&>(*program.compiled.get(key, [&] {
    auto made = std::make_unique<ProgramKernel>();
    made->kernel =
        kernel_from(reducer ? reduce_source(program, *reducer, rank) : map_source(program, rank));
    made->width = width_of(program);
    made->turns = turns_of(program);
    made->may_fault =
        std::ranges::count(program.code, expr::Op::require, &expr::Instruction::op) > 0;
    return made;
  }));
}

void GpuBackend::run(void* kernel, int64_t groups, Arguments& arguments) {
  if (groups > std::numeric_limits<int>::max()) {
    fail<ValueError>("{} groups of threads are too many for one launch on {}", groups, place());
  }
  launch(kernel, groups, arguments);
  launches_.fetch_add(1, std::memory_order_relaxed);
}

void GpuBackend::run(const ProgramKernel& kernel, int64_t groups, Arguments& arguments) {
  arguments.bind({fault_});
  run(kernel.kernel, groups, arguments);
  if (kernel.may_fault) may_have_fault_ = true;
}

void GpuBackend::raise_any_fault() {
  if (!may_have_fault_.exchange(false)) return;
  FaultRecord record{};
  read(record.data(), {fault_}, sizeof(record));
  const auto [kind, value, bound, origin] = record;
  if (kind == 0) return;
  fill_bytes(fault_, 0, sizeof(record));
  // The message names the operator that queued the work, not the one that waited for it.
  const Call::Suspended waiter;
  const Call call(reinterpret_cast<const char*>(origin));  // NOLINT(performance-no-int-to-ptr)
  expr::raise_fault(static_cast<expr::Fault>(kind), value, bound);
}

void GpuBackend::synchronize() {
  const LongCall waiting;
  finish();
  raise_any_fault();
}

void GpuBackend::download(NonEmpty /*proof*/, void* to, Address from, int64_t bytes) {
  const LongCall waiting;
  read(to, from, bytes);
  ++downloads_;
  raise_any_fault();
}

DeviceStats GpuBackend::stats() const { return {launches_, compilations_, downloads_}; }

void GpuBackend::matmul(const MatmulPlan& plan) {
  const Plan& walk = plan.batches;
  const int last = walk.rank - 1;
  Batch batch{.first = {}, .strides = {}, .count = walk.extents[last]};
  for (int k = 0; k < 3; ++k) {
    batch.strides[k] = std::max<int64_t>(walk.operands[k].strides[last], 0);
    if (walk.operands[k].strides[last] < 0) batch.count = 1;
  }
  for (int64_t position = 0; position < walk.count; position += batch.count) {
    for (int k = 0; k < 3; ++k) {
      batch.first[k] = walk.operands[k].address;
      batch.first[k].offset += walk.offset_at(k, position) * size_of(plan.dtype);
    }
    multiply(plan, batch);
  }
}

}  // namespace naught::gpu
