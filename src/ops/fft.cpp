#include "naught/ops/fft.h"

#include <cmath>
#include <numeric>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "device/routines/fourier.h"
#include "naught/ops/manipulation.h"
#include "ops/axes.h"
#include "ops/padded.h"

namespace naught {
namespace {

using routine::Fourier;

constexpr bool kForward = false;
constexpr bool kInverse = true;

Fourier adjoint_of(Fourier settings) {
  if (settings.kind != Fourier::kComplex) {
    settings.kind =
        settings.kind == Fourier::kRealToHalf ? Fourier::kHalfToReal : Fourier::kRealToHalf;
  }
  settings.inverse = !settings.inverse;
  return settings;
}

/// The primitive. It is linear, so its gradient is its adjoint.
Tensor fourier(const Tensor& x, const Fourier& settings) {
  Shape shape = x.shape();
  shape[settings.axis] =
      settings.kind == Fourier::kRealToHalf ? settings.length / 2 + 1 : settings.length;
  const DType dtype =
      settings.kind == Fourier::kHalfToReal ? real_of(x.dtype()) : complex_of(x.dtype());
  Tensor result = run_on_host(settings, {{shape, dtype}}, {x},
                              [](const std::vector<Tensor>& sums) { fill(sums[0], 0); })[0];
  record(result, {x}, [adjoint = adjoint_of(settings)](Backward& step) {
    step.give(0, fourier(step.grad(), adjoint));
  });
  return result;
}

/// The power of the length that a transform divides by.
double norm_exponent(std::string_view norm, bool inverse) {
  if (norm == "ortho") return 0.5;
  if (norm != "backward" && norm != "forward") {
    fail<ValueError>("norm must be 'backward', 'forward' or 'ortho', not '{}'", norm);
  }
  return inverse == (norm == "backward") ? 1 : 0;
}

void check_length(int64_t length) {
  if (length < 0) fail<ValueError>("a signal's length must not be negative, but is {}", length);
}

/// Cut, or padded with zeros, at the end of `axis`.
Tensor resized(const Tensor& x, int axis, int64_t size) {
  if (size == x.shape()[axis]) return x;
  if (size < x.shape()[axis]) return narrowed(x, axis, 0, size);
  const Shape none = Shape::filled(x.ndim(), 0);
  Shape after = none;
  after[axis] = size - x.shape()[axis];
  return padded(x, none, after);
}

Axes last_axes(const Tensor& x, int count) {
  require_rank(x, "x", count);
  Axes axes = Shape::filled(count, 0);
  std::iota(axes.begin(), axes.end(), x.ndim() - count);
  return axes;
}

/// Without what lies past the lengths, which the steps along other axes would transform in vain.
/// An axis that is named twice is left to its own steps.
Tensor cut_early(Tensor x, const Shape& lengths, Axes axes) {
  for (int64_t& axis : axes) axis = existing_axis(x, axis);
  for (int i = 0; i < axes.rank(); ++i) {
    check_length(lengths[i]);
    const auto axis = static_cast<int>(axes[i]);
    // Half of a spectrum has one bin even for a length of 0.
    const int64_t kept = std::max<int64_t>(lengths[i], 1);
    if (kept < x.shape()[axis] && std::ranges::count(axes, axis) == 1) {
      x = narrowed(x, axis, 0, kept);
    }
  }
  return x;
}

struct Transform {
  /// Along the last of the axes. The others are complex.
  Fourier::Kind kind;
  bool inverse;
  double exponent;

  Transform(Fourier::Kind kind, bool inverse, std::string_view norm)
      : kind(kind), inverse(inverse), exponent(norm_exponent(norm, inverse)) {}

  Tensor along(const Tensor& x, std::optional<int64_t> n, int64_t axis) const {
    return step(prepared(x), kind, n, axis);
  }

  Tensor over_two(const Tensor& x, const std::optional<Shape>& s,
                  const std::optional<Axes>& axes) const {
    if (axes && axes->rank() != 2) fail<ValueError>("axes must name two axes, not {}", *axes);
    if (s && s->rank() != 2) fail<ValueError>("s must have two sizes, not {}", *s);
    return over(x, s, axes);
  }

  Tensor over(const Tensor& x, const std::optional<Shape>& s,
              const std::optional<Axes>& given) const {
    const Axes axes = given ? *given : last_axes(x, s ? s->rank() : x.ndim());
    if (s && s->rank() != axes.rank()) {
      fail<ValueError>("s must have a size for each of the axes {}, but is {}", axes, *s);
    }
    const int last = axes.rank() - 1;
    if (last < 0 && kind == Fourier::kComplex) return copy(x, prepared(x).dtype());
    if (last < 0) fail<ValueError>("a real transform needs an axis, but none was named");

    // The real signal is at one end of the chain.
    Tensor result = prepared(s ? cut_early(x, *s, axes) : x);
    for (int turn = 0; turn <= last; ++turn) {
      const int i = kind == Fourier::kHalfToReal ? turn : last - turn;
      result = step(result, i == last ? kind : Fourier::kComplex,
                    s ? std::optional((*s)[i]) : std::nullopt, axes[i]);
    }
    return result;
  }

