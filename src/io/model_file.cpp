#include <zlib.h>

#include <charconv>

#include "core/map.h"
#include "io/files.h"
#include "io/graph_json.h"
#include "io/saved_model.h"
#include "naught/safetensors.h"

// A model's file is a safetensors file of its weights, with the graph in the metadata.

namespace naught::io {
namespace {

constexpr std::string_view kFormat = "naught.model";
constexpr int kVersion = 1;

std::filesystem::path file_of(std::filesystem::path prefix) {
  if (!prefix.has_filename()) {
    fail<ValueError>("the path '{}' must end in a name for the model", prefix.string());
  }
  return prefix.extension() == ".naught" ? prefix : prefix += ".naught";
}

/// Of the graph's text, then of each tensor's bytes in the order of their names.
std::string checksum(const TensorFile& content) {
  uLong sum = 0;
  const auto add = [&](std::span<const char> bytes) {
    // A null pointer would start the sum again.
    if (!bytes.empty()) {
      sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    }
  };
  add(content.metadata.at("graph"));
  for (const auto& [name, tensor] : content.tensors) add(bytes_of(tensor));
  return describe("{:08x}", sum);
}

/// The same bytes in another form: complex128 is stored as pairs of float64.
Tensor reinterpreted(const Tensor& tensor, const Shape& shape, DType dtype) {
  return make_tensor(Array(shape, array_of(tensor).storage, dtype));
}

Tensor to_stored(const Tensor& weight) {
  const Tensor host = copy(weight.detach(), weight.dtype()).to({});
  return host.dtype() == DType::complex128
             ? reinterpreted(host, host.shape() + Shape{2}, DType::float64)
             : host;
}

Tensor from_stored(const std::string& name, const Tensor& stored, const graph::Type& type) {
  const bool paired = type.dtype == DType::complex128;
  if (type.is_number || stored.dtype() != (paired ? DType::float64 : type.dtype) ||
      stored.shape() != (paired ? type.shape + Shape{2} : type.shape)) {
    fail<ValueError>("the weight '{}' is not the {} {} that the graph takes", name, type.dtype,
                     type.shape);
  }
  return reinterpreted(stored, type.shape, type.dtype);
}

SavedModel model_from(const TensorFile& content) {
  const Json json = Json::parse(content.metadata.at("graph"));
  SavedModel model{std::make_shared<graph::Executable>(read_graph(json)),
                   json.at("inputs").get<std::vector<std::string>>(),
                   {},
                   json.at("structure").get<std::string>()};
  const graph::Graph& graph = model.executable->graph();
  const Json::array_t& weights = read_array(json.at("weights"));
  size_t position = model.input_names.size();
  if (position + weights.size() != graph.body.parameters.size()) {
    fail<ValueError>("its inputs and weights are not those of its graph");
  }
  for (const Json& weight : weights) {
    const auto name = weight.at("name").get<std::string>();
    const auto stored = content.tensors.find(name);
    if (stored == content.tensors.end()) fail<ValueError>("the weight '{}' is missing", name);
    model.weights.push_back(
        {name, weight.at("role").get<std::string>(),
         from_stored(name, stored->second, graph.types[graph.body.parameters[position++]])});
  }
  for (const graph::Id value : graph.body.results) {
    if (graph.types[value].is_number) fail<ValueError>("a result is not a tensor");
  }
  return model;
}

}  // namespace

void write_model(const std::filesystem::path& prefix, const SavedModel& model) {
  Json json = to_json(model.executable->graph());
  json["inputs"] = model.input_names;
  json["structure"] = model.structure;
  json["weights"] = Json::array();
  TensorFile content;
  for (const auto& [name, role, value] : model.weights) {
    json["weights"].push_back({{"name", name}, {"role", role}});
    if (!content.tensors.emplace(name, to_stored(value)).second) {
      fail<ValueError>("two weights are named '{}'", name);
    }
  }
  content.metadata = {{"format", std::string(kFormat)},
                      {"version", std::to_string(kVersion)},
                      {"graph", json.dump()}};
  content.metadata["crc32"] = checksum(content);
  save_safetensors(file_of(prefix), content);
}

SavedModel read_model(const std::filesystem::path& prefix, Place place) {
  const std::filesystem::path path = file_of(prefix);
  TensorFile content = load_safetensors(path);
  if (content.metadata["format"] != kFormat) {
    fail<ValueError>("'{}' is not a model that jit.save wrote", path.string());
  }
  const std::string& text = content.metadata["version"];
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version > kVersion) {
    fail<ValueError>(
        "'{}' has format version {}, and needs a newer naught: this one reads up to version {}",
        path.string(), version, kVersion);
  }
  try {
    SavedModel model = reading(path, [&] {
      if (version < 1 || !content.metadata.contains("graph")) {
        fail<ValueError>("its version or its graph is missing");
      }
      if (content.metadata["crc32"] != checksum(content)) {
        fail<ValueError>("its checksum does not match");
      }
      return model_from(content);
    });
    for (SavedModel::Weight& weight : model.weights) weight.value = weight.value.to(place);
    return model;
  } catch (const Unknown& feature) {
    fail<ValueError>("'{}' uses {}, which is unknown here; it may need a newer naught",
                     path.string(), feature.what());
  }
}

}  // namespace naught::io
