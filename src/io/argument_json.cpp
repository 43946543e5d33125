#include <cmath>

#include "io/graph_json.h"

// An argument is null, or an object whose only key names its kind.

namespace naught::io {
namespace {

/// JSON has no infinity or NaN.
Json from_real(double value) {
  return std::isfinite(value) ? Json(value)
                              : Json(describe("{}", std::isnan(value) ? kNaN : value));
}

double read_real(const Json& json) {
  if (json == "nan") return kNaN;
  if (json == "inf" || json == "-inf") return json == "inf" ? kInfinity : -kInfinity;
  return json.get<double>();
}

Json from_scalar(const Scalar& scalar) {
  switch (scalar.dtype()) {
    case DType::boolean: return scalar.to_bool();
    case DType::int64: return scalar.to_int();
    case DType::float64: return from_real(scalar.to_double());
    default:
      return Json::array({from_real(scalar.to_double()), from_real(scalar.to_complex().imag())});
  }
}

Scalar read_scalar(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return read_integer(json);
  if (json.is_array()) return std::complex(read_real(json.at(0)), read_real(json.at(1)));
  return read_real(json);
}

Json from_index(const Index& index) {
  if (const auto* at = std::get_if<int64_t>(&index)) return *at;
  if (const auto* slice = std::get_if<Slice>(&index)) {
    const auto bound = [](std::optional<int64_t> at) { return at ? Json(*at) : Json(); };
    return Json::array({bound(slice->start), bound(slice->stop), slice->step});
  }
  if (std::holds_alternative<NewAxis>(index)) return nullptr;
  return std::holds_alternative<Ellipsis>(index) ? "..." : "tensor";
}

Index read_index(const Json& json) {
  if (json.is_null()) return NewAxis();
  if (json == "...") return Ellipsis();
  if (json == "tensor") return Tensor();
  if (!json.is_array()) return read_integer(json);
  const auto bound = [](const Json& at) {
    return at.is_null() ? std::nullopt : std::optional(read_integer(at));
  };
  return Slice{bound(json.at(0)), bound(json.at(1)), read_integer(json.at(2))};
}

template <class Items, class Convert>
Json from_list(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

template <class Items, class Read>
Items read_list(const Json& json, const Read& read) {
  if constexpr (requires { Items().is_single; }) {
    if (!json.is_array()) return read(json);
  }
  Items items;
  for (const Json& item : read_array(json)) items.push_back(read(item));
  return items;
}

struct Writer {
  Json operator()(std::monostate /*none*/) const { return nullptr; }
  Json operator()(const Scalar& value) const { return {{"scalar", from_scalar(value)}}; }
  Json operator()(DType value) const { return {{"dtype", name_of(value)}}; }
  Json operator()(const Shape& value) const { return {{"shape", to_json(value)}}; }
  Json operator()(const Tensor& /*bound*/) const { return {{"tensor", nullptr}}; }
  Json operator()(const std::string& value) const { return {{"text", value}}; }
  Json operator()(const std::vector<Index>& value) const {
    return {{"subscript", from_list(value, from_index)}};
  }
  Json operator()(const std::vector<Tensor>& value) const {
    return {{"tensors", from_list(value, [](const Tensor& /*bound*/) { return nullptr; })}};
  }
  template <class T>
  Json operator()(const List<T>& value) const {
    return {{std::is_integral_v<T> ? "integers" : "numbers",
             value.is_single ? from_scalar(value[0]) : from_list(value, from_scalar)}};
  }
};

}  // namespace

Json to_json(const Argument& argument) { return std::visit(Writer(), argument); }

Argument read_argument(const Json& json) {
  if (json.is_null()) return {};
  const auto& object = json.get_ref<const Json::object_t&>();
  if (object.size() != 1) fail<ValueError>("an argument must have one kind");
  const auto& [kind, value] = *object.begin();
  if (kind == "scalar") return read_scalar(value);
  if (kind == "dtype") return parse_dtype(value.get<std::string>());
  if (kind == "shape") return read_shape(value, INT64_MIN);
  if (kind == "tensor") return Tensor();
  if (kind == "text") return value.get<std::string>();
  if (kind == "subscript") return read_list<std::vector<Index>>(value, read_index);
  if (kind == "tensors") return std::vector<Tensor>(read_array(value).size());
  if (kind == "numbers") return read_list<Numbers>(value, read_real);
  if (kind != "integers") fail<ValueError>("'{}' is no kind of argument", kind);
  return read_list<Integers>(value, [](const Json& item) { return read_integer(item); });
}

}  // namespace naught::io
