#include "io/safetensors.h"

#include <bit>

#include "core/tensor_impl.h"
#include "io/files.h"
#include "io/json.h"

// The file is the length of a JSON header in 8 bytes, that header, and the tensors' bytes with no
// gap between them.

namespace naught::io {
namespace {

static_assert(std::endian::native == std::endian::little, "so is the format");

constexpr std::array<std::string_view, kDTypeCount - 1> kDTypeNames{
    "BOOL", "U8", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64", "C64"};
constexpr int64_t kLengthBytes = 8;
constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr const char* kMetadata = "__metadata__";

struct Entry {
  std::string name;
  DType dtype;
  Shape shape;
  std::pair<int64_t, int64_t> range;
};

Entry read_entry(const std::string& name, const Json& json, int64_t data_bytes) {
  const auto& dtype = json.at("dtype").get_ref<const std::string&>();
  const auto* found = std::ranges::find(kDTypeNames, dtype);
  if (found == kDTypeNames.end()) fail<ValueError>("'{}' has the unknown dtype {}", name, dtype);
  const Json& offsets = json.at("data_offsets");
  Entry entry{name,
              static_cast<DType>(found - kDTypeNames.begin()),
              read_shape(json.at("shape"), 0),
              {read_integer(offsets.at(0), 0), read_integer(offsets.at(1), 0)}};
  if (entry.range.second > data_bytes) {
    fail<ValueError>("it ends before the data of '{}' does", name);
  }
  int64_t bytes = size_of(entry.dtype);
  bool overflows = false;
  for (const int64_t size : entry.shape) overflows |= __builtin_mul_overflow(bytes, size, &bytes);
  if (overflows || bytes != entry.range.second - entry.range.first) {
    fail<ValueError>("the data of '{}' does not fill shape {}", name, entry.shape);
  }
  return entry;
}

TensorFile read_content(InputFile& file) {
  uint64_t length = 0;
  if (file.size() < kLengthBytes) fail<ValueError>("it has only {} bytes", file.size());
  file.read(&length, 0, kLengthBytes);
  if (length > std::min<uint64_t>(kLongestHeader, file.size() - kLengthBytes)) {
    fail<ValueError>("it is cut short, or is not a safetensors file");
  }
  std::string text(length, ' ');
  file.read(text.data(), kLengthBytes, std::ssize(text));
  const Json header = Json::parse(text);
  const int64_t start = kLengthBytes + std::ssize(text);

  TensorFile content;
  std::vector<Entry> entries;
  for (const auto& [name, json] : header.get_ref<const Json::object_t&>()) {
    if (name == kMetadata) {
      json.get_to(content.metadata);
    } else {
      entries.push_back(read_entry(name, json, file.size() - start));
    }
  }
  std::ranges::sort(entries, {}, &Entry::range);
  int64_t end = 0;
  for (const auto& [name, dtype, shape, range] : entries) {
    if (range.first != end) {
      fail<ValueError>("the data of '{}' overlaps another's, or follows a gap", name);
    }
    end = range.second;
    const Tensor& tensor = content.tensors[name] = make_tensor(backend_for({}), shape, dtype);
    file.read(tensor.data(), start + range.first, end - range.first);
  }
  if (start + end != file.size()) fail<ValueError>("it goes on after its last tensor");
  return content;
}

}  // namespace

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()),
          static_cast<size_t>(tensor.numel() * size_of(tensor.dtype()))};
}

void write_safetensors(const std::filesystem::path& path, const TensorFile& content) {
  // The widest elements go first, so that each tensor is aligned for readers that map the file.
  std::vector<std::pair<std::string, Tensor>> tensors(content.tensors.begin(),
                                                      content.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& each) { return size_of(each.second.dtype()); });
  Json header{{kMetadata, content.metadata}};
  std::vector<std::string_view> pieces(2);
  size_t end = 0;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.dtype() == DType::complex128 || name == kMetadata) {
      fail<ValueError>("safetensors cannot hold a {} tensor named '{}'", tensor.dtype(), name);
    }
    const size_t start = std::exchange(end, end + pieces.emplace_back(bytes_of(tensor)).size());
    header[name] = {{"dtype", kDTypeNames[static_cast<size_t>(tensor.dtype())]},
                    {"shape", to_json(tensor.shape())},
                    {"data_offsets", {start, end}}};
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), kLengthBytes), ' ');
  const uint64_t length = text.size();
  if (length > kLongestHeader) {
    fail<ValueError>("a header of {} bytes is more than safetensors allows", length);
  }
  pieces[0] = {reinterpret_cast<const char*>(&length), kLengthBytes};
  pieces[1] = text;
  write_atomically(path, pieces);
}

TensorFile read_safetensors(const std::filesystem::path& path) {
  InputFile file(path);
  return reading(path, [&] { return read_content(file); });
}

}  // namespace naught::io
