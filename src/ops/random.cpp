#include "naught/ops/random.h"

#include <atomic>
#include <cmath>
#include <numbers>
#include <random>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/scan.h"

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

/// The key and the first counter for one tensor's numbers.
struct Draw {
  explicit Draw(const Shape& shape, int64_t own_seed = 0)
      : key(own_seed != 0 ? own_seed : generator().seed.load()),
        counter(own_seed != 0 ? 0 : generator().offset.fetch_add(checked_count(shape))) {}

  uint64_t key;
  uint64_t counter;
};

Value bits_at(const Value& counter, const Value& key) {
  return random_bits(counter + position_of(counter), key);
}

DType floating(std::optional<DType> dtype) {
  const DType chosen = dtype.value_or(get_default_dtype());
  if (!is_floating(chosen)) fail<TypeError>("dtype must be floating, not {}", chosen);
  return chosen;
}

DType integral(std::optional<DType> dtype, int64_t lowest, int64_t highest) {
  const DType chosen = dtype.value_or(DType::int64);
  if (chosen == DType::boolean || is_complex(chosen)) {
    fail<TypeError>("{} is not supported", chosen);
  }
  Element element{};
  store_element(&element, chosen, lowest);
  store_element(&element, chosen, highest);
  return chosen;
}

int significant_bits(DType dtype) {
  if (dtype == DType::float16 || dtype == DType::bfloat16) return dtype == DType::float16 ? 11 : 8;
  return dtype == DType::float32 ? 24 : 53;
}

/// Draws no more bits than `dtype` holds, so that rounding cannot reach 1.
Tensor uniform_on(Place place, const Shape& shape, DType dtype, double min, double max,
                  int64_t seed) {
  static constinit const Formula kUniform(
      Domain::kAny, [](Raw counter, Raw key, Raw spare, Value unit, Value low, Value high) {
        return low + cast(bits_at(counter, key) >> spare, unit.type()) * unit * (high - low);
      });
  const Draw draw(shape, seed);
  const int bits = significant_bits(dtype);
  return generate(kUniform, {draw.counter, draw.key, 64 - bits, std::ldexp(1.0, -bits), min, max},
                  shape, dtype, place);
}

Tensor normal_on(Place place, const Shape& shape, DType dtype, double mean, double deviation) {
  // Box and Muller. float64 takes its angle from a second draw, to fill its digits.
  static constinit const Formula kNormal(
      Domain::kAny, [](Raw counter, Raw key, Value mean, Value std) {
        const DType type = mean.type();
        const Value bits = bits_at(counter, key);
        const bool wide = type == DType::float64;
        const Value size = wide ? (cast(bits >> 11, type) + 1) * 0x1p-53
                                : (cast(cast(bits >> 33, DType::int32), type) + 1) * 0x1p-31;
        const Value turn = wide ? cast(bits_at(counter, ~key), type) * 0x1p-63
                                : cast(cast(bits, DType::int32), type) * 0x1p-31;
        return mean + std * sqrt(-2 * log(size)) * cos(turn * std::numbers::pi);
      });
  const Draw draw(shape);
  return generate(kNormal, {draw.counter, draw.key, mean, deviation}, shape, dtype, place);
}

}  // namespace

RandomState get_rng_state() { return {generator().seed, generator().offset}; }

void set_rng_state(RandomState state) {
  generator().seed = state.seed;
  generator().offset = state.offset;
}

Tensor rand(const Shape& shape, std::optional<DType> dtype) {
  const Call call;
  return uniform(shape, dtype);
}

Tensor uniform(const Shape& shape, std::optional<DType> dtype, double min, double max,
               int64_t seed) {
  const Call call;
  if (!(min <= max)) fail<ValueError>("min {} is above max {}", min, max);
  return uniform_on(get_device(), shape, floating(dtype), min, max, seed);
}

Tensor randn(const Shape& shape, std::optional<DType> dtype) {
  const Call call;
  return normal_on(get_device(), shape, floating(dtype), 0, 1);
}

