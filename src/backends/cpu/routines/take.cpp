#include "device/routines/take.h"

#include "backends/cpu/routines/offer.h"
#include "backends/cpu/sheet.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

namespace naught::cpu {
namespace {

using routine::CheckIndex;
using routine::Take;

[[gnu::always_inline]] inline int64_t checked(int64_t at, CheckIndex bounds) {
  if (static_cast<uint64_t>(at) < static_cast<uint64_t>(bounds.size)) [[likely]] {
    return at;
  }
  if (!bounds.wraps || at >= 0 || at < -bounds.size) {
    expr::raise_fault(expr::Fault::index_out_of_range, at, bounds.size);
  }
  return at + bounds.size;
}

template <class Visitor>
bool visit_positions(const Array& index, const Visitor& visitor) {
  if (index.dtype == DType::int64) {
    visitor(index.address().as<const int64_t>());
  } else if (index.dtype == DType::int32) {
    visitor(index.address().as<const int32_t>());
  }
  return index.dtype == DType::int64 || index.dtype == DType::int32;
}

// The first loop has no branch: a position out of range leaves a sign bit.
bool check_index(const RoutinePlan& plan) {
  const auto bounds = plan.settings<CheckIndex>();
  const int64_t count = plan.results[0]->shape.product();
  auto* out = plan.results[0]->address().as<int64_t>();
  return visit_positions(*plan.inputs[0], [&](const auto* positions) {
    parallel_for(count, count * 2, [=](int64_t begin, int64_t end) {
      const int64_t last = bounds.size - 1;
      int64_t signs = 0;
#pragma GCC unroll 4
      for (int64_t i = begin; i < end; ++i) {
        const int64_t at = out[i] = positions[i];
        signs |= at | (last - at);
      }
      for (int64_t i = begin; signs < 0 && i < end; ++i) out[i] = checked(out[i], bounds);
    });
  });
}

template <class T, class Position>
void take_elements(T* __restrict out, const T* x, const Position* positions, int64_t count,
                   CheckIndex bounds) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) out[i] = x[checked(positions[i], bounds)];
}

template <class T, class Position>
void take_slices(T* out, const T* x, const Position* positions, int64_t count, CheckIndex bounds,
                 int64_t inner, int64_t blank, bool streams) {
  for (int64_t i = 0; i < count; ++i, out += inner) {
    if (i + kRowsAhead < count) {
      prefetch_start(x + std::clamp<int64_t>(positions[i + kRowsAhead], 0, bounds.size) * inner,
                     inner * sizeof(T));
    }
    const int64_t at = checked(positions[i], bounds);
    if (at == blank) {
      std::fill_n(out, inner, T());
    } else {
      copy_row(out, x + at * inner, 1, inner, streams);
    }
  }
}

template <class T, class Position>
void take_from(const RoutinePlan& plan, const Position* positions) {
  const auto [axis, by_row, wraps, blank] = plan.settings<Take>();
  const Shape& shape = plan.inputs[0]->shape;
  const Shape& index_shape = plan.inputs[1]->shape;
  const CheckIndex bounds{shape[axis], wraps};
  const int64_t inner = shape.slice(axis + 1, shape.rank()).product();
  const int64_t count = by_row ? index_shape.back() : index_shape.product();
  const int64_t total = plan.results[0]->shape.product();
  const bool streams = should_stream(total * sizeof(T), inner * sizeof(T), /*packed=*/true);
  const auto run = [&, by_row = by_row, blank = blank](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end;) {
      const int64_t length = std::min(count - at % count, end - at);
      T* out = plan.results[0]->address().as<T>() + at * inner;
      const T* x = plan.inputs[0]->address().as<T>() + at / count * bounds.size * inner;
      const Position* own = positions + (by_row ? at : at % count);
      if (inner == 1 && blank < 0) {
        prefetch_for_visits(x + bounds.size, bounds.size * sizeof(T), length, total / count);
        take_elements(out, x, own, length, bounds);
      } else {
        take_slices(out, x, own, length, bounds, inner, blank, streams);
      }
      at += length;
    }
    if (streams) finish_streaming();
  };
  parallel_for(total / inner, total * 2, run);
}

bool take(const RoutinePlan& plan) {
  return visit_positions(*plan.inputs[1], [&](const auto* positions) {
    visit_size(size_of(plan.results[0]->dtype), [&]<class T>() { take_from<T>(plan, positions); });
  });
}

const Offer kCheckIndex(typeid(CheckIndex), check_index);
const Offer kTake(typeid(Take), take);

}  // namespace
}  // namespace naught::cpu
