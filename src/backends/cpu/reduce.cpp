#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"
#include "backends/cpu/scratch.h"
#include "backends/cpu/simd/fold.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

// The work is cut into tasks by the shape alone, and partial totals are combined in a fixed order,
// so the result's bits do not depend on the number of threads.

namespace naught::cpu {
namespace {

/// A double or an int64, as the fold loops keep them.
using Total = uint64_t;

constexpr int64_t kChunkElements = 1 << 15;
constexpr int64_t kMaxTasks = 512;

template <class T>
void store_totals(T* out, const std::array<Total*, 2>& totals, int64_t count, int64_t divisor) {
  const auto part = [&](int which, int64_t i) {
    return std::bit_cast<double>(totals[which][i]) / static_cast<double>(divisor);
  };
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_integral_v<T>) {
      out[i] = static_cast<T>(totals[0][i]);
    } else if constexpr (kIsComplex<T>) {
      out[i] = static_cast<T>(std::complex(part(0, i), part(1, i)));
    } else {
      out[i] = T(static_cast<std::conditional_t<std::is_class_v<T>, float, T>>(part(0, i)));
    }
  }
}

class Reduction {
 public:
  Reduction(const expr::Program& program, const ReducePlan& plan)
      : plan_(plan),
        schedule_(Schedule::of(program, plan.inputs)),
        dtype_(program.outputs[0].dtype),
        parts_(is_complex(dtype_) ? 2 : 1),
        fold_(find_fold(plan.reducer, real_of(computed_as(dtype_)))) {
    const auto [outer, length, inner] = plan.lanes;
    const int64_t block = schedule_.block;
    width_ = std::min(inner, block);
    rows_per_block_ = block / width_;
    if (plan.inputs.count <= block) {
      outers_per_task_ = inner == 1 ? outer : 1;
      chunk_ = length;
      groups_ = outer / outers_per_task_;
      return;
    }
    outers_per_task_ = inner == 1 ? std::max<int64_t>(block / length, 1) : 1;
    tiles_ = ceil_div(inner, width_);
    groups_ = ceil_div(outer, outers_per_task_) * tiles_;
    // Long reductions with few results are cut along their length, to give threads work.
    chunk_ = std::max(kChunkElements / width_, ceil_div(length, ceil_div(kMaxTasks, groups_)));
    chunk_ = round_up(std::max<int64_t>(chunk_, 256), rows_per_block_);
    chunks_ = ceil_div(length, chunk_);
  }

  void run() {
    if (chunks_ > 1) partials_.resize(parts_ * chunks_ * results());
    parallel_for(groups_ * chunks_, plan_.inputs.count * schedule_.cost,
                 [&](int64_t begin, int64_t end) {
                   Evaluator evaluator(schedule_, plan_.inputs, 0);
                   auto* room = reinterpret_cast<Total*>(
                       thread_scratch<Reduction>(2 * schedule_.block * sizeof(Total)));
                   for (int64_t task = begin; task < end; ++task) {
                     run_task(task, evaluator, {room, room + schedule_.block});
                   }
                 });
    if (chunks_ == 1) return;
    const std::array<Total*, 2> totals{partial(0, 0), partial(parts_ - 1, 0)};
    for (int part = 0; part < parts_; ++part) merge(totals[part], chunks_, results());
    store(totals, 0, results());
  }

 private:
  int64_t results() const { return plan_.lanes.outer * plan_.lanes.inner; }
  Total* partial(int part, int64_t chunk) {
    return &partials_[(part * chunks_ + chunk) * results()];
  }

  /// Folds `rows` rows of totals into the first.
  void merge(Total* totals, int64_t rows, int64_t width) const {
    if (rows == 1) return;
    const FoldLoops fold =
        find_fold(plan_.reducer, is_inexact(dtype_) ? DType::float64 : DType::int64);
    for (; rows > 1; rows -= rows / 2) {
      fold.columns(totals, totals + (rows - rows / 2) * width, rows / 2 * width);
    }
  }

  void store(const std::array<Total*, 2>& totals, int64_t first, int64_t count) const {
    visit_dtype(dtype_, [&]<class T>() {
      store_totals(plan_.result.as<T>() + first, totals, count, plan_.divisor);
    });
  }

  void run_task(int64_t task, Evaluator& evaluator, const std::array<Total*, 2>& totals) {
    const auto [outer, length, inner] = plan_.lanes;
    const int64_t column = task % tiles_ * width_;
    const int64_t chunk = task / tiles_ % chunks_;
    const int64_t first_outer = task / tiles_ / chunks_ * outers_per_task_;
    const int64_t outers = std::min(outers_per_task_, outer - first_outer);
    const int64_t width = std::min(width_, inner - column);
    const int64_t begin = chunk * chunk_;
    const int64_t end = std::min(begin + chunk_, length);
    // Narrow results keep several rows of totals, so that the loops stay long.
    const int64_t total_rows = inner == 1 ? 1 : std::min(rows_per_block_, end - begin);

    for (int part = 0; part < parts_; ++part) {
      fold_.reset(totals[part], outers * total_rows * width);
    }
    for (int64_t row = begin; row < end; row += rows_per_block_) {
      const int64_t rows = std::min(rows_per_block_, end - row);
      const int64_t start = (first_outer * length + row) * inner + column;
      const auto values = evaluator.compute(start, outers * rows * width);
      for (int part = 0; part < parts_; ++part) {
        if (inner == 1) {
          fold_.rows(totals[part], values[part], outers, rows);
        } else {
          fold_.columns(totals[part], values[part], rows * width);
        }
      }
    }
    for (int part = 0; part < parts_; ++part) merge(totals[part], total_rows, width);

    const int64_t first = first_outer * inner + column;
    if (chunks_ == 1) return store(totals, first, outers * width);
    for (int part = 0; part < parts_; ++part) {
      std::copy_n(totals[part], outers * width, partial(part, chunk) + first);
    }
  }

  const ReducePlan& plan_;
  const Schedule& schedule_;
  DType dtype_;
  int parts_;
  FoldLoops fold_;

  // A task folds one chunk of the length, for some outer positions and one tile of the inner ones.
  int64_t width_;
  int64_t rows_per_block_;
  int64_t outers_per_task_;
  int64_t tiles_ = 1;
  int64_t groups_;
  int64_t chunk_;
  int64_t chunks_ = 1;
  std::vector<Total> partials_;
};

}  // namespace

void reduce(const expr::Program& program, const ReducePlan& plan) {
  Reduction(program, plan).run();
}

}  // namespace naught::cpu
