// The benchmark's worker for the C++ interface and the threaded copy: naught_bench DEVICE FOLDER.
// run.py starts it, and worker.py describes the requests and replies.

#include <naught/naught.h>

#include <algorithm>
#include <chrono>
#include <complex>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

namespace fs = std::filesystem;
using naught::DType;
using naught::Shape;
using naught::Tensor;
using Inputs = std::vector<Tensor>;

struct Operator {
  Tensor (*call)(const Inputs&);
  // How many inputs, from the first, take gradients.
  int leaves = 1;
};

const std::map<std::string, Operator> kOperators{
    {"kl_div", {[](const Inputs& x) { return kl_div(x[0], x[1], "sum"); }}},
    {"hinge_embedding_loss", {[](const Inputs& x) { return hinge_embedding_loss(x[0], x[1]); }}},
    {"l1_loss", {[](const Inputs& x) { return l1_loss(x[0], x[1]); }}},
    {"log_loss", {[](const Inputs& x) { return log_loss(x[0], x[1]); }}},
    {"one_hot", {[](const Inputs& x) { return one_hot(x[0], 32); }}},
    {"cumprod", {[](const Inputs& x) { return cumprod(x[0], 1); }}},
    {"masked_select", {[](const Inputs& x) { return masked_select(x[0], x[1]); }}},
    {"pdist", {[](const Inputs& x) { return pdist(x[0]); }}},
    {"polar", {[](const Inputs& x) { return polar(x[0], x[1]); }, 2}},
    {"sinc", {[](const Inputs& x) { return sinc(x[0]); }}},
    {"isfinite", {[](const Inputs& x) { return isfinite(x[0]); }}},
    {"isinf", {[](const Inputs& x) { return isinf(x[0]); }}},
    {"isnan", {[](const Inputs& x) { return isnan(x[0]); }}},
    {"isposinf", {[](const Inputs& x) { return isposinf(x[0]); }}},
    {"isneginf", {[](const Inputs& x) { return isneginf(x[0]); }}},
};

// As in timing.py.
template <class Call>
double seconds_per_call(const Call& call) {
  constexpr double kBatchSeconds = 0.004;
  constexpr double kEnoughSeconds = 0.15;
  constexpr size_t kMinBatches = 3;
  constexpr size_t kMaxBatches = 9;

  const auto time_batch = [&](int64_t calls) {
    naught::synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < calls; ++i) call();
    naught::synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  int64_t calls = 1;
  std::vector<double> batches{time_batch(calls)};
  while (batches[0] < kBatchSeconds) batches[0] = time_batch(calls *= 2);
  const auto total = [&] { return std::reduce(batches.begin(), batches.end()); };
  while (batches.size() < (total() < kEnoughSeconds ? kMaxBatches : kMinBatches)) {
    batches.push_back(time_batch(calls));
  }
  std::ranges::sort(batches);
  const double median =
      std::midpoint(batches[(batches.size() - 1) / 2], batches[batches.size() / 2]);
  return median / static_cast<double>(calls);
}

// Repeats the pattern in `file` to fill `shape`.
Tensor load(const fs::path& file, const Shape& shape, DType dtype) {
  std::vector<float> values(shape.product());
  const size_t block = std::min<size_t>(fs::file_size(file) / sizeof(float), values.size());
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(block * sizeof(float)));
  for (size_t i = block; i < values.size(); ++i) values[i] = values[i - block];
  return cast(naught::to_tensor(values, shape), dtype);
}

Inputs read_inputs(std::istream& request, const fs::path& folder) {
  Inputs inputs;
  std::string pattern;
  std::string dtype;
  for (int rank = 0; request >> pattern >> dtype >> rank;) {
    Shape shape = Shape::filled(rank, 0);
    for (int64_t& size : shape) request >> size;
    inputs.push_back(load(folder / pattern, shape, naught::parse_dtype(dtype)));
  }
  return inputs;
}

