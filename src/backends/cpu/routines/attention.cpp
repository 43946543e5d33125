#include "device/routines/attention.h"

#include "backends/cpu/routines/decoding.h"
#include "backends/cpu/routines/staging.h"
#include "backends/cpu/scratch.h"
#include "device/routines/gradient.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/attention.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/panels-inl.h"

// The scores exist only a tile at a time, and the softmax is corrected as larger ones appear. A
// tile has a row for each key and a lane for each query, so no step sums across lanes, and the keys
// and values need no transposing.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace floats;
using routine::Attention;

constexpr int64_t kQueries = 64;
constexpr int64_t kKeys = 66;

/// Some consecutive queries of one head.
struct Block {
  int64_t sample;
  int64_t head;
  int64_t first;
  int64_t count;
  /// The count in whole vectors, which is the width of the block's panels.
  int64_t lanes = round_up(count, kLanes);
};

/// What both directions share: the sizes, the packed keys and values, and the making of scores.
/// Each thread has its own.
class Scorer {
 public:
  Scorer(const RoutinePlan& plan, const Attention& settings)
      : plan(plan),
        settings(settings),
        queries(plan.inputs[0]->shape[1]),
        heads(plan.inputs[0]->shape[2]),
        width(plan.inputs[0]->shape[3]),
        keys(plan.inputs[1]->shape[1]),
        sharing(heads / plan.inputs[1]->shape[2]),
        value_width(plan.inputs[2]->shape[3]),
        packed_keys(panel<0>(keys, width)),
        packed_values(panel<1>(keys, value_width)),
        tile(panel<2>(kKeys, kQueries).data),
        queries_(panel<3>(width, kQueries).data) {}

  template <int kSlot>
  static Rows<float> panel(int64_t rows, int64_t columns) {
    struct User;
    const int64_t stride = round_up(columns, kLanes);
    return {reinterpret_cast<float*>(thread_scratch<User>(rows * stride * sizeof(float))), stride};
  }

  /// One head of an array of [batch, length, heads, width], from row `first` on.
  static Rows<float> head_of(const Array* array, int64_t sample, int64_t head, int64_t first = 0) {
    const Shape& shape = array->shape;
    return {floats_in(array) + ((sample * shape[1] + first) * shape[2] + head) * shape[3],
            shape[2] * shape[3]};
  }
  static Rows<float> rows_of(const Array* array, const Block& block) {
    return head_of(array, block.sample, block.head, block.first);
  }
  /// The block's part of an array of [batch, heads, queries].
  float* per_query(const Array* array, const Block& block) const {
    return floats_in(array) + (block.sample * heads + block.head) * queries + block.first;
  }

  /// A block's rows as the columns of a panel, padded with zeros.
  static void pack_columns(float* to, const Array* array, const Block& block) {
    const int64_t length = array->shape[3];
    if (block.count < block.lanes) std::fill_n(to, length * block.lanes, 0);
    transpose_rows({to, block.lanes}, rows_of(array, block), block.count, length);
  }

  void start(const Block& block) {
    const int64_t key_head = block.head / sharing;
    if (std::exchange(packed_head_, {block.sample, key_head}) !=
        std::pair(block.sample, key_head)) {
      pack_rows(packed_keys, head_of(plan.inputs[1], block.sample, key_head), keys, width);
      pack_rows(packed_values, head_of(plan.inputs[2], block.sample, key_head), keys, value_width);
    }
    pack_columns(queries_, plan.inputs[0], block);
    float* own = queries_;
    const Vector scale = splat(settings.scale);
    over(width * block.lanes, [&](auto at) HWY_ATTR { at.store(at.load(own) * scale, own); });
  }

  /// Calls `step(first_key, count)` with the scores of each run of keys in `tile`.
  template <class Step>
  HWY_INLINE void over_tiles(const Block& block, const Step& step) const {
    const int64_t visible = settings.is_causal ? std::min(keys, block.first + block.count) : keys;
    const int64_t height = round_up(ceil_div(visible, ceil_div(visible, kKeys)), 6);
    for (int64_t first = 0; first < visible; first += height) {
      const int64_t count = std::min(height, visible - first);
      PanelProduct{tile, {packed_keys[first], packed_keys.stride}, queries_, block.lanes, width}
          .run(count);
      if (plan.inputs[3] != nullptr) add_bias(block, first, count);
      if (settings.is_causal) hide_later_keys(block, first, count);
      step(first, count);
    }
  }

  /// Applies dropout to a tile.
  void drop(float* weights, const Block& block, int64_t first, int64_t count) const {
    if (plan.inputs[4] == nullptr) return;
    const auto gain = static_cast<float>(settings.gain);
    const uint8_t* kept = plan.inputs[4]->address().as<uint8_t>() +
                          ((block.sample * heads + block.head) * keys + first) * queries +
                          block.first;
    for (int64_t key = 0; key < count; ++key, kept += queries, weights += block.lanes) {
      const int64_t length = block.count;
#pragma omp simd
      for (int64_t i = 0; i < length; ++i) weights[i] = kept[i] != 0 ? weights[i] * gain : 0;
    }
  }

