#include "naught/safetensors.h"

#include <fmt/ranges.h>

#include <bit>

#include "core/map.h"
#include "core/tensor_impl.h"
#include "io/files.h"
#include "io/json.h"

// The file is the length of a JSON header in 8 bytes, that header, and the tensors' bytes with no
// gap between them.

namespace naught {
namespace {

using io::Json;

static_assert(std::endian::native == std::endian::little, "so is the format");

constexpr std::array<std::string_view, kDTypeCount - 1> kDTypeNames{
    "BOOL", "U8", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64", "C64"};
constexpr int64_t kLengthBytes = 8;
constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr const char* kMetadata = "__metadata__";

/// It does not mean that the file is damaged.
struct UnknownDType {
  std::string tensor;
  std::string dtype;
};

struct Entry {
  std::string name;
  DType dtype;
  Shape shape;
  std::pair<int64_t, int64_t> range;
};

Entry read_entry(const std::string& name, const Json& json, int64_t data_bytes) {
  const auto& dtype = json.at("dtype").get_ref<const std::string&>();
  const auto* found = std::ranges::find(kDTypeNames, dtype);
  if (found == kDTypeNames.end()) throw UnknownDType{name, dtype};
  const Json& offsets = json.at("data_offsets");
  Entry entry{name,
              static_cast<DType>(found - kDTypeNames.begin()),
              io::read_shape(json.at("shape"), 0),
              {io::read_integer(offsets.at(0), 0), io::read_integer(offsets.at(1), 0)}};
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

std::string read_header(const io::InputFile& file) {
  if (file.size() < kLengthBytes) fail<ValueError>("it has only {} bytes", file.size());
  std::array<char, kLengthBytes> bytes{};
  file.read({0, bytes});
  const auto length = std::bit_cast<uint64_t>(bytes);
  if (length > std::min<uint64_t>(kLongestHeader, file.size() - kLengthBytes)) {
    fail<ValueError>("it is cut short, or is not a safetensors file");
  }
  std::string text(length, ' ');
  file.read({kLengthBytes, text});
  return text;
}

TensorFile read_content(const io::InputFile& file) {
  const std::string text = read_header(file);
  const Json header = Json::parse(text);
  const int64_t start = kLengthBytes + std::ssize(text);

  TensorFile content;
  std::vector<Entry> entries;
  for (const auto& [name, json] : header.get_ref<const Json::object_t&>()) {
    if (name != kMetadata) {
      entries.push_back(read_entry(name, json, file.size() - start));
    } else if (!json.is_null()) {
      json.get_to(content.metadata);
    }
  }
  std::ranges::sort(entries, {}, &Entry::range);
  std::vector<io::InputFile::Range> ranges;
  int64_t end = 0;
  for (const auto& [name, dtype, shape, range] : entries) {
    if (range.first != end) {
      fail<ValueError>("the data of '{}' overlaps another's, or follows a gap", name);
    }
    end = range.second;
    const Tensor& tensor = content.tensors[name] = make_tensor(backend_for({}), shape, dtype);
    ranges.push_back({start + range.first, io::bytes_of(tensor)});
  }
  if (start + end != file.size()) fail<ValueError>("it goes on after its last tensor");
  file.read(ranges);
  for (const auto& [name, tensor] : content.tensors) {
    if (tensor.dtype() != DType::boolean) continue;
    for (char& byte : io::bytes_of(tensor)) byte = byte != 0 ? 1 : 0;  // Kernels count on it.
  }
  return content;
}

}  // namespace

void save_safetensors(const std::filesystem::path& path, const TensorFile& content) {
  std::vector<std::pair<std::string, Tensor>> tensors;
  for (const auto& [name, tensor] : content.tensors) {
    if (tensor.is_selected_rows()) {
      fail<TypeError>("safetensors cannot hold the SelectedRows '{}'", name);
    }
    if (tensor.dtype() == DType::complex128 || name == kMetadata) {
      fail<ValueError>("safetensors cannot hold a {} tensor named '{}'", tensor.dtype(), name);
    }
    tensors.emplace_back(name, tensor.detach());
  }
  // The widest elements go first, so that each tensor is aligned for readers that map the file.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& each) { return size_of(each.second.dtype()); });
  Json header = Json::object();
  if (!content.metadata.empty()) header[kMetadata] = content.metadata;
  int64_t end = 0;
  for (const auto& [name, tensor] : tensors) {
    const int64_t start = std::exchange(end, end + tensor.numel() * size_of(tensor.dtype()));
    header[name] = {{"dtype", kDTypeNames[static_cast<size_t>(tensor.dtype())]},
                    {"shape", io::to_json(tensor.shape())},
                    {"data_offsets", {start, end}}};
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), kLengthBytes), ' ');
  if (text.size() > kLongestHeader) {
    fail<ValueError>("a header of {} bytes is more than safetensors allows", text.size());
  }

  io::OutputFile file(path);
  file.write(std::bit_cast<std::array<char, kLengthBytes>>(uint64_t{text.size()}));
  file.write(text);
  for (const auto& [name, tensor] : tensors) {
    const Tensor host = tensor.to({});
    file.write(io::bytes_of(host.is_contiguous() ? host : copy(host, host.dtype())));
  }
  file.commit();
}

TensorFile load_safetensors(const std::filesystem::path& path) try {
  const io::InputFile file(path);
  return io::reading(path, [&] { return read_content(file); });
} catch (const UnknownDType& unknown) {
  fail<ValueError>("'{}' holds '{}' as {}, a dtype that naught lacks; it reads {}", path.string(),
                   unknown.tensor, unknown.dtype, fmt::format("{}", fmt::join(kDTypeNames, ", ")));
}

}  // namespace naught