// As Library.describe in libraries/base.py. The numbers are quoted because JSON has no NaN.
void describe(const Tensor& tensor, std::ostream& reply) {
  constexpr int64_t kSampleSize = 1021;
  const Tensor positions = naught::arange(0, tensor.numel(), tensor.numel() / kSampleSize | 1);
  const Tensor sample = gather(flatten(tensor.detach()), positions);
  reply << R"({"dtype": ")" << name_of(tensor.dtype()) << R"(", "shape": [)";
  const char* separator = "";
  for (const int64_t size : tensor.shape()) reply << std::exchange(separator, ", ") << size;
  reply << R"(], "sample": [)";
  separator = "";
  for (const auto& value : sample.to_vector<std::complex<double>>()) {
    reply << std::exchange(separator, ", ") << '"' << value.real() << R"(", ")" << value.imag()
          << '"';
  }
  reply << "]}";
}

// Writes the members of the reply to a "time" request.
void time_case(std::istream& request, const fs::path& folder, std::ostream& reply) {
  std::string name;
  std::string size;
  std::string mode;
  request >> name >> size >> mode;
  const auto found = kOperators.find(name);
  if (found == kOperators.end()) throw std::invalid_argument("native.cpp has no row for " + name);
  const Operator& op = found->second;
  Inputs inputs = read_inputs(request, folder);
  const std::span leaves(inputs.data(), mode == "forward" ? 0 : op.leaves);
  for (Tensor& leaf : leaves) leaf.set_stop_gradient(false);

  std::optional<Tensor> seed;
  {
    const Tensor result = op.call(inputs);
    reply << R"("results": [)";
    describe(result, reply);
    if (!leaves.empty()) {
      seed = load(folder / "seed", result.shape(), result.dtype());
      result.backward(seed);
    }
  }
  for (Tensor& leaf : leaves) {
    describe(leaf.grad().value(), reply << ", ");
    leaf.set_grad({});
  }
  const auto forward = [&] { op.call(inputs); };
  const auto backward = [&] {
    op.call(inputs).backward(seed);
    for (Tensor& leaf : leaves) leaf.set_grad({});
  };
  reply << R"(], "seconds": )" << (seed ? seconds_per_call(backward) : seconds_per_call(forward));
}

// A memcpy on naught's threads that reads and writes `traffic` bytes in all. The buffers are
// tensors so that they get the same pages as the operators' do.
double time_copy(int64_t traffic) {
  const naught::DeviceGuard on_host(naught::Place{});
  const int threads = naught::get_num_threads();
  constexpr int64_t kCacheLine = 64;
  const int64_t share = traffic / 2 / threads / kCacheLine * kCacheLine;
  const Tensor source = naught::ones({threads, share}, DType::uint8);
  const Tensor target = naught::ones({threads, share}, DType::uint8);
  const auto* from = static_cast<const char*>(source.data());
  auto* to = static_cast<char*>(target.data());
  return seconds_per_call([&] {
#pragma omp parallel for num_threads(threads)
    for (int i = 0; i < threads; ++i) std::memcpy(to + i * share, from + i * share, share);
  });
}

std::string answer(const std::string& line, const fs::path& folder) {
  std::istringstream request(line);
  std::ostringstream reply;
  try {
    std::string command;
    request >> command;
    if (int64_t traffic = 0; command == "copy" && request >> traffic) {
      reply << R"("seconds": )" << time_copy(traffic);
    } else {
      time_case(request, folder, reply);
    }
  } catch (const std::exception& error) {
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    reply.str("");
    reply << R"("failure": )" << std::quoted("refused (" + message + ")");
  }
  return "{" + reply.str() + "}";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "naught_bench is started by bench/run.py: give it to that as --native\n";
    return 2;
  }
  naught::set_device(naught::parse_place(argv[1]));
  std::cout << R"({"version": "with )" << naught::get_simd_target() << " on "
            << naught::get_num_threads() << R"( threads"})" << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << answer(line, argv[2]) << std::endl;
  }
}
