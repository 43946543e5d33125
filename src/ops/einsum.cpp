#include <algorithm>
#include <map>

#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/diagonals.h"
#include "naught/ops/products.h"
#include "ops/contraction.h"

namespace naught {
namespace {

constexpr size_t kMaxTerms = 64;
constexpr std::string_view kEllipsis = "...";
/// The labels of the axes that an ellipsis stands for, which line up at the right.
constexpr std::string_view kUnnamed = "0123456789:";
static_assert(kUnnamed.size() == kMaxRank);

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// One operand's part of the equation, or the result's.
struct Subscript {
  explicit Subscript(std::string_view text)
      : text(text), letters(text), ellipsis(text.find(kEllipsis)) {
    if (has_ellipsis()) letters.erase(ellipsis, kEllipsis.size());
    if (!std::ranges::all_of(letters, is_letter)) {
      fail<ValueError>(
          "'{}' in the equation must be letters from a-z and A-Z, with at most one '...'", text);
    }
  }

  bool has_ellipsis() const { return ellipsis != std::string::npos; }

  std::string labels(size_t unnamed) const {
    if (!has_ellipsis()) return letters;
    return std::string(letters).insert(ellipsis, kUnnamed.substr(kUnnamed.size() - unnamed));
  }

  std::string_view text;
  std::string letters;
  size_t ellipsis;
};

std::vector<Subscript> subscripts_in(std::string_view text) {
  std::vector<Subscript> subscripts;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find(',', start);
    subscripts.emplace_back(text.substr(start, end - start));
  }
  return subscripts;
}

/// Throws unless the sizes of each label are equal within a term, and broadcast between terms.
void check_sizes(const std::vector<Labelled>& terms) {
  std::map<char, std::pair<int64_t, size_t>> seen;
  for (size_t i = 0; i < terms.size(); ++i) {
    const auto& [values, labels] = terms[i];
    for (int axis = 0; axis < values.ndim(); ++axis) {
      const char label = labels[axis];
      const int64_t size = values.shape()[axis];
      const int64_t first = values.shape()[static_cast<int64_t>(labels.find(label))];
      if (size != first) {
        fail<ValueError>("'{}' repeats in operand {} with the sizes {} and {}, which must match",
                         label, i, first, size);
      }
      if (size == 1) continue;
      const auto [other, owner] = seen.try_emplace(label, size, i).first->second;
      if (size != other) {
        fail<ValueError>(
            "'{}' has size {} in operand {} and {} in operand {}, which do not broadcast",
            is_letter(label) ? std::string_view(&label, 1) : kEllipsis, other, owner, size, i);
      }
    }
  }
}

void take_diagonals(Labelled& term) {
  std::string& labels = term.labels;
  for (size_t first = 0; first < labels.size();) {
    const size_t second = labels.find(labels[first], first + 1);
    if (second == std::string::npos) {
      ++first;
      continue;
    }
    term.values =
        diagonal(term.values, 0, static_cast<int64_t>(first), static_cast<int64_t>(second));
    labels.push_back(labels[first]);
    labels.erase(second, 1).erase(first, 1);
  }
}

/// `result` has an axis for each label at its first place in `output`; the repeats are added.
Tensor spread_over_diagonals(Tensor result, const std::string& output) {
  static constinit const Formula kIfSame(
      Domain::kAny, [](Value x, Raw i, Raw j) { return select(i == j, x, 0); });
  for (int axis = 0; axis < std::ssize(output); ++axis) {
    const auto first = static_cast<int>(output.find(output[axis]));
    if (first == axis) continue;
    result = unsqueezed(result, axis);
    const Tensor positions = iota(result.shape()[first], result.place());
    const auto along = [&](int own) {
      return reshaped(positions, positions.shape() + Shape::filled(result.ndim() - 1 - own, 1));
    };
    result = map(kIfSame, {result, along(first), along(axis)});
  }
  return result;
}

std::string implied_output(const std::string& letters) {
  std::string once = letters;
  std::erase_if(once, [&](char label) { return letters.find(label) != letters.rfind(label); });
  std::ranges::sort(once);
  return std::string(kEllipsis) + once;
}

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  const Call call;
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::vector<Subscript> inputs = subscripts_in(std::string_view(text).substr(0, arrow));
  if (inputs.size() != operands.size()) {
    fail<ValueError>("the equation '{}' is for {} operands, but {} came", equation, inputs.size(),
                     operands.size());
  }
  if (operands.size() > kMaxTerms) {
    fail<ValueError>("there can be at most {} operands, not {}", kMaxTerms, operands.size());
  }

