#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "naught/tensor.h"

// The system's errors, such as a missing file or a full disk, are thrown as
// std::filesystem::filesystem_error.

namespace naught {

/// What a safetensors file holds.
struct TensorFile {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata = {};
};

/// Whatever happens meanwhile, the path holds either the old file or the new one, whole. The
/// tensors may have any layout and device, and any dtype but complex128, which the format lacks.
void save_safetensors(const std::filesystem::path& path, const TensorFile& content);

/// The tensors are on the CPU, in memory of their own. A file that is damaged, or has a dtype that
/// DType lacks, is a ValueError that names it.
TensorFile load_safetensors(const std::filesystem::path& path);

}  // namespace naught
