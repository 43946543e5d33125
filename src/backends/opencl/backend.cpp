#include "backends/gpu/backend.h"

#include <clblast_c.h>
#include <unistd.h>

#include <vector>

#include "base/element.h"
#include "base/fail.h"
#include "embedded/opencl.h"

namespace naught::opencl {
namespace {

void check(cl_int status, std::string_view call) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    fail<MemoryError>("the OpenCL device ran out of memory in {}", call);
  }
  fail<Error>("{} failed with OpenCL status {}", call, status);
}

/// The devices of every platform, numbered in the order in which OpenCL lists them.
std::vector<cl_device_id> all_devices() {
  cl_uint count = 0;
  clGetPlatformIDs(0, nullptr, &count);  // Having none is an error to the loader, and not to us.
  std::vector<cl_platform_id> platforms(count);
  clGetPlatformIDs(count, platforms.data(), nullptr);
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, &devices[devices.size() - count], nullptr);
  }
  return devices;
}

cl_mem memory_of(Address address) { return static_cast<cl_mem>(address.buffer); }

/// A driver that is still working when the process exits may crash in its own libraries' teardown.
/// A thread's destructors run before those.
struct FinishAtExit {
  ~FinishAtExit() {
    for (cl_command_queue queue : queues) {
      if (queue != nullptr && getpid() == process) clFinish(queue);
    }
  }

  std::array<cl_command_queue, kMaxDevices> queues{};
  pid_t process = getpid();
};
thread_local FinishAtExit at_exit;