 private:
  Tensor prepared(const Tensor& x) const {
    const DType dtype = computed_as(is_inexact(x.dtype()) ? x.dtype() : get_default_dtype());
    if (kind != Fourier::kRealToHalf) return convert(x, complex_of(dtype));
    if (is_complex(dtype)) fail<TypeError>("x must be real, not {}", dtype);
    return convert(x, dtype);
  }

  Tensor step(const Tensor& x, Fourier::Kind step_kind, std::optional<int64_t> n,
              int64_t axis) const {
    const int along = existing_axis(x, axis);
    const int64_t size = x.shape()[along];
    const bool from_half = step_kind == Fourier::kHalfToReal;
    const int64_t length = n.value_or(from_half ? std::max<int64_t>(2 * (size - 1), 0) : size);
    check_length(length);
    return fourier(
        resized(x, along, from_half ? length / 2 + 1 : length),
        {step_kind, along, length, inverse, std::pow(length, -exponent), from_half ? 2.0 : 1.0});
  }
};

/// The first `count` of n frequencies, which turn negative from `wrap` on.
Tensor frequencies(int64_t n, double d, std::optional<DType> dtype, int64_t count, int64_t wrap) {
  static constinit const Formula kFrequency(
      Domain::kFloating, [](Raw length, Raw first_negative, Value span) {
        const Value bin = position_of(span);
        return cast(select(bin < first_negative, bin, bin - length), span.type()) / span;
      });
  const DType result = dtype.value_or(get_default_dtype());
  check_length(n);
  if (d == 0) fail<ValueError>("d must not be 0");
  if (!is_floating(result)) fail<TypeError>("dtype must be floating, not {}", result);
  const auto samples = static_cast<double>(std::max<int64_t>(n, 1));  // Bin 0 is always at 0.
  return convert(
      generate(kFrequency, {n, wrap, samples * d}, {count}, computed_as(result), get_device()),
      result);
}

Tensor rolled_by_half(const Tensor& x, const std::optional<Axes>& given, int64_t direction) {
  const Axes axes = given ? *given : last_axes(x, x.ndim());
  if (axes.rank() == 0) return copy(x, x.dtype());
  Integers shifts;
  for (const int64_t axis : axes) {
    shifts.push_back(x.shape()[existing_axis(x, axis)] / 2 * direction);
  }
  return roll(x, shifts, axes);
}

}  // namespace

#define NAUGHT_TRANSFORMS(name, kind, inverse)                                                    \
  Tensor name(const Tensor& x, std::optional<int64_t> n, int64_t axis, std::string_view norm) {   \
    const Call call;                                                                              \
    return Transform(kind, inverse, norm).along(x, n, axis);                                      \
  }                                                                                               \
  Tensor name##2(const Tensor& x, const std::optional<Shape>& s, const std::optional<Axes>& axes, \
                 std::string_view norm) {                                                         \
    const Call call;                                                                              \
    return Transform(kind, inverse, norm).over_two(x, s, axes);                                   \
  }                                                                                               \
  Tensor name##n(const Tensor& x, const std::optional<Shape>& s, const std::optional<Axes>& axes, \
                 std::string_view norm) {                                                         \
    const Call call;                                                                              \
    return Transform(kind, inverse, norm).over(x, s, axes);                                       \
  }
NAUGHT_TRANSFORMS(fft, Fourier::kComplex, kForward)
NAUGHT_TRANSFORMS(ifft, Fourier::kComplex, kInverse)
NAUGHT_TRANSFORMS(rfft, Fourier::kRealToHalf, kForward)
NAUGHT_TRANSFORMS(irfft, Fourier::kHalfToReal, kInverse)
NAUGHT_TRANSFORMS(hfft, Fourier::kHalfToReal, kForward)
NAUGHT_TRANSFORMS(ihfft, Fourier::kRealToHalf, kInverse)
#undef NAUGHT_TRANSFORMS

Tensor fftfreq(int64_t n, double d, std::optional<DType> dtype) {
  const Call call;
  return frequencies(n, d, dtype, n, n - n / 2);
}

Tensor rfftfreq(int64_t n, double d, std::optional<DType> dtype) {
  const Call call;
  return frequencies(n, d, dtype, n / 2 + 1, n / 2 + 1);
}

Tensor fftshift(const Tensor& x, const std::optional<Axes>& axes) {
  const Call call;
  return rolled_by_half(x, axes, 1);
}

Tensor ifftshift(const Tensor& x, const std::optional<Axes>& axes) {
  const Call call;
  return rolled_by_half(x, axes, -1);
}

}  // namespace naught
