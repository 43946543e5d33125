#include "ops/draw.h"

#include <atomic>
#include <numbers>
#include <random>

#include "base/fail.h"
#include "base/precision.h"
#include "base/rehearsal.h"
#include "core/journal.h"
#include "core/map.h"
#include "naught/ops/random.h"

namespace naught {
namespace {

struct Generator {
  std::atomic<uint64_t> seed = uint64_t{std::random_device()()} << 32 | std::random_device()();
  std::atomic<uint64_t> offset = 0;
};

Generator& generator() {
  static Generator instance;
  return instance;
}

}  // namespace

RandomState get_rng_state() { return {generator().seed, generator().offset}; }

void set_rng_state(RandomState state) {
  generator().seed = state.seed;
  generator().offset = state.offset;
}

Draw::Draw(const Shape& shape, int64_t own_seed) : key(own_seed), counter(0) {
  if (own_seed != 0) return;
  const auto count = static_cast<uint64_t>(Rehearsal::active() ? 0 : checked_count(shape));
  key = generator().seed;
  counter = generator().offset.fetch_add(count);
  if (Journal* journal = Journal::current()) {
    // Unless another thread has drawn since, whose numbers must not come again.
    journal->on_undo([first = counter, end = counter + count]() mutable {
      generator().offset.compare_exchange_strong(end, first);
    });
  }
}

Value bits_at(const Value& counter, const Value& key) {
  return random_bits(counter + position_of(counter), key);
}

Value open_unit(const Value& bits, DType type) {
  const int digits = precision_of(type).digits;
  return cast(bits >> (64 - digits) | 1, type) * std::ldexp(1.0, -digits);
}

// Box and Muller. Half a turn gives the sine every value, and there its series serves.
Value gaussian(const Value& bits, const Value& more_bits, DType type) {
  const bool wide = type == DType::float64;
  const Value size = wide ? open_unit(bits, type) : (cast(bits >> 33, type) + 1) * 0x1p-31;
  const Value turn =
      wide ? cast(more_bits, type) * 0x1p-64 : cast(cast(bits, DType::int32), type) * 0x1p-32;
  return turn * std::numbers::pi * sinc_series(turn) * sqrt(-2 * log(size));
}

DType floating(std::optional<DType> dtype) {
  const DType chosen = dtype.value_or(get_default_dtype());
  if (!is_floating(chosen)) fail<TypeError>("dtype must be floating, not {}", chosen);
  return chosen;
}

Tensor bits_on(Place place, const Shape& shape) {
  static constinit const Formula kBits(Domain::kAny,
                                       [](Raw counter, Raw key) { return bits_at(counter, key); });
  const Draw draw(shape);
  return generate(kBits, {draw.counter, draw.key}, shape, DType::int64, place);
}

Tensor mask_on(Place place, const Shape& shape, double chance) {
  static constinit const Formula kMask(Domain::kAny, [](Raw counter, Raw key, Raw bar) {
    return (bits_at(counter, key) >> 2) < bar;
  });
  const Draw draw(shape);
  return generate(kMask, {draw.counter, draw.key, static_cast<int64_t>(chance * 0x1p62)}, shape,
                  DType::boolean, place);
}

// It draws no more bits than `dtype` holds, so that rounding cannot reach 1.
Tensor uniform_on(Place place, const Shape& shape, DType dtype, double min, double max,
                  int64_t seed) {
  static constinit const Formula kUniform(
      Domain::kAny, [](Raw counter, Raw key, Raw spare, Value unit, Value low, Value high) {
        return low + cast(bits_at(counter, key) >> spare, unit.type()) * unit * (high - low);
      });
  const Draw draw(shape, seed);
  const int bits = precision_of(dtype).digits;
  return generate(kUniform, {draw.counter, draw.key, 64 - bits, std::ldexp(1.0, -bits), min, max},
                  shape, dtype, place);
}

Tensor normal_on(Place place, const Shape& shape, DType dtype, double mean, double deviation) {
  static constinit const Formula kNormal(
      Domain::kAny, [](Raw counter, Raw key, Value mean, Value std) {
        return mean + std * gaussian(bits_at(counter, key), bits_at(counter, ~key), mean.type());
      });
  const Draw draw(shape);
  return generate(kNormal, {draw.counter, draw.key, mean, deviation}, shape, dtype, place);
}

Tensor exponential_on(Place place, const Shape& shape, DType dtype, double rate) {
  static constinit const Formula kWait(Domain::kAny, [](Raw counter, Raw key, Value mean) {
    return -log(open_unit(bits_at(counter, key), mean.type())) * mean;
  });
  const Draw draw(shape);
  return generate(kWait, {draw.counter, draw.key, 1 / rate}, shape, dtype, place);
}

}  // namespace naught