Tensor normal(const Operand& mean, const Operand& std, const std::optional<Shape>& shape) {
  static constinit const Formula kShifted(
      Domain::kInexact, [](Value mean, Value std, Value noise) { return mean + std * noise; });
  const Call call;
  if (is_complex(mean.scalar().dtype()) || is_complex(std.scalar().dtype())) {
    fail<TypeError>("mean and std must be real");
  }
  if (std.scalar().to_double() < 0) fail<ValueError>("std {} is negative", std.scalar());
  if (!mean.is_tensor() && !std.is_tensor()) {
    return normal_on(get_device(), shape.value_or(Shape()), get_default_dtype(),
                     mean.scalar().to_double(), std.scalar().to_double());
  }
  const Tensor& like = (mean.is_tensor() ? mean : std).tensor();
  const Shape sizes = shape.value_or(space_of({mean, std}).shape);
  check_broadcasts_to(space_of({mean, std}).shape, sizes);
  return map(kShifted, {mean, std, normal_on(like.place(), sizes, floating(like.dtype()), 0, 1)});
}

Tensor randint(int64_t low, std::optional<int64_t> high, const std::optional<Shape>& shape,
               std::optional<DType> dtype) {
  static constinit const Formula kInteger(Domain::kAny,
                                          [](Raw counter, Raw key, Raw low, Raw span) {
                                            return low + remainder(bits_at(counter, key), span);
                                          });
  // A wide span would favour low remainders, so draws above its last whole multiple are passed
  // over. At least half of them are kept.
  static constinit const Formula kWide(Domain::kAny, [](Raw counter, Raw key, Raw low, Raw span) {
    const Value stream = bits_at(counter, key);
    Value kept = stream >> 1;
    const Value highest = ~(key & 0) >> 1;
    const Value limit = highest - remainder(highest, span);
    for (int attempt = 0; attempt < 32; ++attempt) {
      kept = select(kept < limit, kept, random_bits(stream + attempt, ~key) >> 1);
    }
    return low + remainder(kept, span);
  });
  const Call call;
  const int64_t first = high ? low : 0;
  const int64_t end = high.value_or(low);
  int64_t span = 0;
  if (first >= end || __builtin_sub_overflow(end, first, &span)) {
    fail<ValueError>("[{}, {}) must hold from 1 to 2^63 - 1 integers", first, end);
  }
  const DType chosen = integral(dtype, first, end - 1);
  if (!is_integer(chosen)) fail<TypeError>("dtype must be an integer one, not {}", chosen);
  const Shape sizes = shape.value_or(Shape{1});
  const Draw draw(sizes);
  return generate(span >> 32 == 0 ? kInteger : kWide, {draw.counter, draw.key, first, span}, sizes,
                  chosen, get_device());
}

Tensor randperm(int64_t n, std::optional<DType> dtype) {
  static constinit const Formula kBits(Domain::kAny,
                                       [](Raw counter, Raw key) { return bits_at(counter, key); });
  const Call call;
  const DType chosen = integral(dtype, 0, std::max<int64_t>(n, 1) - 1);
  const Draw draw({n});
  const Tensor keys = generate(kBits, {draw.counter, draw.key}, {n}, DType::int64, get_device());
  return convert(sorted_positions(keys, /*descending=*/false), chosen);
}

Tensor bernoulli(const Tensor& x, std::optional<double> p) {
  static constinit const Formula kBelow(Domain::kAny, [](Value u, Value p) { return u < p; });
  const Call call;
  if (p && !(*p >= 0 && *p <= 1)) fail<ValueError>("p must be from 0 to 1, not {}", *p);
  const Tensor chances = x.detach();
  const Tensor draws = uniform_on(x.place(), x.shape(), computed_as(floating(x.dtype())), 0, 1, 0);
  return map(kBelow, {draws, p ? Operand(*p) : Operand(chances)}, x.dtype());
}

}  // namespace naught
