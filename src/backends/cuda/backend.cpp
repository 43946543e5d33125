#include "backends/gpu/backend.h"

#include <cublas_v2.h>

#include <deque>

#include "backends/cuda/compiler.h"
#include "backends/cuda/cub.h"
#include "backends/cuda/queues.h"
#include "base/element.h"
#include "base/fail.h"

namespace naught::cuda {
namespace {

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) fail<MemoryError>("cuBLAS ran out of memory");
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail<Error>("cuBLAS failed: {}", cublasGetStatusString(status));
  }
}

cudaDataType_t blas_type(DType dtype) {
  switch (dtype) {
    case DType::float16: return CUDA_R_16F;
    case DType::bfloat16: return CUDA_R_16BF;
    case DType::float32: return CUDA_R_32F;
    case DType::float64: return CUDA_R_64F;
    case DType::complex64: return CUDA_C_32F;
    default: return CUDA_C_64F;
  }
}

Number number_of(DType dtype) { return {is_floating(dtype), size_of(dtype) == 8}; }

/// The context that other libraries in the process use too.
CUcontext primary_context(CUdevice device) {
  CUcontext context = nullptr;
  check(cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
  return context;
}

class CudaBackend final : public gpu::GpuBackend {
 public:
  CudaBackend(int index, CUdevice device)
      : GpuBackend({DeviceKind::gpu, index}),
        device_(device),
        context_(primary_context(device)),
        queues_(*this, device, context_) {
    start(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
          (attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / gpu::kGroupSize));
  }

  Queues& queues() override { return queues_; }
  void* allocate(int64_t bytes) override { return queues_.allocate(bytes); }
  void release(void* buffer, int64_t bytes) noexcept override { queues_.release(buffer, bytes); }
  void fill_bytes(void* buffer, uint8_t value, int64_t bytes) override {
    const InContext in(context_);
    check(cuMemsetD8Async(device_pointer(buffer), value, bytes, queues_.current()),
          "cuMemsetD8Async");
  }

  void upload(NonEmpty /*proof*/, Address to, const void* from, int64_t bytes) override {
    const InContext in(context_);
    check(cuMemcpyHtoDAsync(device_pointer(to.as()), from, bytes, queues_.current()),
          "cuMemcpyHtoDAsync");
    // Pageable memory has been read by now; pinned memory is read when the stream gets there.
    unsigned type = 0;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void* answer = &type;
    check(cuPointerGetAttributes(1, &asked, &answer, device_pointer(from)),
          "cuPointerGetAttributes");
    if (type != 0) check(cuStreamSynchronize(queues_.current()), "cuStreamSynchronize");
  }

  bool multiplies(DType dtype) const override { return is_inexact(dtype); }

  void scan(const ScanPlan& plan) override {
    constexpr int64_t kLongLane = 1 << 13;
    const auto [outer, length, inner] = plan.lanes;
    if (outer * inner > 1 || length < kLongLane || plan.transposed || is_complex(plan.dtype) ||
        (plan.factors && plan.terms)) {
      return GpuBackend::scan(plan);
    }
    with_cub([&](const CubCall& call) {
      return scan_lane(call, plan.result.as(),
                       plan.factors.value_or(plan.terms.value_or(Address())).as(),
                       plan.lanes.length, number_of(plan.dtype), plan.factors.has_value());
    });
  }

  void sort(const SortPlan& plan) override {
    constexpr int64_t kShortRow = 32;  // CUB gives each row a whole group of threads.
    if (plan.length <= kShortRow || !std::in_range<int>(plan.rows * plan.length)) {
      return GpuBackend::sort(plan);
    }
    with_cub([&](const CubCall& call) {
      return sort_rows(call, plan.positions.as<int64_t>(), plan.keys.as(),
                       static_cast<int>(plan.rows), static_cast<int>(plan.length),
                       number_of(plan.dtype), plan.descending);
    });
  }

 private:
  int attribute(CUdevice_attribute name) const {
    int value = 0;
    check(cuDeviceGetAttribute(&value, name, device_), "cuDeviceGetAttribute");
    return value;
  }

  template <class Function>
  void with_cub(const Function& function) {
    const InContext in(context_);
    std::deque<Storage> scratch;
    const auto provide = [&](size_t bytes) { return scratch.emplace_back(*this, bytes).buffer(); };
    if (const char* message = function({queues_.current(), provide})) {
      fail<Error>("CUB failed: {}", message);
    }
  }

  void read(void* to, Address from, int64_t bytes) override {
    const InContext in(context_);
    check(cuMemcpyDtoHAsync(to, device_pointer(from.as()), bytes, queues_.current()),
          "cuMemcpyDtoHAsync");
    check(cuStreamSynchronize(queues_.current()), "cuStreamSynchronize");
  }
  void finish() override {
    const InContext in(context_);
    check(cuCtxSynchronize(), "cuCtxSynchronize");
  }

  void* compile(const std::string& source) override {
    const std::string code =
        cached_cubin(source, 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                 attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    const InContext in(context_);
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    check(cuModuleLoadData(&module, code.data()), "cuModuleLoadData");
    check(cuModuleGetFunction(&function, module, "run"), "cuModuleGetFunction");
    return function;
  }

  void launch(void* kernel, int64_t groups, gpu::Arguments& arguments) override {
    SmallVector<void*, kMaxOperands + 5> parameters;
    for (void*& buffer : arguments.buffers) parameters.emplace_back(&buffer);
    parameters.emplace_back(arguments.words.data());
    const InContext in(context_);
    check(cuLaunchKernel(static_cast<CUfunction>(kernel), groups, 1, 1, gpu::kGroupSize, 1, 1, 0,
                         queues_.current(), parameters.data(), nullptr),
          "cuLaunchKernel");
  }

  // cuBLAS is column-major, so it computes the transpose: right times left.
  void multiply(const MatmulPlan& plan, const Batch& batch) override {
    const InContext in(context_);
    const std::scoped_lock lock(blas_mutex_);
    if (blas_ == nullptr) {
      check_blas(cublasCreate(&blas_));
      // Half types must accumulate in float32 throughout.
      check_blas(cublasSetMathMode(blas_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    }
    check_blas(cublasSetStream(blas_, queues_.current()));
    Element one{};
    const Element zero{};
    store_element(&one, computed_as(plan.dtype), 1);
    const auto form = [](const MatmulPlan::Matrix& matrix) {
      return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    const cudaDataType_t type = blas_type(plan.dtype);
    const auto& [result, left, right] = batch.first;
    check_blas(cublasGemmStridedBatchedEx_64(
        blas_, form(plan.right), form(plan.left), plan.columns, plan.rows, plan.depth, &one,
        right.as(), type, plan.right.leading, batch.strides[2], left.as(), type, plan.left.leading,
        batch.strides[1], plan.accumulates ? &one : &zero, result.as(), type, plan.columns,
        batch.strides[0], batch.count,
        real_of(plan.dtype) == DType::float64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
        CUBLAS_GEMM_DEFAULT));
  }

  CUdevice device_;
  CUcontext context_;
  CudaQueues queues_;
  std::mutex blas_mutex_;
  cublasHandle_t blas_ = nullptr;
};

}  // namespace
}  // namespace naught::cuda

extern "C" naught::Backend* naught_open_backend(int index) {
  using naught::cuda::check;
  check(cuInit(0), "starting CUDA");
  int count = 0;
  check(cuDeviceGetCount(&count), "cuDeviceGetCount");
  if (index >= count) {
    naught::fail<naught::Error>("there is no device gpu:{}; CUDA finds {}", index, count);
  }
  CUdevice device = 0;
  check(cuDeviceGet(&device, index), "cuDeviceGet");
  return new naught::cuda::CudaBackend(index, device);
}