  const RoutinePlan& plan;
  Attention settings;
  int64_t queries;
  int64_t heads;
  int64_t width;
  int64_t keys;
  int64_t sharing;
  int64_t value_width;
  Rows<float> packed_keys;
  Rows<float> packed_values;
  float* tile;

 private:
  void add_bias(const Block& block, int64_t first, int64_t count) const {
    const Shape& shape = plan.inputs[3]->shape;
    const float* matrix =
        floats_in(plan.inputs[3]) +
        (block.sample % shape[0] * shape[1] + block.head % shape[1]) * shape[2] * shape[3];
    const int64_t stride = shape[2] > 1 ? shape[3] : 0;
    for (int64_t key = 0; key < count; ++key) {
      const float* bias = matrix + (first + key) * stride;
      float* row = tile + key * block.lanes;
      if (shape[3] == 1) {
        const Vector shared = splat(*bias);
        over(block.lanes, [&](auto at) HWY_ATTR { at.store(at.load(row) + shared, row); });
      } else {
        bias += block.first;
        over(block.count, [&](auto at) HWY_ATTR { at.store(at.load(row) + at.load(bias), row); });
      }
    }
  }

  void hide_later_keys(const Block& block, int64_t first, int64_t count) const {
    for (int64_t key = std::max(first, block.first + 1); key < first + count; ++key) {
      float* row = tile + (key - first) * block.lanes;
      over(key - block.first, [&](auto at) HWY_ATTR { at.store(splat(-INFINITY), row); });
    }
  }

  float* queries_;
  std::pair<int64_t, int64_t> packed_head_{-1, -1};
};

using PerQuery = std::array<float, kQueries>;

HWY_INLINE Vector shift_from(Vector largest) {
  return hn::IfThenZeroElse(largest == splat(-INFINITY), largest);
}

void attend(const Scorer& scorer, const Block& block) {
  const RoutinePlan& plan = scorer.plan;
  const int64_t lanes = block.lanes;
  const Rows<float> sums{Scorer::panel<4>(scorer.value_width, kQueries).data, lanes};
  const Rows<float> tile{scorer.tile, lanes};
  const auto rescale = [&](Whole at, Vector factor) HWY_ATTR {
    for (int64_t k = 0, end = scorer.value_width; k < end; ++k) {
      at.store(at.load(sums[k]) * factor, sums[k]);
    }
  };
  PerQuery largest;
  largest.fill(-INFINITY);
  PerQuery totals{};
  scorer.over_tiles(block, [&](int64_t first, int64_t count) HWY_ATTR {
    for (Whole at{0}; at.offset < lanes; at.offset += kLanes) {
      const Vector before = at.load(largest.data());
      Vector now = before;
      for (int64_t key = 0; key < count; ++key) now = hn::Max(now, at.load(tile[key]));
      const Vector shift = shift_from(now);
      Vector total = splat(0);
      for (int64_t key = 0; key < count; ++key) {
        const Vector power = exponential(at.load(tile[key]) - shift);
        at.store(power, tile[key]);
        total += power;
      }
      const Vector correction = exponential(before - shift);
      at.store(now, largest.data());
      at.store(hn::MulAdd(at.load(totals.data()), correction, total), totals.data());
      if (first > 0) rescale(at, correction);
    }
    scorer.drop(tile.data, block, first, count);
    const Factors values{scorer.packed_values[first], scorer.packed_values.stride};
    PanelProduct{sums.data, values.transposed(), tile.data, lanes, count, first > 0}.run(
        scorer.value_width);
  });
  over(block.count, [&](auto at) HWY_ATTR {
    const Vector total = at.load(totals.data());
    const Vector factor = hn::IfThenZeroElse(total == splat(0), splat(1) / total);
    at.store(shift_from(at.load(largest.data())), scorer.per_query(plan.results[1], block));
    at.store(factor, scorer.per_query(plan.results[2], block));
    rescale(Whole{at.offset}, factor);
  });
  transpose_rows(Scorer::rows_of(plan.results[0], block), sums, scorer.value_width, block.count);
}

