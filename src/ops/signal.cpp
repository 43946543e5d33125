#include "naught/ops/signal.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/matmul.h"
#include "core/part.h"
#include "core/views.h"
#include "naught/operators.h"
#include "naught/ops/fft.h"
#include "naught/ops/reduction.h"
#include "ops/axes.h"
#include "ops/padded.h"

namespace naught {
namespace {

/// Along the last axis.
Tensor with_margins(const Tensor& x, int64_t before, int64_t after,
                    PadMode mode = PadMode::constant) {
  if (before == 0 && after == 0) return x;
  const Shape others = Shape::filled(x.ndim() - 1, 0);
  return padded(x, others + Shape{before}, others + Shape{after}, mode);
}

struct Framing {
  Framing(int64_t n_fft, std::optional<int64_t> hop_length, std::optional<int64_t> win_length)
      : size(n_fft), hop(hop_length.value_or(n_fft / 4)), window_size(win_length.value_or(n_fft)) {
    if (size <= 0) fail<ValueError>("n_fft must be positive, not {}", size);
    if (hop <= 0) fail<ValueError>("hop_length must be positive, not {}", hop);
    if (window_size <= 0 || window_size > size) {
      fail<ValueError>("win_length must be from 1 to n_fft = {}, not {}", size, window_size);
    }
  }

  /// As long as a frame, and of at least the precision `dtype`.
  Tensor taper(const std::optional<Tensor>& window, DType dtype, Place place) const {
    if (window && window->shape() != Shape{window_size}) {
      fail<ValueError>("window must have shape [{}], not {}", window_size, window->shape());
    }
    const Tensor given = window ? convert(*window, promote_types(window->dtype(), dtype))
                                : filled({window_size}, 1, dtype, place);
    const int64_t margin = size - window_size;
    return with_margins(given, margin / 2, margin - margin / 2);
  }

  /// From the layout of [..., samples] to that of [..., frames, size].
  Layout operator()(Layout layout) const {
    const int last = layout.shape.rank() - 1;
    const int64_t samples = layout.shape[last];
    layout.shape[last] = samples < size ? 0 : (samples - size) / hop + 1;
    layout.shape.push_back(size);
    layout.strides.push_back(layout.strides[last]);
    layout.strides[last] *= std::min(hop, samples);
    return layout;
  }

  /// The adjoint of cutting a signal into frames.
  Tensor overlap_add(const Tensor& frames) const {
    Shape shape = frames.shape().slice(0, frames.ndim() - 1);
    const int64_t count = shape.back();
    shape[shape.rank() - 1] = std::min(count * size, (count - 1) * hop + size);
    return embed(frames, window_on(shape, *this));
  }

  int64_t size;
  int64_t hop;
  int64_t window_size;
};

}  // namespace

Tensor stft(const Tensor& x, int64_t n_fft, std::optional<int64_t> hop_length,
            std::optional<int64_t> win_length, const std::optional<Tensor>& window, bool center,
            std::string_view pad_mode, bool normalized, std::optional<bool> onesided) {
  const Call call;
  require_rank(x, "x", 1);
  if (!is_inexact(x.dtype())) fail<TypeError>("x must be floating or complex, not {}", x.dtype());
  const Framing framing(n_fft, hop_length, win_length);
  const Tensor taper = framing.taper(window, real_of(computed_as(x.dtype())), x.place());
  const int64_t margin = center ? n_fft / 2 : 0;
  const Tensor signal = with_margins(x, margin, margin, parse_pad_mode(pad_mode));
  // As for a convolution, a frame that is too long is a mistake unless there are no samples.
  if (const int64_t samples = x.shape().back(); samples > 0 && signal.shape().back() < n_fft) {
    fail<ValueError>("a frame of n_fft = {} samples does not fit a signal of {}", n_fft, samples);
  }
  const Tensor frames = part_of(signal, framing) * taper;
  const bool halved = onesided.value_or(!is_complex(frames.dtype()));
  if (halved && is_complex(frames.dtype())) {
    fail<ValueError>("onesided must be false when x or window is complex");
  }
  return matrix_transpose((halved ? rfft : fft)(frames, {}, -1, normalized ? "ortho" : "backward"));
}

Tensor istft(const Tensor& x, int64_t n_fft, std::optional<int64_t> hop_length,
             std::optional<int64_t> win_length, const std::optional<Tensor>& window, bool center,
             bool normalized, bool onesided, std::optional<int64_t> length, bool return_complex) {
  constexpr double kLeastCover = 1e-11;
  const Call call;
  require_rank(x, "x", 2);
  if (!is_complex(x.dtype())) fail<TypeError>("x must be complex, not {}", x.dtype());
  const Framing framing(n_fft, hop_length, win_length);
  if (framing.hop > framing.window_size) {
    fail<ValueError>("hop_length must not exceed win_length = {}, but is {}", framing.window_size,
                     framing.hop);
  }
  if (const int64_t bins = onesided ? n_fft / 2 + 1 : n_fft; x.shape()[x.ndim() - 2] != bins) {
    fail<ValueError>("x must have shape [..., {}, frames], not {}", bins, x.shape());
  }
  if (length.value_or(0) < 0) fail<ValueError>("length must not be negative, but is {}", *length);
  const Tensor taper = framing.taper(window, real_of(x.dtype()), x.place());
  if (return_complex && onesided) fail<ValueError>("onesided must be false with return_complex");
  if (!return_complex && is_complex(taper.dtype())) {
    fail<TypeError>("window must be real without return_complex, not {}", taper.dtype());
  }

  const Tensor frames = (return_complex ? ifft : irfft)(matrix_transpose(x), n_fft, -1,
                                                        normalized ? "ortho" : "backward");
  const Tensor sums = framing.overlap_add(frames * taper);
  const Tensor cover = framing.overlap_add(broadcast(taper * taper, {x.shape().back(), n_fft}));

  const int64_t start = std::min(center ? n_fft / 2 : 0, cover.numel());
  const int64_t rest = cover.numel() - start;
  const int64_t count = std::min(length.value_or(rest - start), rest);
  const Tensor divisor = narrowed(cover, 0, start, count);
  if (any(abs(divisor) < kLeastCover).item().to_bool()) {
    fail<ValueError>("windows that are {} apart leave a sample out: their squares sum to 0 there",
                     framing.hop);
  }
  return with_margins(narrowed(sums, sums.ndim() - 1, start, count) / divisor, 0,
                      length.value_or(count) - count);
}

}  // namespace naught
