#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/fail.h"

namespace naught::io {

using Json = nlohmann::json;

/// The library's own conversion would take 1.5, or wrap.
inline int64_t read_integer(const Json& json, int64_t lowest = INT64_MIN,
                            int64_t highest = INT64_MAX) {
  const bool fits =
      json.is_number_integer() && !(json.is_number_unsigned() && json.get<int64_t>() < 0);
  if (!fits || json.get<int64_t>() < lowest || json.get<int64_t>() > highest) {
    fail<ValueError>("an integer from {} to {} was expected", lowest, highest);
  }
  return json.get<int64_t>();
}

inline const Json::array_t& read_array(const Json& json) {
  return json.get_ref<const Json::array_t&>();
}

inline Shape read_shape(const Json& json, int64_t lowest) {
  Shape shape;
  for (const Json& size : read_array(json)) shape.push_back(read_integer(size, lowest));
  return shape;
}

inline Json to_json(const Shape& shape) { return std::vector(shape.begin(), shape.end()); }

/// Runs `read`, and puts the file's name on whatever it finds wrong.
template <class Read>
auto reading(const std::filesystem::path& path, const Read& read) {
  constexpr std::string_view kDamaged = "'{}' is damaged: {}";
  try {
    return read();
  } catch (const Json::exception& error) {
    fail<ValueError>(kDamaged, path.string(), std::string_view(error.what()).substr(0, 200));
  } catch (const ValueError& error) {
    fail<ValueError>(kDamaged, path.string(), error.what());
  } catch (const TypeError& error) {
    fail<ValueError>(kDamaged, path.string(), error.what());
  }
}

}  // namespace naught::io
