#include "device/routines/fourier.h"

#include <bit>
#include <numbers>

#include "backends/cpu/routines/offer.h"
#include "backends/cpu/routines/plan_cache.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/fourier.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/routines/bundles-inl.h"

// KISS FFT does the butterflies, on bundles of short signals whose length has only small factors.
// Everything else is brought to that form: a real signal as a complex one of half the length, an
// awkward length as a convolution, and a long or lone signal as a matrix.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using routine::Fourier;

template <class T>
using Single = Bundle<T, 1>;

/// exp(-2 pi i k / n), or its conjugate for the inverse.
template <class T>
std::complex<T> root_of_unity(int64_t k, int64_t n, bool inverse) {
  const auto turn = static_cast<double>(2 * k > n ? k - n : k) / static_cast<double>(n);
  return std::complex<T>(std::polar(1.0, (inverse ? 2 : -2) * std::numbers::pi * turn));
}

/// The library takes time in proportion to each prime factor.
bool is_smooth(int64_t length) {
  for (const int64_t prime : {2, 3, 5, 7, 11, 13, 17, 19, 23}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

/// A quick length that holds the convolution of two signals of `length`.
int64_t convolution_length(int64_t length) {
  const auto at_least = [&](int64_t odd) {
    return odd * static_cast<int64_t>(std::bit_ceil<uint64_t>(ceil_div(2 * length - 1, odd)));
  };
  return std::min({at_least(1), at_least(3), at_least(5)});
}

int64_t work_of(int64_t lines, int64_t length) {
  return lines * length * std::bit_width<uint64_t>(length);
}

template <class T>
struct Butterflies : kiss::kissfft<T> {
  Butterflies(int64_t length, bool inverse) : kiss::kissfft<T>(length, inverse), length(length) {}
  int64_t bytes() const { return length * sizeof(Bundle<T>); }

  int64_t length;
};

template <class T>
void transform_smooth(const Bundle<T>* in, Bundle<T>* out, int64_t length, bool inverse) {
  PlanCache::get<Butterflies<T>>(length, inverse)->transform(in, out);
}

/// Transforms the columns of a matrix, and lets `finish(bundles, first, count)` store each group.
template <class T, class Finish>
void transform_columns(const Lines<const T>& columns, bool inverse, const Finish& finish) {
  constexpr int64_t kLanes = kWidest<T>;
  const auto groups = [&](int64_t begin, int64_t end) {
    const Buffer<Bundle<T>> in(2 * columns.length);
    Bundle<T>* out = &in[columns.length];
    for (int64_t first = begin * kLanes; first < end * kLanes; first += kLanes) {
      const int64_t count = std::min(kLanes, columns.inner - first);
      columns.read(&in[0].re, first, count);
      transform_smooth(in.data(), out, columns.length, inverse);
      finish(out, first, count);
    }
  };
  parallel_for(ceil_div(columns.inner, kLanes), work_of(columns.inner, columns.length), groups);
}

/// One signal as a nearly square matrix, and the roots that go between the transforms of its
/// columns and of its rows. Each is kept as a factor for the group and a factor for the lane.
template <class T>
struct Folding {
  Folding(int64_t length, bool inverse) : height(static_cast<int64_t>(std::sqrt(length))) {
    while (length % height != 0) --height;
    width = length / height;
    of_lane.resize(height);
    for (int64_t row = 0; row < height; ++row) {
      for (int lane = 0; lane < kWidest<T>; ++lane) {
        const std::complex<T> root = root_of_unity<T>(row * lane % length, length, inverse);
        of_lane[row].re[lane] = root.real();
        of_lane[row].im[lane] = root.imag();
      }
    }
    for (int64_t first = 0; first < width; first += kWidest<T>) {
      for (int64_t row = 0; row < height; ++row) {
        of_group.push_back(root_of_unity<T>(row * first, length, inverse));
      }
    }
  }
  int64_t bytes() const {
    return std::span(of_lane).size_bytes() + std::span(of_group).size_bytes();
  }

  int64_t height;
  int64_t width;
  std::vector<Bundle<T>> of_lane;
  std::vector<std::complex<T>> of_group;
};

/// The four-step method.
template <class T>
void transform_smooth(const Single<T>* in, Single<T>* out, int64_t length, bool inverse) {
  const auto plan = PlanCache::get<Folding<T>>(length, inverse);
  const int64_t height = plan->height;
  const int64_t width = plan->width;
  T* result = reinterpret_cast<T*>(out);
  transform_columns<T>({reinterpret_cast<const T*>(in), height, width}, inverse,
                       [&](Bundle<T>* columns, int64_t first, int64_t count) {
                         const auto* roots = &plan->of_group[first / kWidest<T> * height];
                         for (int64_t row = 0; row < height; ++row) {
                           columns[row] = columns[row] * (plan->of_lane[row] * roots[row]);
                         }
                         Lines<T>{result, height, 1}.write(&columns->re, first, count);
                       });
  transform_columns<T>({result, width, height}, inverse,
                       [&](Bundle<T>* columns, int64_t first, int64_t count) {
                         Lines<T>{result, width, height}.write(&columns->re, first, count);
                       });
}

/// Bluestein's method: as 2 j k = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp.
template <class T>
struct Chirp {
  Chirp(int64_t length, bool inverse) : spectrum(convolution_length(length)) {
    const int64_t padded = std::ssize(spectrum);
    std::vector<std::complex<T>> kernel(padded);
    for (int64_t j = 0, square = 0; j < length; square = (square + 2 * j++ + 1) % (2 * length)) {
      roots.push_back(root_of_unity<T>(square, 2 * length, inverse));
      kernel[j] = kernel[(padded - j) % padded] = std::conj(roots[j]) / static_cast<T>(padded);
    }
    transform_smooth(reinterpret_cast<Single<T>*>(kernel.data()),
                     reinterpret_cast<Single<T>*>(spectrum.data()), padded, false);
  }
  int64_t bytes() const { return std::span(roots).size_bytes() + std::span(spectrum).size_bytes(); }

  std::vector<std::complex<T>> roots;
  std::vector<std::complex<T>> spectrum;
};

template <class Z>
void transform(const Z* in, Z* out, int64_t length, bool inverse) {
  if (is_smooth(length)) return transform_smooth(in, out, length, inverse);
  const auto chirp = PlanCache::get<Chirp<typename Z::Real>>(length, inverse);
  const int64_t padded = std::ssize(chirp->spectrum);
  const Buffer<Z> signal(2 * padded);
  Z* spectrum = &signal[padded];
  for (int64_t j = 0; j < length; ++j) signal[j] = in[j] * chirp->roots[j];
  std::fill(&signal[length], spectrum, Z(0, 0));
  transform_smooth(signal.data(), spectrum, padded, false);
  // Between two conjugations the same plan transforms back.
  for (int64_t k = 0; k < padded; ++k) spectrum[k] = (spectrum[k] * chirp->spectrum[k]).conj();
  transform_smooth(spectrum, signal.data(), padded, false);
  for (int64_t k = 0; k < length; ++k) out[k] = signal[k].conj() * chirp->roots[k];
}

/// The first quarter of the roots of unity.
template <class T>
struct Quadrant {
  Quadrant(int64_t length, bool inverse) {
    for (int64_t k = 0; 4 * k <= length; ++k) roots.push_back(root_of_unity<T>(k, length, inverse));
  }
  int64_t bytes() const { return std::span(roots).size_bytes(); }

  std::vector<std::complex<T>> roots;
};

/// The three kinds of transform, between buffers of `length + 1` bundles. `in` is overwritten.
template <class Z>
struct Transform {
  using T = typename Z::Real;
  using Part = typename Z::Part;

  const Fourier& settings;
  Z* in;
  Z* out;
  int64_t length = settings.length;
  int64_t half = length / 2;
  T scale = static_cast<T>(settings.scale);
  T mirrored_scale = static_cast<T>(settings.scale * settings.mirrored_weight);

  void complex_to_complex() const {
    transform(in, out, length, settings.inverse);
    for (int64_t k = 0; k < length && scale != 1; ++k) out[k] = out[k] * scale;
  }

  void real_to_half() const {
    if (length % 2 == 1) {
      const Part* samples = &in->re;
      for (int64_t j = length; j-- > 0;) in[j] = {samples[j], Part{}};
      transform(in, out, length, settings.inverse);
      out[0] = {out[0].re * scale, Part{}};
      for (int64_t k = 1; k <= half; ++k) out[k] = out[k] * mirrored_scale;
      return;
    }
    transform(in, out, half, settings.inverse);
    out[half] = {(out[0].re - out[0].im) * scale, Part{}};
    out[0] = {(out[0].re + out[0].im) * scale, Part{}};
    mix_with_mirror(out, -1);
  }

  void half_to_real() const {
    if (length % 2 == 1) {
      in[0] = {in[0].re * scale, Part{}};
      for (int64_t k = 1; k <= half; ++k) {
        in[k] = in[k] * (mirrored_scale / 2);
        in[length - k] = in[k].conj();
      }
      transform(in, out, length, settings.inverse);
      Part* samples = &out->re;
      for (int64_t j = 0; j < length; ++j) samples[j] = out[j].re;
      return;
    }
    in[0] = Z(in[0].re + in[half].re, in[0].re - in[half].re) * scale;
    mix_with_mirror(in, 1);
    transform(in, out, half, settings.inverse);
  }

  /// Goes between a real signal's spectrum and that of its samples taken in pairs.
  void mix_with_mirror(Z* bins, T sign) const {
    const auto quadrant = PlanCache::get<Quadrant<T>>(length, settings.inverse);
    const std::complex<T>* roots = quadrant->roots.data();
    const T factor = mirrored_scale / 2;
    for (int64_t k = 1, mirror = half - 1; k <= mirror; ++k, --mirror) {
      const Z even = (bins[k] + bins[mirror].conj()) * factor;
      const Z odd = ((bins[k] - bins[mirror].conj()) * (roots[k] * (sign * factor))).times_i();
      bins[k] = even + odd;
      bins[mirror] = (even - odd).conj();
    }
  }
};

template <class Z, class T>
void transform_lines(const Fourier& settings, const Lines<const T>& from, const Lines<T>& to,
                     int64_t lines) {
  constexpr int64_t kLanes = kLanesOf<typename Z::Part>;
  const auto groups = [&](int64_t begin, int64_t end) {
    const Buffer<Z> buffer(2 * (settings.length + 1));
    const Transform<Z> step{settings, buffer.data(), &buffer[settings.length + 1]};
    for (int64_t first = begin * kLanes; first < end * kLanes; first += kLanes) {
      const int64_t count = std::min(kLanes, lines - first);
      from.read(&step.in->re, first, count);
      switch (settings.kind) {
        case Fourier::kComplex: step.complex_to_complex(); break;
        case Fourier::kRealToHalf: step.real_to_half(); break;
        case Fourier::kHalfToReal: step.half_to_real(); break;
      }
      to.write(&step.out->re, first, count);
    }
  };
  parallel_for(ceil_div(lines, kLanes), work_of(lines, settings.length), groups);
}

/// Bundles of whole signals are quicker, as long as their lanes are used and they fit the cache.
/// Columns need them for longer, as a column alone uses little of each cache line that it reads.
bool suits_bundles(const Fourier& settings, int64_t lines, int64_t inner, int64_t lanes) {
  const bool halved = settings.kind != Fourier::kComplex && settings.length % 2 == 0;
  int64_t length = halved ? settings.length / 2 : settings.length;
  if (!is_smooth(length)) length = convolution_length(length);
  if (length < 256) return true;
  return 4 * lines > lanes && length <= (2 * inner >= lanes ? 1 << 15 : 1 << 14);
}

template <class T>
void run_typed(const Fourier& settings, const Array& result, const Array& x) {
  const int64_t inner = x.shape.slice(settings.axis + 1, x.shape.rank()).product();
  const int64_t lines = x.shape.slice(0, settings.axis).product() * inner;
  const Lines<const T> from{x.address().as<T>(), x.shape[settings.axis], inner,
                            is_complex(x.dtype) ? 2 : 1};
  const Lines<T> to{result.address().as<T>(), result.shape[settings.axis], inner,
                    is_complex(result.dtype) ? 2 : 1};
  if (suits_bundles(settings, lines, inner, kWidest<T>)) {
    transform_lines<Bundle<T>>(settings, from, to, lines);
  } else {
    transform_lines<Single<T>>(settings, from, to, lines);
  }
}

bool run_fourier(const RoutinePlan& plan) {
  const Array& x = *plan.inputs[0];
  const auto run = real_of(x.dtype) == DType::float32 ? run_typed<float> : run_typed<double>;
  run(plan.settings<Fourier>(), *plan.results[0], x);
  return true;
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(run_fourier);

const Offer kFourier(typeid(routine::Fourier), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(run_fourier)(plan);
});

}  // namespace naught::cpu
#endif
