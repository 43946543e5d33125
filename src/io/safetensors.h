#pragma once

#include <filesystem>
#include <map>

#include "naught/tensor.h"

namespace naught::io {

/// What a safetensors file holds. The tensors are contiguous and on the CPU. The format has no
/// complex128.
struct TensorFile {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// The bytes of a contiguous tensor on the CPU.
std::string_view bytes_of(const Tensor& tensor);

/// Atomically.
void write_safetensors(const std::filesystem::path& path, const TensorFile& content);
/// A damaged file is a ValueError that names it.
TensorFile read_safetensors(const std::filesystem::path& path);

}  // namespace naught::io