  std::vector<Labelled> terms;
  std::string letters;
  size_t most_unnamed = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int64_t unnamed = operands[i].ndim() - std::ssize(inputs[i].letters);
    if (unnamed < 0 || (unnamed > 0 && !inputs[i].has_ellipsis())) {
      fail<ValueError>("'{}' names {} axes, but operand {} has shape {}", inputs[i].text,
                       inputs[i].letters.size(), i, operands[i].shape());
    }
    terms.push_back({operands[i], inputs[i].labels(unnamed)});
    letters += inputs[i].letters;
    most_unnamed = std::max<size_t>(most_unnamed, unnamed);
  }
  check_sizes(terms);
  std::ranges::for_each(terms, take_diagonals);

  const std::string right =
      arrow == std::string::npos ? implied_output(letters) : text.substr(arrow + 2);
  const std::string output = Subscript(right).labels(most_unnamed);
  std::string distinct;
  for (const char label : output) {
    if (is_letter(label) && letters.find(label) == std::string::npos) {
      fail<ValueError>("the result of '{}' has the label '{}', which no operand has", equation,
                       label);
    }
    if (distinct.find(label) == std::string::npos) distinct += label;
  }
  return spread_over_diagonals(contract(std::move(terms), distinct), output);
}

Tensor tensordot(const Tensor& x, const Tensor& y, const Integers& axes, const Integers& y_axes) {
  const Call call;
  std::vector<int64_t> of_x = axes;
  std::vector<int64_t> of_y = y_axes;
  if (axes.is_single) {
    if (!y_axes.empty()) fail<ValueError>("with y_axes, axes must be a list, not {}", axes[0]);
    if (axes[0] < 0 || axes[0] > std::min(x.ndim(), y.ndim())) {
      fail<ValueError>("axes must be from 0 to {} for shapes {} and {}, not {}",
                       std::min(x.ndim(), y.ndim()), x.shape(), y.shape(), axes[0]);
    }
    of_x.clear();
    for (int64_t i = 0; i < axes[0]; ++i) {
      of_x.push_back(i - axes[0]);
      of_y.push_back(i);
    }
  }
  Labelled left{x, std::string("abcdefghijk", x.ndim())};
  Labelled right{y, std::string("ABCDEFGHIJK", y.ndim())};
  std::string output = left.labels + right.labels;
  for (size_t i = 0; i < std::max(of_x.size(), of_y.size()); ++i) {
    const int64_t x_axis = i < of_x.size() ? of_x[i] : of_y[i];
    const int64_t y_axis = i < of_y.size() ? of_y[i] : of_x[i];
    if (x.ndim() == 0 || y.ndim() == 0) fail<ValueError>("a 0-D tensor has no axis to sum over");
    const int a = normalize_axis(x_axis, x.ndim());
    const int b = normalize_axis(y_axis, y.ndim());
    if (std::erase(output, left.labels[a]) + std::erase(output, right.labels[b]) != 2) {
      fail<ValueError>("axis {} of x or axis {} of y is named twice", x_axis, y_axis);
    }
    if (Shape size{x.shape()[a]}; !broadcast_into(size, {y.shape()[b]})) {
      fail<ValueError>(
          "axis {} of x has size {} and axis {} of y has size {}, which do not broadcast", x_axis,
          x.shape()[a], y_axis, y.shape()[b]);
    }
    right.labels[b] = left.labels[a];
  }
  return contract({left, right}, output);
}

}  // namespace naught
