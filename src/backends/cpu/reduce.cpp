#include "backends/cpu/backend.h"
#include "backends/cpu/buffer.h"
#include "backends/cpu/evaluator.h"
#include "backends/cpu/scratch.h"
#include "backends/cpu/simd/fold.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

// The work is cut into tasks by the shape alone, and the totals of a length's chunks are combined
// in a fixed order, so the result's bits do not depend on the number of threads. Each task reads
// its memory from start to end, which is faster than any several streams.

namespace naught::cpu {
namespace {

/// A double or an int64, as the fold loops keep them.
using Total = uint64_t;
/// For the real and the imaginary part.
using Totals = std::array<Total*, 2>;

constexpr int64_t kTaskElements = 1 << 15;
constexpr int64_t kMaxTasks = 512;
constexpr int64_t kMaxWidth = 8192;
/// Narrow rows are folded several at a time, side by side, so that the loops stay long.
constexpr int64_t kLeastSpan = 256;
/// The steps that a partial takes before it is spilled, which bounds its rounding error.
constexpr int64_t kPartialSteps = 32;

template <class T>
void store_totals(T* out, const Totals& totals, int64_t count, int64_t divisor) {
  const auto store_each = [&](auto scale) {
    const auto part = [&](int which, int64_t i) {
      return scale(std::bit_cast<double>(totals[which][i]));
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
  };
  if (divisor == 1) return store_each(std::identity());
  store_each([by = static_cast<double>(divisor)](double total) { return total / by; });
}

class Reduction {
 public:
  Reduction(const expr::Program& program, const ReducePlan& plan)
      : plan_(plan),
        schedule_(Schedule::of(program, plan.inputs)),
        dtype_(program.outputs[0].dtype),
        parts_(is_complex(dtype_) ? 2 : 1),
        fold_(find_fold(plan.reducer, real_of(computed_as(dtype_)), plan.divisor > 1)) {
    const auto [outer, length, inner] = plan.lanes;
    const int64_t slab = length * inner;
    has_small_slabs_ = inner > 1 && length <= kPartialSteps && slab <= schedule_.block;
    width_ = span_ = inner;
    chunk_ = length;
    if (inner == 1 || has_small_slabs_) {
      outers_per_task_ = outer;
      if (plan.inputs.count <= schedule_.block) return;
      const int64_t elements =
          std::max(kTaskElements / std::max<int64_t>(schedule_.cost, 1), schedule_.block);
      outers_per_task_ =
          std::clamp<int64_t>(std::min(elements / slab, kMaxWidth / inner), 1, outer);
    } else {
      tiles_ = ceil_div(inner, kMaxWidth);
      width_ = std::min(inner, round_up(ceil_div(inner, tiles_), kGroup));
      tiles_ = ceil_div(inner, width_);
      span_ = width_ * std::min(ceil_div(kLeastSpan, width_), ceil_div(length, 8));
    }
    groups_ = ceil_div(outer, outers_per_task_) * tiles_;
    if (has_small_slabs_ || slab <= kTaskElements) return;
    // Long reductions with few results are cut along their length, to give threads work.
    chunk_ = std::max({kTaskElements / width_, ceil_div(length, ceil_div(kMaxTasks, groups_)),
                       std::clamp<int64_t>(length / 4, 16, 256)});
    chunk_ = round_up(chunk_, inner == 1 ? schedule_.block : span_ / width_);
    chunks_ = ceil_div(length, chunk_);
  }

  void run() {
    const int64_t results = plan_.lanes.outer * plan_.lanes.inner;
    const Buffer<Total> by_chunk(chunks_ > 1 ? parts_ * chunks_ * results : 0);
    const Totals whole{by_chunk, by_chunk + (chunks_ > 1 ? (parts_ - 1) * chunks_ * results : 0)};
    parallel_for(groups_ * chunks_, plan_.inputs.count * schedule_.cost,
                 [&](int64_t begin, int64_t end) {
                   Worker worker(*this);
                   for (int64_t number = begin; number < end; ++number) {
                     const Task task = task_at(number);
                     worker.fold(task);
                     const int64_t first = task.outer * plan_.lanes.inner + task.column;
                     if (chunks_ == 1) store(worker.totals, first, task.outers * task.width);
                     for (int part = 0; chunks_ > 1 && part < parts_; ++part) {
                       std::copy_n(worker.totals[part], task.width,
                                   whole[part] + task.begin / chunk_ * results + first);
                     }
                   }
                 });
    if (chunks_ == 1) return;
    merge(whole, chunks_, results);
    store(whole, 0, results);
  }

 private:
  /// One chunk of the length, for some outer positions and one tile of the inner ones. There is
  /// only one outer position if there are several chunks or tiles.
  struct Task {
    int64_t outer;
    int64_t outers;
    int64_t begin;
    int64_t end;
    int64_t column;
    int64_t width;
  };

  /// One thread's means to fold tasks into its `totals`.
  struct Worker {
    explicit Worker(const Reduction& whole)
        : whole(whole), evaluator(whole.schedule_, whole.plan_.inputs, 0) {
      const int64_t room = round_up(whole.outers_per_task_ * whole.span_, 8);
      auto* memory = reinterpret_cast<Total*>(thread_scratch<Reduction>(4 * room * sizeof(Total)));
      totals = {memory, memory + 2 * room};
      partials = {reinterpret_cast<std::byte*>(memory + room),
                  reinterpret_cast<std::byte*>(memory + 3 * room)};
    }

    void fold(const Task& task) {
      const int64_t count = task.outers * whole.span_;
      each_part([&](int part) { loops.reset_totals(totals[part], count); });
      if (lanes.inner == 1) return fold_rows(task);
      each_part([&](int part) { loops.reset_partials(partials[part], count); });
      whole.has_small_slabs_ ? fold_slabs(task) : fold_columns(task);
      spill(count);
      whole.merge(totals, whole.span_ / whole.width_, whole.width_);
    }

    void fold_rows(const Task& task) {
      const int64_t together = std::max<int64_t>(block / lanes.length, 1);
      for (int64_t row = 0; row < task.outers; row += together) {
        const int64_t rows = std::min(together, task.outers - row);
        for (int64_t at = task.begin; at < task.end; at += block) {
          const int64_t length = std::min(block, task.end - at);
          const auto values =
              evaluator.compute((task.outer + row) * lanes.length + at, rows * length);
          each_part([&](int part) { loops.rows(totals[part] + row, values[part], rows, length); });
        }
      }
    }

    /// Each block holds all the values of several outer positions.
    void fold_slabs(const Task& task) {
      const int64_t slab = lanes.length * lanes.inner;
      for (int64_t first = 0; first < task.outers; first += block / slab) {
        const int64_t count = std::min(block / slab, task.outers - first);
        const auto values = evaluator.compute((task.outer + first) * slab, count * slab);
        each_part([&](int part) {
          for (int64_t k = 0; k < count; ++k) {
            loops.columns(partials[part] + (first + k) * lanes.inner * loops.partial_size,
                          static_cast<const std::byte*>(values[part]) + k * slab * loops.value_size,
                          lanes.length, lanes.inner);
          }
        });
      }
    }

    /// A step takes the spans that fit a block, or else one span, a block at a time.
    void fold_columns(const Task& task) {
      const int64_t span_rows = whole.span_ / whole.width_;
      const int64_t most_spans =
          whole.tiles_ > 1 ? 1 : std::clamp<int64_t>(block / whole.span_, 1, 8);
      for (int64_t row = task.begin, step = 1; row < task.end; ++step) {
        const int64_t left = task.end - row;
        const int64_t rows = std::min(span_rows, left);
        const int64_t spans = left >= most_spans * rows ? most_spans : left / rows;
        const int64_t start = (task.outer * lanes.length + row) * lanes.inner + task.column;
        for (int64_t at = 0; at < rows * task.width; at += block) {
          const int64_t width = std::min(block, rows * task.width - at);
          const auto values = evaluator.compute(start + at, spans * width);
          each_part([&](int part) {
            loops.columns(partials[part] + at * loops.partial_size, values[part], spans, width);
          });
        }
        row += spans * rows;
        if (step % kPartialSteps == 0 && row < task.end) spill(whole.span_);
      }
    }

    void spill(int64_t count) {
      each_part([&](int part) { loops.spill(totals[part], partials[part], count); });
    }

    void each_part(const auto& action) const {
      for (int part = 0; part < whole.parts_; ++part) action(part);
    }

    const Reduction& whole;
    const FoldLoops& loops = whole.fold_;
    const Lanes lanes = whole.plan_.lanes;
    const int64_t block = whole.schedule_.block;
    Evaluator evaluator;
    Totals totals;
    std::array<std::byte*, 2> partials;
  };

  Task task_at(int64_t number) const {
    const auto [outer, length, inner] = plan_.lanes;
    const int64_t first = number / tiles_ / chunks_ * outers_per_task_;
    const int64_t begin = number / tiles_ % chunks_ * chunk_;
    const int64_t column = number % tiles_ * width_;
    return {first,  std::min(outers_per_task_, outer - first),
            begin,  std::min(begin + chunk_, length),
            column, std::min(width_, inner - column)};
  }

  /// Folds `rows` rows of totals into the first.
  void merge(const Totals& totals, int64_t rows, int64_t width) const {
    for (; rows > 1; rows -= rows / 2) {
      for (int part = 0; part < parts_; ++part) {
        fold_.merge(totals[part], totals[part] + (rows - rows / 2) * width, rows / 2 * width);
      }
    }
  }

  void store(const Totals& totals, int64_t first, int64_t count) const {
    visit_dtype(dtype_, [&]<class T>() {
      store_totals(plan_.result.as<T>() + first, totals, count, plan_.divisor);
    });
  }

  const ReducePlan& plan_;
  const Schedule& schedule_;
  DType dtype_;
  int parts_;
  FoldLoops fold_;

  bool has_small_slabs_;
  int64_t outers_per_task_ = 1;
  int64_t tiles_ = 1;
  /// The columns in a tile, and in the rows of it that are folded side by side.
  int64_t width_;
  int64_t span_;
  int64_t groups_ = 1;
  int64_t chunk_;
  int64_t chunks_ = 1;
};

}  // namespace

void reduce(const expr::Program& program, const ReducePlan& plan) {
  Reduction(program, plan).run();
}

}  // namespace naught::cpu
