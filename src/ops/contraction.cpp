#include "ops/contraction.h"

#include <algorithm>
#include <bitset>

#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/linalg.h"

namespace naught {
namespace {

constexpr size_t kCharacters = 128;
using Labels = std::bitset<kCharacters>;

Labels set_of(std::string_view labels) {
  Labels set;
  for (const char label : labels) set.set(label);
  return set;
}

std::string among(std::string labels, const Labels& set) {
  std::erase_if(labels, [&](char label) { return !set[label]; });
  return labels;
}

/// The size of each label.
class Sizes {
 public:
  explicit Sizes(const std::vector<Labelled>& terms) {
    sizes_.fill(1);
    for (const auto& [values, labels] : terms) {
      used_ += among(labels, ~set_of(used_));
      for (int axis = 0; axis < values.ndim(); ++axis) {
        if (values.shape()[axis] != 1) sizes_[labels[axis]] = values.shape()[axis];
      }
    }
  }

  int64_t operator[](char label) const { return sizes_[label]; }

  Shape shape_of(std::string_view labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes_[label]);
    return shape;
  }

  double count_of(const Labels& labels) const {
    double count = 1;
    for (const char label : used_) count *= labels[label] ? static_cast<double>(sizes_[label]) : 1;
    return count;
  }

 private:
  std::array<int64_t, kCharacters> sizes_;
  std::string used_;
};

/// Replaces the terms at two positions with their product, which has the labels `kept`. The product
/// takes the first position.
struct Step {
  size_t first;
  size_t second;
  Labels kept;
  double cost;
  double growth;
};

/// A depth-first search for the cheapest steps. It tries those that free the most memory first, so
/// its first answer is the greedy one, and then improves on that for as long as its budget lasts.
class OrderSearch {
 public:
  OrderSearch(const Sizes& sizes, const Labels& output) : sizes_(sizes), output_(output) {}

  std::vector<Step> best_for(const std::vector<Labels>& terms) {
    visit(terms, 0);
    return best_;
  }

 private:
  std::vector<Step> choices(const std::vector<Labels>& terms) const {
    constexpr double kImpossible = 1e200;
    Labels once = output_;
    Labels twice;
    Labels thrice;
    for (const Labels& term : terms) {
      thrice |= twice & term;
      twice |= once & term;
      once |= term;
    }
    std::vector<Step> steps;
    for (size_t second = 1; second < terms.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        const Labels& a = terms[first];
        const Labels& b = terms[second];
        const Labels kept = ((a ^ b) & twice) | (a & b & thrice);
        const double size = kept.count() > kMaxRank ? kImpossible : sizes_.count_of(kept);
        steps.push_back({first, second, kept, sizes_.count_of(kept | (a & b)) + size,
                         size - sizes_.count_of(a) - sizes_.count_of(b)});
      }
    }
    std::ranges::sort(
        steps, {}, [](const Step& s) { return std::tuple(s.growth, s.cost, s.first, s.second); });
    return steps;
  }

  void visit(const std::vector<Labels>& terms, double cost) {
    if (terms.size() == 1) {
      best_ = path_;
      least_ = cost;
      return;
    }
    const std::vector<Step> steps = choices(terms);
    budget_ -= std::ssize(steps);
    for (const Step& step : steps) {
      if (!best_.empty() && (budget_ < 0 || cost + step.cost >= least_)) continue;
      std::vector<Labels> rest = terms;
      rest[step.first] = step.kept;
      rest.erase(rest.begin() + static_cast<int64_t>(step.second));
      path_.push_back(step);
      visit(rest, cost + step.cost);
      path_.pop_back();
    }
  }

  const Sizes& sizes_;
  Labels output_;
  /// Pairs to weigh. Five terms have 430 in all.
  int64_t budget_ = 1000;
  std::vector<Step> path_;
  std::vector<Step> best_;
  double least_ = 0;
};

