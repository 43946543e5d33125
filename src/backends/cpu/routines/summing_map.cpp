#include "device/routines/summing_map.h"

#include "backends/cpu/evaluator.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/scratch.h"
#include "backends/cpu/simd/fold.h"
#include "backends/cpu/threads.h"

// The blocks are cut into tasks by the shape alone. Each task keeps totals of its own, which are
// added in order, so the bits do not depend on the number of threads.

namespace naught::cpu {
namespace {

constexpr int64_t kLeastTask = 1 << 15;
constexpr int64_t kMostTasks = 64;
/// Partials are of the output's own type, so each takes only about this many values.
constexpr int64_t kValuesPerSpill = 128;
constexpr int64_t kNarrowRow = 16;

/// One output that is summed.
struct Sum {
  Sum(const Plan& plan, int output, const Array& result, int64_t first)
      : output(output),
        result(result),
        track(plan, output, size_of(result.dtype)),
        fold(find_fold(Reducer::sum, result.dtype, false)),
        count(result.shape.product()),
        first(first) {}

  /// Takes in a block of `values`, which it may change.
  void take(double* totals, std::byte* partials, std::byte* values, int64_t start,
            int64_t length) const {
    const int64_t size = fold.value_size;
    const std::byte* origin = result.address().as();
    track.for_each_patch(start, length, [&](const std::byte* to, const Patch& patch, int64_t done) {
      const int64_t at = (to - origin) / size;
      if (patch.stride == 0) return fold.rows(totals + at, values + done, patch.rows, patch.length);
      // A broadcast axis comes next, or the rows would have been merged.
      int64_t rows = patch.rows;
      for (; patch.length < kNarrowRow && rows > 4; rows -= rows / 2) {
        fold.columns(values + done, values + done + (rows - rows / 2) * patch.length * size, 1,
                     rows / 2 * patch.length);
      }
      fold.columns(partials + at * size, values + done, rows, patch.length);
    });
  }

  int output;
  const Array& result;
  Track track;
  FoldLoops fold;
  int64_t count;
  /// Where its totals start among those of a task.
  int64_t first;
};

class SummingPass {
 public:
  explicit SummingPass(const RoutinePlan& call)
      : plan_(*call.settings<routine::SummingMap>().plan),
        summed_(call.settings<routine::SummingMap>().summed),
        schedule_(Schedule::of(*call.settings<routine::SummingMap>().program, plan_)) {
    for (int k = 0; k < std::ssize(call.results); ++k) {
      if ((summed_ >> k & 1) != 0) {
        width_ += sums_.emplace_back(plan_, k, *call.results[k], width_).count;
      }
    }
    tasks_ = std::clamp<int64_t>(plan_.count / std::max(kLeastTask, 16 * width_), 1, kMostTasks);
    totals_ = reinterpret_cast<double*>(thread_scratch<Sum>(tasks_ * width_ * sizeof(double)));
  }

  void run() const {
    parallel_for(tasks_, plan_.count * schedule_.cost, [&](int64_t begin, int64_t end) {
      Evaluator evaluator(schedule_, plan_, static_cast<int>(schedule_.outputs.size()));
      for (int64_t task = begin; task < end; ++task) run_task(task, evaluator);
      if (streams()) finish_streaming();
    });
    for (int64_t task = 1; task < tasks_; ++task) {
      sums_[0].fold.merge(totals_, totals_ + task * width_, width_);
    }
    for (const Sum& sum : sums_) {
      const Address to = sum.result.address();
      if (sum.result.dtype == DType::float32) {
        std::copy_n(totals_ + sum.first, sum.count, to.as<float>());
      } else {
        std::copy_n(totals_ + sum.first, sum.count, to.as<double>());
      }
    }
  }

 private:
  bool streams() const { return plan_.count * schedule_.outputs[0].element_size >= kUncachedBytes; }

  void run_task(int64_t task, Evaluator& evaluator) const {
    double* totals = totals_ + task * width_;
    std::byte* room = thread_scratch<SummingPass>(width_ * sizeof(double));
    const auto partials = [&](const Sum& sum) { return room + sum.first * sizeof(double); };
    std::fill_n(totals, width_, 0);
    std::fill_n(room, width_ * sizeof(double), std::byte{});

    const int64_t block = schedule_.block;
    const int64_t blocks = ceil_div(plan_.count, block);
    const int64_t first = blocks * task / tasks_;
    const int64_t last = blocks * (task + 1) / tasks_;
    for (int64_t index = first; index < last; ++index) {
      const int64_t length = std::min(block, plan_.count - index * block);
      evaluator.write(index * block, length, streams(), summed_);
      for (const Sum& sum : sums_) {
        sum.take(totals + sum.first, partials(sum), evaluator.withheld(sum.output), index * block,
                 length);
        const bool is_due = index + 1 == last ||
                            (index - first + 1) % ceil_div(kValuesPerSpill * sum.count, block) == 0;
        if (is_due && sum.track.stride() != 0) {
          sum.fold.spill(totals + sum.first, partials(sum), sum.count);
        }
      }
    }
  }

  const Plan& plan_;
  uint32_t summed_;
  const Schedule& schedule_;
  SmallVector<Sum, 4> sums_;
  /// The totals that a task keeps.
  int64_t width_ = 0;
  int64_t tasks_;
  double* totals_;
};

const Offer kSummingMap(typeid(routine::SummingMap), [](const RoutinePlan& plan) {
  SummingPass(plan).run();
  return true;
});

}  // namespace
}  // namespace naught::cpu
