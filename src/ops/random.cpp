#include "naught/ops/random.h"

#include <numbers>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/scan.h"
#include "naught/in_place.h"
#include "naught/ops/complex.h"
#include "naught/ops/math.h"
#include "ops/draw.h"

namespace naught {
namespace {

/// `dtype`, which must hold these integers.
DType holding(DType dtype, int64_t lowest, int64_t highest) {
  if (is_complex(dtype)) fail<TypeError>("{} is not supported", dtype);
  Element element{};
  store_element(&element, dtype, lowest);
  store_element(&element, dtype, highest);
  return dtype;
}

/// `draw(real dtype)`, once for each part of `dtype`.
template <class Function>
Tensor by_parts(std::optional<DType> dtype, const Function& draw) {
  if (!dtype || !is_complex(*dtype)) return draw(floating(dtype));
  const Tensor real = draw(real_of(*dtype));
  return complex(real, draw(real.dtype()));
}

Tensor uniform_at(Place place, const Shape& shape, std::optional<DType> dtype, double min,
                  double max, int64_t seed) {
  if (!(min <= max)) fail<ValueError>("min {} is above max {}", min, max);
  return by_parts(dtype, [&](DType part) {
    return uniform_on(place, shape, part, min, max, std::exchange(seed, seed == 0 ? 0 : ~seed));
  });
}

Tensor normal_at(Place place, const Shape& shape, std::optional<DType> dtype, const Scalar& mean,
                 double deviation) {
  if (deviation < 0) fail<ValueError>("std {} is negative", deviation);
  const bool two_parts = dtype && is_complex(*dtype);
  if (is_complex(mean.dtype()) && !two_parts) fail<TypeError>("mean is complex, but x is not");
  double centre = mean.to_double();
  return by_parts(dtype, [&](DType part) {
    return normal_on(place, shape, part, std::exchange(centre, mean.to_complex().imag()),
                     two_parts ? deviation / std::numbers::sqrt2 : deviation);
  });
}

Tensor integers_at(Place place, const Shape& shape, DType dtype, int64_t low,
                   std::optional<int64_t> high) {
  // Scales 32 bits, with the carry from the other 32, in place of a division.
  static constinit const Formula kNarrow(Domain::kAny, [](Raw counter, Raw key, Raw low, Raw span) {
    const Value bits = bits_at(counter, key);
    return low + (((bits >> 32) * span + ((bits & 0xffffffff) * span >> 32)) >> 32);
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
  const int64_t first = high ? low : 0;
  const int64_t end = high.value_or(low);
  int64_t span = 0;
  if (first >= end || __builtin_sub_overflow(end, first, &span)) {
    fail<ValueError>("[{}, {}) must hold from 1 to 2^63 - 1 integers", first, end);
  }
  holding(dtype, first, end - 1);
  const Draw draw(shape);
  return generate(span >> 32 == 0 ? kNarrow : kWide, {draw.counter, draw.key, first, span}, shape,
                  dtype, place);
}

void check_probability(const Operand& p, std::string_view name) {
  const double number = p.scalar().to_double();
  if (!(number >= 0 && number <= 1)) {
    fail<ValueError>("{} must be from 0 to 1, not {}", name, number);
  }
}

/// Shaped like x: 1 with probability p.
Tensor successes(const Tensor& x, const Operand& p) {
  static constinit const Formula kBelow(Domain::kAny, [](Value u, Value p) { return u < p; });
  check_probability(p, "p");
  const Tensor draws = uniform_on(x.place(), x.shape(), computed_as(floating(x.dtype())));
  return map(kBelow, {draws, p});
}

Tensor refilled(Tensor& x, const Tensor& numbers) {
  overwrite(x, numbers);
  return x;
}

}  // namespace

Tensor rand(const Shape& shape, std::optional<DType> dtype) {
  const Call call;
  return uniform(shape, dtype);
}

Tensor rand_like(const Tensor& input, std::optional<DType> dtype) {
  const Call call;
  return uniform_at(input.place(), input.shape(), dtype.value_or(input.dtype()), 0, 1, 0);
}

Tensor uniform(const Shape& shape, std::optional<DType> dtype, double min, double max,
               int64_t seed) {
  const Call call;
  return uniform_at(get_device(), shape, dtype, min, max, seed);
}

Tensor randn(const Shape& shape, std::optional<DType> dtype) {
  const Call call;
  return normal_at(get_device(), shape, dtype, 0, 1);
}

Tensor randn_like(const Tensor& x, std::optional<DType> dtype) {
  const Call call;
  return normal_at(x.place(), x.shape(), dtype.value_or(x.dtype()), 0, 1);
}

Tensor normal(const Operand& mean, const Operand& std, const std::optional<Shape>& shape) {
  static constinit const Formula kShifted(
      Domain::kInexact, [](Value mean, Value std, Value noise) { return mean + std * noise; });
  const Call call;
  if (is_complex(std.scalar().dtype())) fail<TypeError>("std must be real");
  if (std.scalar().to_double() < 0) fail<ValueError>("std {} is negative", std.scalar());
  const auto fitting = [&](DType dtype) {
    return is_complex(mean.scalar().dtype()) ? complex_of(dtype) : dtype;
  };
  if (!mean.is_tensor() && !std.is_tensor()) {
    return normal_at(get_device(), shape.value_or(Shape()), fitting(get_default_dtype()),
                     mean.scalar(), std.scalar().to_double());
  }
  const Tensor& like = (mean.is_tensor() ? mean : std).tensor();
  const Shape sizes = shape.value_or(space_of({mean, std}).shape);
  check_broadcasts_to(space_of({mean, std}).shape, sizes);
  return map(kShifted, {mean, std, normal_at(like.place(), sizes, fitting(like.dtype()), 0, 1)});
}

Tensor log_normal(const Operand& mean, const Operand& std, const std::optional<Shape>& shape) {
  const Call call;
  return exp(normal(mean, std, shape));
}

Tensor randint(int64_t low, std::optional<int64_t> high, const std::optional<Shape>& shape,
               std::optional<DType> dtype) {
  const Call call;
  const DType chosen = dtype.value_or(DType::int64);
  if (!is_integer(chosen)) fail<TypeError>("dtype must be an integer one, not {}", chosen);
  return integers_at(get_device(), shape.value_or(Shape{1}), chosen, low, high);
}

Tensor randint_like(const Tensor& x, int64_t low, std::optional<int64_t> high,
                    std::optional<DType> dtype) {
  const Call call;
  return integers_at(x.place(), x.shape(), dtype.value_or(x.dtype()), low, high);
}

Tensor randperm(int64_t n, std::optional<DType> dtype) {
  const Call call;
  if (dtype == DType::boolean) fail<TypeError>("{} is not supported", *dtype);
  const DType chosen = holding(dtype.value_or(DType::int64), 0, std::max<int64_t>(n, 1) - 1);
  return convert(sorted_positions(bits_on(get_device(), {n}), /*descending=*/false), chosen);
}

Tensor bernoulli(const Tensor& x, std::optional<double> p) {
  const Call call;
  return convert(successes(x, p ? Operand(*p) : Operand(x)), x.dtype());
}

Tensor uniform_(Tensor x, double min, double max, int64_t seed) {
  const Call call;
  return refilled(x, uniform_at(x.place(), x.shape(), x.dtype(), min, max, seed));
}

Tensor normal_(Tensor x, Scalar mean, double std) {
  const Call call;
  return refilled(x, normal_at(x.place(), x.shape(), x.dtype(), mean, std));
}

Tensor log_normal_(Tensor x, double mean, double std) {
  const Call call;
  const DType dtype = computed_as(floating(x.dtype()));
  return refilled(x, exp(normal_at(x.place(), x.shape(), dtype, mean, std)));
}

Tensor bernoulli_(Tensor x, const Operand& p) {
  const Call call;
  return refilled(x, successes(x, p));
}

Tensor exponential_(Tensor x, double lam) {
  const Call call;
  if (!(lam > 0)) fail<ValueError>("lam must be positive, not {}", lam);
  return refilled(x, exponential_on(x.place(), x.shape(), floating(x.dtype()), lam));
}

Tensor cauchy_(Tensor x, double loc, double scale) {
  static constinit const Formula kCauchy(
      Domain::kAny, [](Raw counter, Raw key, Value centre, Value spread) {
        const Value turn = open_unit(bits_at(counter, key), centre.type()) - 0.5;
        return centre + spread * tan(turn * std::numbers::pi);
      });
  const Call call;
  const DType dtype = floating(x.dtype());
  const Draw draw(x.shape());
  return refilled(
      x, generate(kCauchy, {draw.counter, draw.key, loc, scale}, x.shape(), dtype, x.place()));
}

Tensor geometric_(Tensor x, const Operand& probs) {
  static constinit const Formula kTrials(Domain::kFloating,
                                         [](Value wait, Value p) { return wait / -log1p(-p); });
  const Call call;
  check_probability(probs, "probs");
  const Tensor waits = exponential_on(x.place(), x.shape(), computed_as(floating(x.dtype())), 1);
  return refilled(x, map(kTrials, {waits, probs}));
}

}  // namespace naught
