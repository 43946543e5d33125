#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

// The system's errors are thrown as std::filesystem::filesystem_error.

namespace naught::io {

/// Replaces the file with the pieces, making its folder if need be. Whatever happens meanwhile, the
/// path holds either the old file or the new one, whole.
void write_atomically(const std::filesystem::path& path, std::span<const std::string_view> pieces);

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  int64_t size() const { return size_; }
  /// The range must lie within the file.
  void read(void* to, int64_t start, int64_t bytes);

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int64_t size_ = 0;
};

}  // namespace naught::io