/// A view with an axis for each of `order`, of size 1 where the term has none.
Tensor arranged(const Labelled& term, const std::string& order) {
  if (order == term.labels) return term.values;
  Shape axes;
  Shape shape;
  for (const char label : order) {
    const size_t axis = term.labels.find(label);
    if (axis != std::string::npos) axes.push_back(static_cast<int64_t>(axis));
    shape.push_back(axis != std::string::npos ? term.values.shape()[axes.back()] : 1);
  }
  const Tensor view = std::ranges::is_sorted(axes) ? term.values : permuted(term.values, axes);
  return shape == view.shape() ? view : reshaped(view, shape);
}

Reduction sum_of_others(const std::string& labels, const Labels& kept) {
  Reduction sum;
  for (size_t axis = 0; axis < labels.size(); ++axis) sum.axes[axis] = !kept[labels[axis]];
  return sum;
}

Labelled summed(const Labelled& term, const Labels& kept) {
  const Reduction sum = sum_of_others(term.labels, kept);
  return sum.axes.none()
             ? term
             : Labelled{reduce(kIdentity, {term.values}, sum), among(term.labels, kept)};
}

/// Every label that is not `kept` is in both terms.
Labelled product_of(const Labelled& a, const Labelled& b, const Labels& kept, const Sizes& sizes,
                    const std::string& output) {
  const Labels shared = set_of(a.labels) & set_of(b.labels);
  const std::string inner = among(a.labels, ~kept);
  const std::string rows = among(a.labels, ~shared);
  const std::string columns = among(b.labels, ~shared);
  if (inner.empty() || (rows.empty() && columns.empty())) {
    const std::string labels =
        among(output, kept) + among(a.labels + columns, kept & ~set_of(output));
    const Tensor left = arranged(a, labels + inner);
    const Tensor right = arranged(b, labels + inner);
    return {inner.empty() ? map(kTimes, {left, right})
                          : reduce(kTimes, {left, right}, sum_of_others(labels + inner, kept)),
            labels};
  }
  // The result's memory should be in the order of the output.
  if (!rows.empty() && output.find_first_of(columns) < output.find_first_of(rows)) {
    return product_of(b, a, kept, sizes, output);
  }
  const std::string batch = among(a.labels, shared & kept);
  const auto matrices = [&](const Labelled& term, const std::string& down,
                            const std::string& across) {
    const Shape shape{sizes.shape_of(down).product(), sizes.shape_of(across).product()};
    return reshaped(arranged(term, batch + down + across), sizes.shape_of(batch) + shape);
  };
  const std::string labels = batch + rows + columns;
  return {reshaped(matmul(matrices(a, rows, inner), matrices(b, inner, columns)),
                   sizes.shape_of(labels)),
          labels};
}

}  // namespace

constinit const Formula kTimes(Domain::kNumeric, [](Value a, Value b) { return a * b; });

Tensor contract(std::vector<Labelled> terms, const std::string& output) {
  const Sizes sizes(terms);
  DType dtype = terms[0].values.dtype();
  for (const Labelled& term : terms) dtype = promote_types(dtype, term.values.dtype());
  if (dtype == DType::boolean) fail<TypeError>("{} is not supported", dtype);

  std::vector<Labels> sets;
  for (auto& [values, labels] : terms) {
    // A term is constant along an axis that is broadcast, so it can do without the label.
    for (int axis = values.ndim() - 1; axis >= 0; --axis) {
      if (values.shape()[axis] != sizes[labels[axis]]) labels.erase(axis, 1);
    }
    if (std::ssize(labels) < values.ndim()) values = reshaped(values, sizes.shape_of(labels));
    values = convert(values, dtype);
    sets.push_back(set_of(labels));
  }
  if (terms.size() == 1) {
    const Tensor result = arranged(summed(terms[0], set_of(output)), output);
    return output.size() == terms[0].labels.size() ? copy(result, dtype) : result;
  }
  for (const Step& step : OrderSearch(sizes, set_of(output)).best_for(sets)) {
    Labelled& a = terms[step.first];
    const Labelled& b = terms[step.second];
    a = product_of(summed(a, step.kept | set_of(b.labels)), summed(b, step.kept | set_of(a.labels)),
                   step.kept, sizes, output);
    terms.erase(terms.begin() + static_cast<int64_t>(step.second));
  }
  return arranged(terms[0], output);
}

}  // namespace naught