/// Adds a block's share to the gradients of the keys and values, and writes that of its queries.
void propagate(const Scorer& scorer, const Block& block, Rows<float> of_keys,
               Rows<float> of_values) {
  const RoutinePlan& plan = scorer.plan;
  const Array* gradient = plan.inputs.back();
  const int64_t lanes = block.lanes;
  const Rows<float> queries = Scorer::panel<5>(kQueries, scorer.width);
  const Rows<float> pulls = Scorer::panel<6>(kQueries, scorer.value_width);
  float* pull_columns = Scorer::panel<7>(scorer.value_width, kQueries).data;
  const Rows<float> of_queries{Scorer::panel<8>(scorer.width, kQueries).data, lanes};
  const Rows<float> of_scores{Scorer::panel<9>(kKeys, kQueries).data, lanes};
  const Rows<float> weights{scorer.tile, lanes};
  pack_rows(queries, Scorer::rows_of(plan.inputs[0], block), block.count, scorer.width);
  pack_rows(pulls, Scorer::rows_of(gradient, block), block.count, scorer.value_width);
  Scorer::pack_columns(pull_columns, gradient, block);

  PerQuery shifts{};
  PerQuery factors{};
  PerQuery expected{};  // The weighted mean of the weights' gradients
  std::copy_n(scorer.per_query(plan.inputs[6], block), block.count, shifts.begin());
  std::copy_n(scorer.per_query(plan.inputs[7], block), block.count, factors.begin());
  const Rows<float> results = Scorer::rows_of(plan.inputs[5], block);
  for (int64_t i = 0; i < block.count; ++i) {
    expected[i] = sum(scorer.value_width,
                      [&](auto at) HWY_ATTR { return at.load(results[i]) * at.load(pulls[i]); });
  }

  scorer.over_tiles(block, [&](int64_t first, int64_t count) HWY_ATTR {
    const Factors keys{scorer.packed_keys[first], scorer.packed_keys.stride};
    const Factors values{scorer.packed_values[first], scorer.packed_values.stride};
    PanelProduct{of_scores.data, values, pull_columns, lanes, scorer.value_width}.run(count);
    scorer.drop(of_scores.data, block, first, count);
    const Vector scale = splat(scorer.settings.scale);
    for (Whole at{0}; at.offset < lanes; at.offset += kLanes) {
      const Vector shift = at.load(shifts.data());
      const Vector factor = at.load(factors.data());
      const Vector level = at.load(expected.data());
      for (int64_t key = 0; key < count; ++key) {
        const Vector weight = exponential(at.load(weights[key]) - shift) * factor;
        at.store(weight, weights[key]);
        at.store(weight * (at.load(of_scores[key]) - level) * scale, of_scores[key]);
      }
    }
    scorer.drop(weights.data, block, first, count);
    PanelProduct{of_values[first], {weights.data, lanes}, pulls.data,
                 pulls.stride,     block.count,           true}
        .run(count);
    PanelProduct{
        of_keys[first], {of_scores.data, lanes}, queries.data, queries.stride, block.count, true}
        .run(count);
    PanelProduct{of_queries.data, keys.transposed(), of_scores.data, lanes, count, first > 0}.run(
        scorer.width);
  });
  transpose_rows(Scorer::rows_of(plan.results[0], block), of_queries, scorer.width, block.count);
}

int64_t work_of(const RoutinePlan& plan) {
  const Shape& query = plan.inputs[0]->shape;
  const int64_t per_score = 2 + (query[3] + plan.inputs[2]->shape[3]) / 8;
  return query[0] * query[2] * round_up(query[1], kLanes) * plan.inputs[1]->shape[1] * per_score;
}

bool attention_forward(const RoutinePlan& plan) {
  if (plan.inputs[0]->dtype != DType::float32) return false;
  const Shape& shape = plan.inputs[0]->shape;
  if (shape[1] <= kLanes / 4 && plan.inputs[4] == nullptr) {
    attend_singly(plan);
    return true;
  }
  const int64_t blocks = ceil_div(shape[1], kQueries);
  parallel_for(shape[0] * shape[2] * blocks, work_of(plan), [&](int64_t begin, int64_t end) {
    Scorer scorer(plan, plan.settings<Attention>());
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task % blocks * kQueries;
      const Block block{task / blocks / scorer.heads, task / blocks % scorer.heads, first,
                        std::min(kQueries, scorer.queries - first)};
      scorer.start(block);
      attend(scorer, block);
    }
  });
  return true;
}

/// A task has one head of the keys to itself, so threads share no sums.
bool attention_backward(const RoutinePlan& plan) {
  if (plan.inputs[0]->dtype != DType::float32) return false;
  const Shape& shape = plan.inputs[1]->shape;
  parallel_for(shape[0] * shape[2], 2 * work_of(plan), [&](int64_t begin, int64_t end) {
    Scorer scorer(plan, plan.settings<routine::Gradient<Attention>>().forward);
    const Rows<float> of_keys = Scorer::panel<10>(scorer.keys, scorer.width);
    const Rows<float> of_values = Scorer::panel<11>(scorer.keys, scorer.value_width);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t sample = task / shape[2];
      const int64_t key_head = task % shape[2];
      for (const auto& sums : {of_keys, of_values}) std::fill(sums[0], sums[scorer.keys], 0);
      for (int64_t head = key_head * scorer.sharing; head < (key_head + 1) * scorer.sharing;
           ++head) {
        for (int64_t first = 0; first < scorer.queries; first += kQueries) {
          const Block block{sample, head, first, std::min(kQueries, scorer.queries - first)};
          scorer.start(block);
          propagate(scorer, block, of_keys, of_values);
        }
      }
      unpack_rows(Scorer::head_of(plan.results[1], sample, key_head), of_keys, scorer.keys,
                  scorer.width);
      unpack_rows(Scorer::head_of(plan.results[2], sample, key_head), of_values, scorer.keys,
                  scorer.value_width);
    }
  });
  return true;
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

NAUGHT_OFFER_ON_VECTORS(routine::Attention, attention_forward);
NAUGHT_OFFER_ON_VECTORS(routine::Gradient<routine::Attention>, attention_backward);

}  // namespace naught::cpu
#endif
