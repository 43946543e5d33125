// Compiles every kernel in a folder that NAUGHT_DUMP_KERNELS filled, with NVRTC, for each given
// architecture. It needs no GPU:  naught_compile_kernels FOLDER 80 90

#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>
#include <sstream>
#include <vector>

#include "backends/cuda/compiler.h"

namespace {

bool compiles(const std::filesystem::path& path, const char* architecture) {
  try {
    std::ostringstream source;
    source << std::ifstream(path).rdbuf();
    return naught::cuda::cached_cubin(source.str(), std::stoi(architecture)).starts_with("\177ELF");
  } catch (const std::exception& error) {
    std::cerr << path << ": " << error.what() << '\n';
    return false;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: naught_compile_kernels FOLDER ARCHITECTURE...\n";
    return 2;
  }
  const std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator(argv[1]), {});
  int passed = 0;
  int failed = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : passed, failed)
  for (const std::filesystem::path& path : paths) {
    for (const char* architecture : std::span(argv + 2, argv + argc)) {
      ++(compiles(path, architecture) ? passed : failed);
    }
  }
  std::cout << "NVRTC: " << passed << " passed, " << failed << " failed\n";
  return passed > 0 && failed == 0 ? 0 : 1;
}
