#include "io/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>
#include <random>

#include "base/call.h"
#include "base/fail.h"
#include "naught/cpu.h"

namespace naught::io {
namespace {

namespace fs = std::filesystem;

/// The unit in which a file is sent to the disk, or shared among the threads that read it.
constexpr int64_t kStretch = 4 << 20;
constexpr mode_t kNewFileMode = 0666;
constexpr const char* kOpenFiles = "/proc/self/fd";

}  // namespace

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

void File::check(bool succeeded) const {
  if (!succeeded) throw fs::filesystem_error("cannot use", path_, {errno, std::generic_category()});
}

OutputFile::OutputFile(const fs::path& path) : File(path) {
  if (!path.has_filename()) fail<ValueError>("the path '{}' must end in a name", path.string());
  const LongCall waiting;
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    check(descriptor_ >= 0);
    return;
  }
  target_ = fs::weakly_canonical(fs::absolute(path));  // A link keeps pointing to it.
  fs::create_directories(target_.parent_path());
  // A file with no name leaves nothing behind if the process is killed. Naming it takes /proc.
  if (fs::exists(kOpenFiles)) {
    descriptor_ =
        open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
  }
  if (descriptor_ < 0) {
    draft_ = name_for_draft();
    descriptor_ = open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
  }
  check(descriptor_ >= 0);
  // Some file systems have no modes.
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

fs::path OutputFile::name_for_draft() const {
  return target_.parent_path() / describe(".naught-{:08x}.tmp", std::random_device()());
}

void OutputFile::write(std::span<const char> bytes) {
  const LongCall waiting;
  while (!bytes.empty()) {
    const ssize_t count =
        ::write(descriptor_, bytes.data(), std::min<size_t>(bytes.size(), kStretch));
    if (count < 0 && errno == EINTR) continue;
    check(count >= 0);
    bytes = bytes.subspan(count);
    written_ += count;
    // The disk works while the rest is written, which leaves little for `commit` to wait for.
    const int64_t ready = written_ / kStretch * kStretch - sent_to_disk_;
    if (ready > 0) sync_file_range(descriptor_, sent_to_disk_, ready, SYNC_FILE_RANGE_WRITE);
    sent_to_disk_ += ready;
  }
}

void OutputFile::commit() {
  if (target_.empty()) return;
  const LongCall waiting;
  check(fsync(descriptor_) == 0);
  if (draft_.empty()) {
    const fs::path name = name_for_draft();
    const std::string nameless = describe("{}/{}", kOpenFiles, descriptor_);
    check(linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0);
    draft_ = name;
  }
  check(rename(draft_.c_str(), target_.c_str()) == 0);
  draft_.clear();
}

InputFile::InputFile(const fs::path& path, int descriptor) : File(path) {
  descriptor_ = descriptor < 0 ? open(path.c_str(), O_RDONLY | O_CLOEXEC)
                               : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  struct stat status {};
  check(descriptor_ >= 0 && fstat(descriptor_, &status) == 0);
  size_ = status.st_size;
}

void InputFile::read(Range range) const {
  while (!range.to.empty()) {
    const ssize_t count = pread(descriptor_, range.to.data(), range.to.size(), range.start);
    if (count < 0 && errno == EINTR) continue;
    if (count == 0) fail<ValueError>("it was cut short while it was read");
    check(count > 0);
    range = {range.start + count, range.to.subspan(count)};
  }
}

void InputFile::read(std::span<const Range> ranges) const {
  std::vector<Range> stretches;
  int64_t total = 0;
  for (const auto& [start, to] : ranges) {
    for (int64_t at = 0; at < std::ssize(to); at += kStretch) {
      stretches.push_back({start + at, to.subspan(at, std::min(kStretch, std::ssize(to) - at))});
    }
    total += std::ssize(to);
  }
  std::atomic<size_t> next = 0;
  const auto take_part = [&] {
    for (size_t taken = next++; taken < stretches.size(); taken = next++) read(stretches[taken]);
  };
  const int64_t threads = std::min<int64_t>(get_num_threads(), total / kStretch);
  const LongCall waiting;
  std::vector<std::future<void>> helpers;
  // With this policy, one for which the system has no thread runs when it is awaited.
  constexpr auto kIfPossible = std::launch::async | std::launch::deferred;
  while (std::ssize(helpers) + 1 < threads) helpers.push_back(std::async(kIfPossible, take_part));
  take_part();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace naught::io
