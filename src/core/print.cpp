#include "naught/print.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <ostream>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/selected_rows.h"

namespace naught {
namespace {

constexpr size_t kIndent = 7;  // The width of "Tensor(".

std::mutex options_mutex;
PrintOptions current_options;

std::string format_real(double value, const PrintOptions& options, bool with_sign = false) {
  const bool extreme = std::abs(value) >= 1e16 ||
                       (value != 0 && std::abs(value) < std::pow(10.0, -options.precision / 2));
  const std::string sign = with_sign && (!std::signbit(value) || std::isnan(value)) ? "+" : "";
  if (std::isnan(value)) return sign + "nan";
  if (options.sci_mode || extreme) return sign + describe("{:.{}e}", value, options.precision);
  if (value == std::trunc(value) && !with_sign) return describe("{:.0f}.", value);
  return sign + describe("{:.{}f}", value, options.precision);
}

std::string format_element(const Scalar& value, const PrintOptions& options) {
  switch (value.dtype()) {
    case DType::boolean: return value.to_bool() ? "True" : "False";
    case DType::int64: return name_of(value);
    case DType::float64: return format_real(value.to_double(), options);
    default:
      return describe("({}{}j)", format_real(value.to_double(), options),
                      format_real(value.to_complex().imag(), options, /*with_sign=*/true));
  }
}

/// The elements as nested lists.
class Listing {
 public:
  Listing(const Tensor& tensor, const PrintOptions& options) : options_(options) {
    const NoGrad no_grad;
    Tensor shown = tensor;
    const int64_t edge = options.edgeitems;
    for (int axis = 0; axis < tensor.ndim() && tensor.numel() > options.threshold; ++axis) {
      const int64_t size = tensor.shape()[axis];
      shortened_[axis] = size - edge > edge;
      if (!shortened_[axis]) continue;
      shown =
          joined({narrowed(shown, axis, 0, edge), narrowed(shown, axis, size - edge, edge)}, axis);
    }
    shape_ = shown.shape();
    std::vector<std::byte> bytes(shown.numel() * size_of(shown.dtype()));
    shown.copy_to_host(bytes.data(), shown.dtype());
    for (size_t at = 0; at < bytes.size(); at += size_of(shown.dtype())) {
      items_.push_back(format_element(load_element(&bytes[at], shown.dtype()), options));
      width_ = std::max(width_, items_.back().size());
    }
  }

  std::string text() { return items_.empty() ? "[]" : block(0); }

 private:
  std::string block(int axis) {
    if (axis == shape_.rank()) return describe("{:>{}}", items_[next_++], width_);
    std::vector<std::string> entries(shape_[axis]);
    std::ranges::generate(entries, [&] { return block(axis + 1); });
    if (shortened_[axis]) entries.insert(entries.begin() + options_.edgeitems, "...");

    const size_t indent = kIndent + axis + 1;
    const auto rows_apart = static_cast<size_t>(shape_.rank() - 1 - axis);
    std::string text = "[" + entries[0];
    size_t column = indent + entries[0].size();
    for (const std::string& entry : std::span(entries).subspan(1)) {
      column += entry.size() + 2;
      if (rows_apart > 0 || column >= static_cast<size_t>(options_.linewidth)) {
        text += "," + std::string(std::max<size_t>(rows_apart, 1), '\n') + std::string(indent, ' ');
        column = indent + entry.size();
      } else {
        text += ", ";
      }
      text += entry;
    }
    return text + "]";
  }

  PrintOptions options_;
  Shape shape_;
  AxisSet shortened_;
  std::vector<std::string> items_;
  size_t width_ = 0;
  size_t next_ = 0;
};

}  // namespace

PrintOptions get_printoptions() {
  const std::scoped_lock lock(options_mutex);
  return current_options;
}

void set_printoptions(const PrintOptions& options) {
  const Call call;
  if (options.precision < 0 || options.precision > 100 || options.threshold < 0 ||
      options.edgeitems < 1 || options.linewidth < 1) {
    fail<ValueError>(
        "precision must be from 0 to 100, threshold at least 0, and edgeitems and "
        "linewidth at least 1; they are {}, {}, {} and {}",
        options.precision, options.threshold, options.edgeitems, options.linewidth);
  }
  const std::scoped_lock lock(options_mutex);
  current_options = options;
}

std::string to_string(const Tensor& tensor) {
  if (tensor.is_selected_rows()) {
    const SelectedRows sparse(tensor);
    return describe("SelectedRows(height={}, rows={}, value=\n{})", sparse.height(),
                    Listing(sparse.rows(), get_printoptions()).text(), to_string(sparse.value()));
  }
  return describe("Tensor(shape={}, dtype={}, place=Place({}), stop_gradient={},\n{}{})",
                  tensor.shape(), tensor.dtype(), tensor.place(),
                  tensor.stop_gradient() ? "True" : "False", std::string(kIndent, ' '),
                  Listing(tensor, get_printoptions()).text());
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace naught