/// One in-order queue. The implementation keeps a released buffer until queued work is done with
/// it, and caches compiled programs.
class OpenClBackend final : public gpu::GpuBackend {
 public:
  OpenClBackend(int index, cl_device_id device)
      : GpuBackend({DeviceKind::opencl, index}), device_(device) {
    cl_int status = CL_SUCCESS;
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "clCreateContext");
    queue_ = clCreateCommandQueue(context_, device, 0, &status);
    check(status, "clCreateCommandQueue");
    if ((property<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) &
         CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    start(8 * int64_t{property<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS)});
  }

  void* allocate(int64_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
      finish();  // Released buffers come free.
      memory = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    }
    if (status != CL_SUCCESS) {
      fail<MemoryError>("cannot allocate {} bytes on {} (OpenCL status {})", bytes, place(),
                        status);
    }
    return memory;
  }
  void release(void* buffer, int64_t /*bytes*/) noexcept override {
    clReleaseMemObject(memory_of({buffer}));
  }
  void fill_bytes(void* buffer, uint8_t value, int64_t bytes) override {
    check(
        clEnqueueFillBuffer(queue(), memory_of({buffer}), &value, 1, 0, bytes, 0, nullptr, nullptr),
        "clEnqueueFillBuffer");
  }
  void upload(NonEmpty /*proof*/, Address to, const void* from, int64_t bytes) override {
    check(clEnqueueWriteBuffer(queue(), memory_of(to), CL_TRUE, to.offset, bytes, from, 0, nullptr,
                               nullptr),
          "clEnqueueWriteBuffer");
  }
  bool multiplies(DType dtype) const override {
    return is_inexact(dtype) && computed_as(dtype) == dtype;
  }

 private:
  /// The driver's threads stay behind in a fork, so a child would wait for them for ever.
  cl_command_queue queue() const {
    if (getpid() != process_) {
      fail<Error>("{} cannot be used in a forked process, such as a DataLoader's worker", place());
    }
    return queue_;
  }

  template <class T>
  T property(cl_device_info name) const {
    T value{};
    check(clGetDeviceInfo(device_, name, sizeof(T), &value, nullptr), "clGetDeviceInfo");
    return value;
  }

  void read(void* to, Address from, int64_t bytes) override {
    check(clEnqueueReadBuffer(queue(), memory_of(from), CL_TRUE, from.offset, bytes, to, 0, nullptr,
                              nullptr),
          "clEnqueueReadBuffer");
  }
  void finish() override { check(clFinish(queue()), "clFinish"); }

  void* compile(const std::string& source) override {
    std::array<const char*, 2> texts{kDialect, source.c_str()};
    cl_int status = CL_SUCCESS;
    const std::unique_ptr<_cl_program, cl_int (*)(cl_program)> program(
        clCreateProgramWithSource(context_, texts.size(), texts.data(), nullptr, &status),
        clReleaseProgram);
    check(status, "clCreateProgramWithSource");
    if (clBuildProgram(program.get(), 1, &device_, options_.c_str(), nullptr, nullptr) !=
        CL_SUCCESS) {
      size_t size = 0;
      clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
      std::string log(size, '\0');
      clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, size, log.data(),
                            nullptr);
      fail<Error>("a kernel does not compile for {}:\n{}", place(), log.c_str());
    }
    cl_kernel kernel = clCreateKernel(program.get(), "run", &status);
    check(status, "clCreateKernel");
    return kernel;
  }

  void launch(void* handle, int64_t groups, gpu::Arguments& arguments) override {
    auto* kernel = static_cast<cl_kernel>(handle);
    at_exit.queues[place().index] = queue();
    const std::scoped_lock lock(launch_mutex_);  // A kernel holds its arguments until it is queued.
    cl_uint index = 0;
    for (void* const& buffer : arguments.buffers) {
      check(clSetKernelArg(kernel, index++, sizeof(buffer), &buffer), "clSetKernelArg");
    }
    check(clSetKernelArg(kernel, index, arguments.words.size() * sizeof(int64_t),
                         arguments.words.data()),
          "clSetKernelArg");
    const size_t local = gpu::kGroupSize;
    const size_t global = groups * local;
    check(clEnqueueNDRangeKernel(queue(), kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }

  template <class Number, class Gemm>
  void multiply_with(Gemm gemm, Number one, const MatmulPlan& plan, const Batch& batch) {
    const auto form = [](const MatmulPlan::Matrix& matrix) {
      return matrix.transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
    };
    const auto& [result, left, right] = batch.first;
    // CLBlast refuses a result stride of 0, which a batch of one has.
    const int64_t result_stride = std::max<int64_t>(batch.strides[0], 1);
    const int64_t size = size_of(plan.dtype);
    at_exit.queues[place().index] = queue();
    const std::scoped_lock lock(launch_mutex_);
    check(gemm(CLBlastLayoutRowMajor, form(plan.left), form(plan.right), plan.rows, plan.columns,
               plan.depth, one, memory_of(left), left.offset / size, plan.left.leading,
               batch.strides[1], memory_of(right), right.offset / size, plan.right.leading,
               batch.strides[2], plan.accumulates ? one : Number{}, memory_of(result),
               result.offset / size, plan.columns, result_stride, batch.count, &queue_, nullptr),
          "CLBlast's GemmStridedBatched");
  }

  void multiply(const MatmulPlan& plan, const Batch& batch) override {
    switch (plan.dtype) {
      case DType::float32: return multiply_with(CLBlastSgemmStridedBatched, 1.0F, plan, batch);
      case DType::float64: return multiply_with(CLBlastDgemmStridedBatched, 1.0, plan, batch);
      case DType::complex64:
        return multiply_with(CLBlastCgemmStridedBatched, cl_float2{{1, 0}}, plan, batch);
      default: return multiply_with(CLBlastZgemmStridedBatched, cl_double2{{1, 0}}, plan, batch);
    }
  }

  pid_t process_ = getpid();
  cl_device_id device_;
  cl_context context_;
  cl_command_queue queue_;
  std::string options_ = "-cl-std=CL1.2 -w";
  std::mutex launch_mutex_;
};

}  // namespace
}  // namespace naught::opencl

extern "C" naught::Backend* naught_open_backend(int index) {
  const auto devices = naught::opencl::all_devices();
  if (index >= std::ssize(devices)) {
    naught::fail<naught::Error>("there is no device opencl:{}; OpenCL finds {}", index,
                                devices.size());
  }
  return new naught::opencl::OpenClBackend(index, devices[index]);
}
