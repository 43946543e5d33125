#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "naught/tensor.h"

// The system's errors are thrown as std::filesystem::filesystem_error.

namespace naught::io {

/// The memory of a contiguous tensor on the CPU.
inline std::span<char> bytes_of(const Tensor& tensor) {
  return {static_cast<char*>(tensor.data()),
          static_cast<size_t>(tensor.numel() * size_of(tensor.dtype()))};
}

/// An open file, and the path that errors give for it.
class File {
 public:
  File(const File&) = delete;
  File& operator=(const File&) = delete;

 protected:
  explicit File(std::filesystem::path path) : path_(std::move(path)) {}
  ~File();

  /// Throws errno's error unless the call succeeded.
  void check(bool succeeded) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// The new content of a path, whose folder is made if need be. Whatever happens, the path holds
/// the old file until `commit`, and then the whole new one. A pipe or a device is written directly.
class OutputFile : File {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();

  void write(std::span<const char> bytes);
  void commit();

 private:
  std::filesystem::path name_for_draft() const;

  /// Empty if there is nothing to replace.
  std::filesystem::path target_;
  /// Empty while the new file has no name.
  std::filesystem::path draft_;
  int64_t written_ = 0;
  int64_t sent_to_disk_ = 0;
};

class InputFile : File {
 public:
  struct Range {
    int64_t start;
    std::span<char> to;
  };

  /// If the caller has the file open, `descriptor` keeps to it even if the path has been replaced.
  explicit InputFile(const std::filesystem::path& path, int descriptor = -1);

  int64_t size() const { return size_; }
  /// They must lie within the file. Large ones are shared among threads.
  void read(std::span<const Range> ranges) const;
  void read(Range range) const;

 private:
  int64_t size_ = 0;
};

}  // namespace naught::io
