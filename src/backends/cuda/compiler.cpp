#include "backends/cuda/compiler.h"

#include <nvrtc.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "base/fail.h"
#include "embedded/cuda.h"

namespace naught::cuda {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> cache_folder() {
  const auto setting = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  if (const fs::path own = setting("NAUGHT_CACHE_DIR"); !own.empty()) return own;
  if (const fs::path xdg = setting("XDG_CACHE_HOME"); !xdg.empty()) return xdg / "naught";
  if (const fs::path home = setting("HOME"); !home.empty()) return home / ".cache/naught";
  return std::nullopt;
}

std::string digest(std::string_view bytes) {
  return describe("{:016x}", std::hash<std::string_view>()(bytes));
}

/// An entry is its whole key, a digest of the code, and the code.
std::optional<std::string> read_entry(const fs::path& path, const std::string& key) {
  std::ostringstream stream;
  stream << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string entry = stream.str();
  const size_t start = key.size() + digest({}).size();
  if (entry.size() <= start) return std::nullopt;
  const std::string code = entry.substr(start);
  return entry.starts_with(key + digest(code)) ? std::optional(code) : std::nullopt;
}

/// Renaming is atomic, so a reader sees a whole entry or none.
void write_entry(const fs::path& path, const std::string& key, const std::string& code) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const fs::path draft = describe("{}.{:x}", path.string(), std::random_device()());
  if (std::ofstream(draft, std::ios::binary) << key << digest(code) << code << std::flush) {
    fs::rename(draft, path, ignored);
  }
  fs::remove(draft, ignored);
}

void check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) fail<Error>("NVRTC failed: {}", nvrtcGetErrorString(status));
}

}  // namespace

std::string compile_cubin(const std::string& source, int architecture) {
  nvrtcProgram program = nullptr;
  check(
      nvrtcCreateProgram(&program, (kDialect + source).c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(&program,
                                                                            nvrtcDestroyProgram);
  const std::string target = describe("--gpu-architecture=sm_{}", architecture);
  const std::array options{target.c_str(), "--disable-warnings"};
  size_t size = 0;
  if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    check(nvrtcGetProgramLogSize(program, &size));
    std::string log(size, '\0');
    check(nvrtcGetProgramLog(program, log.data()));
    fail<Error>("a kernel does not compile for sm_{}:\n{}", architecture, log.c_str());
  }
  check(nvrtcGetCUBINSize(program, &size));
  std::string code(size, '\0');
  check(nvrtcGetCUBIN(program, code.data()));
  return code;
}

std::string cached_cubin(const std::string& source, int architecture) {
  const auto folder = cache_folder();
  if (!folder) return compile_cubin(source, architecture);
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  const std::string key =
      describe("NVRTC {}.{} sm_{}\n{}{}", major, minor, architecture, kDialect, source);
  const fs::path path = *folder / (digest(key) + ".kernel");
  if (auto code = read_entry(path, key)) return *code;
  std::string code = compile_cubin(source, architecture);
  write_entry(path, key, code);
  return code;
}

}  // namespace naught::cuda
