#pragma once

#include <stdexcept>
#include <string>

namespace naught {

/// The base of all our exceptions. The message starts with the name of the public operator that
/// was called. Python sees each subclass as the built-in exception of the same name.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);
};

struct ValueError : Error {
  using Error::Error;
};
struct TypeError : Error {
  using Error::Error;
};
struct IndexError : Error {
  using Error::Error;
};
struct MemoryError : Error {
  using Error::Error;
};

}  // namespace naught
