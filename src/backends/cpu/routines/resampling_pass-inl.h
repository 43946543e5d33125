// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_RESAMPLING_PASS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_RESAMPLING_PASS_INL_H
#undef NAUGHT_RESAMPLING_PASS_INL_H
#else
#define NAUGHT_RESAMPLING_PASS_INL_H
#endif

#include "backends/cpu/simd/partial-inl.h"
#include "device/routines/resampling.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE::resampling {

/// Vectors in flight, which share their weights.
inline constexpr int kTogether = 4;

enum class Fold : uint8_t { sum, max, argmax };

/// The memory of a pass. Positions travel beside the values, as numbers of the same type; the first
/// pass has none to read.
template <class T>
struct Flow {
  const T* values;
  const T* positions;
  T* new_values;
  T* new_positions;
};

/// Some of the runs of a table, and the part of the input that they read.
struct Band {
  int64_t first_run;
  int64_t runs;
  int64_t first_input;
  int64_t inputs;
};

/// Applies one table to rows of shape [input, inner].
///
/// With a long `inner`, a vector lies within one position and each tap is a plain load. Otherwise
/// it holds a block of neighbouring results, whose runs start within one vector of the input: then
/// each tap is a load and a shuffle, and no gather is needed.
template <Fold kFold, class T>
class Pass {
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  using Index = hwy::MakeSigned<T>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

 public:
  /// `rows` counts all that it will see, and `pitch` is what a step along the axis adds to a
  /// position.
  Pass(const Taps& taps, int64_t rows, int64_t inner, int64_t pitch)
      : taps_(taps), inner_(inner), pitch_(pitch) {
    if (2 * inner <= kLanes && rows >= 2 * taps.width) plan_blocks();
  }

  const Taps& taps() const { return taps_; }
  /// Otherwise it takes whole rows only.
  bool takes_bands() const { return blocks_.empty(); }

  void run(const Flow<T>& flow, int64_t rows, const Band& band) const {
    takes_bands() ? run_plain(flow, rows, band) : run_blocks(flow, rows);
  }

 private:
  /// The first of kTogether vectors, and the distance to the next.
  struct Walk {
    int64_t start;
    int64_t step;
  };

  struct PlainTaps {
    const double* weights;
    int64_t count;
    int64_t results;
    T first_position;
    T divisor;

    HWY_INLINE Vector weight(int64_t k) const { return hn::Set(Tag(), static_cast<T>(weights[k])); }
    HWY_INLINE Vector divisors() const { return hn::Set(Tag(), divisor); }
    HWY_INLINE Vector positions() const { return hn::Set(Tag(), first_position); }
    HWY_INLINE Vector read(const T* from, int64_t offset) const {
      return load_leading(Tag(), from + offset, results);
    }
  };

  struct Block {
    int64_t source = -1;
    int64_t target = 0;
    int64_t results = 0;
    int64_t count = 1;
    std::array<Index, kLanes> lanes{};
    std::array<T, kLanes> divisors{};
    std::array<T, kLanes> positions{};
  };

  struct BlockTaps {
    const Block& block;
    const T* weights;
    /// What is left of the row.
    int64_t readable;
    int64_t count = block.count;
    int64_t results = block.results;

    HWY_INLINE Vector weight(int64_t k) const { return hn::LoadU(Tag(), weights + k * kLanes); }
    HWY_INLINE Vector divisors() const { return hn::LoadU(Tag(), block.divisors.data()); }
    HWY_INLINE Vector positions() const { return hn::LoadU(Tag(), block.positions.data()); }
    HWY_INLINE Vector read(const T* from, int64_t offset) const {
      return hn::TableLookupLanes(load_leading(Tag(), from + offset, readable - offset),
                                  hn::SetTableIndices(Tag(), block.lanes.data()));
    }
  };

  T divisor(int64_t run) const {
    return taps_.divisors.empty() ? 1 : static_cast<T>(taps_.divisors[run]);
  }

  void plan_blocks() {
    const int64_t width = taps_.width;
    for (int64_t o = 0; o < taps_.output(); ++o) {
      const auto [first, count] = taps_.runs[o];
      for (int64_t i = 0; i < inner_; ++i) {
        const int64_t source = first * inner_ + i;
        if (blocks_.empty() || !has_room(blocks_.back(), count > 0 ? source : -1)) {
          blocks_.push_back({.target = o * inner_ + i});
          weights_.resize(blocks_.size() * width * kLanes);
        }
        Block& block = blocks_.back();
        const int64_t lane = block.results++;
        block.divisors[lane] = divisor(o);
        if (count == 0) continue;
        if (block.source < 0) block.source = first * inner_;
        block.count = std::max(block.count, count);
        block.lanes[lane] = static_cast<Index>(source - block.source);
        block.positions[lane] = static_cast<T>(first * pitch_);
        T* weights = &weights_[(blocks_.size() - 1) * width * kLanes + lane];
        for (int64_t k = 0; k < count; ++k) {
          weights[k * kLanes] = static_cast<T>(taps_.weights[o * width + k]);
        }
      }
    }
    for (Block& block : blocks_) block.source = std::max<int64_t>(block.source, 0);
  }

