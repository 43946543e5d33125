#include "io/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "base/fail.h"

namespace naught::io {
namespace {

namespace fs = std::filesystem;

void check(bool succeeded, const char* action, const fs::path& path) {
  if (succeeded) return;
  throw fs::filesystem_error(action, path, {errno != 0 ? errno : EIO, std::generic_category()});
}

}  // namespace

void write_atomically(const fs::path& path, std::span<const std::string_view> pieces) {
  const fs::path target = fs::weakly_canonical(fs::absolute(path));  // A link keeps pointing to it.
  fs::create_directories(target.parent_path());
  const fs::path draft =
      target.parent_path() / describe(".naught-{:08x}.tmp", std::random_device()());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(draft.c_str(), "wbxe"),
                                                             std::fclose);
  check(file != nullptr, "cannot write", path);
  try {
    if (fs::exists(target)) fs::permissions(draft, fs::status(target).permissions());
    for (const std::string_view piece : pieces) {
      check(piece.empty() || std::fwrite(piece.data(), piece.size(), 1, file.get()) == 1,
            "cannot write", path);
    }
    check(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0, "cannot write", path);
    fs::rename(draft, target);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

InputFile::InputFile(const fs::path& path)
    : path_(path), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  struct stat status {};
  check(file_ != nullptr && fstat(fileno(file_.get()), &status) == 0, "cannot read", path);
  size_ = status.st_size;
}

void InputFile::read(void* to, int64_t start, int64_t bytes) {
  errno = 0;
  check(bytes == 0 || (fseeko(file_.get(), start, SEEK_SET) == 0 &&
                       std::fread(to, bytes, 1, file_.get()) == 1),
        "cannot read", path_);
}

}  // namespace naught::io