  /// A source of -1 stands for none.
  static bool has_room(const Block& block, int64_t source) {
    const bool free = source < 0 || block.source < 0;
    return block.results < kLanes &&
           (free || (source >= block.source && source < block.source + kLanes));
  }

  void run_plain(const Flow<T>& flow, int64_t rows, const Band& band) const {
    int64_t target = 0;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t o = band.first_run; o < band.first_run + band.runs; ++o, target += inner_) {
        const auto [first, count] = taps_.runs[o];
        const int64_t source =
            (row * band.inputs + (count > 0 ? first - band.first_input : 0)) * inner_;
        PlainTaps taps{&taps_.weights[o * taps_.width], count, kLanes,
                       static_cast<T>(first * pitch_), divisor(o)};
        int64_t i = 0;
        for (; i + kTogether * kLanes <= inner_; i += kTogether * kLanes) {
          fold<kTogether>(taps, flow, {source + i, kLanes}, {target + i, kLanes});
        }
        for (; i < inner_; i += kLanes) {
          taps.results = inner_ - i;
          fold<1>(taps, flow, {source + i, 0}, {target + i, 0});
        }
      }
    }
  }

  void run_blocks(const Flow<T>& flow, int64_t rows) const {
    int64_t row = 0;
    for (; row + kTogether <= rows; row += kTogether) run_rows<kTogether>(flow, row);
    for (; row < rows; ++row) run_rows<1>(flow, row);
  }

  template <int kCount>
  void run_rows(const Flow<T>& flow, int64_t row) const {
    const int64_t input = taps_.input * inner_;
    const int64_t output = taps_.output() * inner_;
    const T* weights = weights_.data();
    for (const Block& block : blocks_) {
      fold<kCount>(BlockTaps{block, weights, input - block.source}, flow,
                   {row * input + block.source, input}, {row * output + block.target, output});
      weights += taps_.width * kLanes;
    }
  }

  template <int kCount>
  struct Totals {
    std::array<Vector, kCount> values;
    std::array<Vector, kCount> positions;
  };

  template <bool kFirst, int kCount, class Reader>
  HWY_INLINE void take(Totals<kCount>& totals, const Reader& taps, int64_t k, const Flow<T>& flow,
                       Walk from) const {
    const Vector weight = taps.weight(k);
    const auto used = hn::Ne(weight, hn::Zero(Tag()));
#pragma GCC unroll 4
    for (int n = 0; n < kCount; ++n) {
      const int64_t start = from.start + n * from.step;
      const Vector x = taps.read(flow.values + start, k * inner_);
      Vector& value = totals.values[n];
      if constexpr (kFold == Fold::sum) {
        value = kFirst ? hn::IfThenElseZero(used, hn::Mul(weight, x))
                       : hn::IfThenElse(used, hn::MulAdd(weight, x, value), value);
        continue;
      }
      const auto better =
          kFirst ? used : hn::AndNot(hn::Le(x, value), hn::And(used, hn::Eq(value, value)));
      value = kFirst ? x : hn::IfThenElse(better, x, value);
      if constexpr (kFold == Fold::argmax) {
        Vector at = hn::Set(Tag(), static_cast<T>(k * pitch_));
        if (flow.positions) at = hn::Add(at, taps.read(flow.positions + start, k * inner_));
        totals.positions[n] = kFirst ? at : hn::IfThenElse(better, at, totals.positions[n]);
      }
    }
  }

  template <int kCount, class Reader>
  HWY_INLINE void fold(const Reader& taps, const Flow<T>& flow, Walk from, Walk to) const {
    Totals<kCount> totals;
    take<true>(totals, taps, 0, flow, from);
    for (int64_t k = 1; k < taps.count; ++k) take<false>(totals, taps, k, flow, from);
    const bool divides = kFold == Fold::sum && !taps_.divisors.empty();
#pragma GCC unroll 4
    for (int n = 0; n < kCount; ++n) {
      const int64_t start = to.start + n * to.step;
      const Vector value = divides ? hn::Div(totals.values[n], taps.divisors()) : totals.values[n];
      store_leading(value, Tag(), flow.new_values + start, taps.results);
      if constexpr (kFold == Fold::argmax) {
        store_leading(hn::Add(totals.positions[n], taps.positions()), Tag(),
                      flow.new_positions + start, taps.results);
      }
    }
  }

  const Taps& taps_;
  int64_t inner_;
  int64_t pitch_;
  std::vector<Block> blocks_;
  /// [block, tap, lane]
  std::vector<T> weights_;
};

}  // namespace naught::cpu::HWY_NAMESPACE::resampling
HWY_AFTER_NAMESPACE();

#endif
