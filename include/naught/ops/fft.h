#pragma once

#include "naught/op.h"

// `norm` says which direction divides by the signal's length: "backward", "forward", or "ortho" for
// its root in both. Integers are transformed in the default dtype, and the half types in float32.

namespace naught {

NAUGHT_OP(
    Tensor, fft,
    (const Tensor& x, std::optional<int64_t> n = {}, int64_t axis = -1,
     std::string_view norm = "backward"),
    kFft,
    "The discrete Fourier transform along `axis`, of x cut or padded with zeros to length n.");
NAUGHT_OP(Tensor, fft2,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = Axes{-2, -1}, std::string_view norm = "backward"),
          kFft, "fftn over two axes.");
NAUGHT_OP(Tensor, fftn,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = {}, std::string_view norm = "backward"),
          kFft,
          "fft along each of `axes`, with the lengths s. The default axes are all, or as many of "
          "the last as s has sizes.");

NAUGHT_OP(Tensor, ifft,
          (const Tensor& x, std::optional<int64_t> n = {}, int64_t axis = -1,
           std::string_view norm = "backward"),
          kFft, "The inverse of fft.");
NAUGHT_OP(Tensor, ifft2,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = Axes{-2, -1}, std::string_view norm = "backward"),
          kFft, "ifftn over two axes.");
NAUGHT_OP(Tensor, ifftn,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = {}, std::string_view norm = "backward"),
          kFft, "The inverse of fftn.");

NAUGHT_OP(Tensor, rfft,
          (const Tensor& x, std::optional<int64_t> n = {}, int64_t axis = -1,
           std::string_view norm = "backward"),
          kFft,
          "The first n / 2 + 1 bins of the fft of a real x. The others are their conjugates.");
NAUGHT_OP(Tensor, rfft2,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = Axes{-2, -1}, std::string_view norm = "backward"),
          kFft, "rfftn over two axes.");
NAUGHT_OP(Tensor, rfftn,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = {}, std::string_view norm = "backward"),
          kFft, "rfft along the last of `axes`, and fft along the others.");

NAUGHT_OP(Tensor, irfft,
          (const Tensor& x, std::optional<int64_t> n = {}, int64_t axis = -1,
           std::string_view norm = "backward"),
          kFft, "The inverse of rfft: a real signal of length n, by default 2 (bins - 1).");
NAUGHT_OP(Tensor, irfft2,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = Axes{-2, -1}, std::string_view norm = "backward"),
          kFft, "irfftn over two axes.");
NAUGHT_OP(Tensor, irfftn,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = {}, std::string_view norm = "backward"),
          kFft, "The inverse of rfftn.");

NAUGHT_OP(Tensor, hfft,
          (const Tensor& x, std::optional<int64_t> n = {}, int64_t axis = -1,
           std::string_view norm = "backward"),
          kFft, "The real spectrum, of length n, of a Hermitian signal whose first half is x.");
NAUGHT_OP(Tensor, hfft2,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = Axes{-2, -1}, std::string_view norm = "backward"),
          kFft, "hfftn over two axes.");
NAUGHT_OP(Tensor, hfftn,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = {}, std::string_view norm = "backward"),
          kFft, "hfft along the last of `axes`, and fft along the others.");

NAUGHT_OP(Tensor, ihfft,
          (const Tensor& x, std::optional<int64_t> n = {}, int64_t axis = -1,
           std::string_view norm = "backward"),
          kFft, "The inverse of hfft.");
NAUGHT_OP(Tensor, ihfft2,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = Axes{-2, -1}, std::string_view norm = "backward"),
          kFft, "ihfftn over two axes.");
NAUGHT_OP(Tensor, ihfftn,
          (const Tensor& x, const std::optional<Shape>& s = {},
           const std::optional<Axes>& axes = {}, std::string_view norm = "backward"),
          kFft, "The inverse of hfftn.");

NAUGHT_OP(Tensor, fftfreq, (int64_t n, double d = 1.0, std::optional<DType> dtype = {}),
          kFft | kFactory, "The frequency of each bin of the fft of n samples that are d apart.");
NAUGHT_OP(Tensor, rfftfreq, (int64_t n, double d = 1.0, std::optional<DType> dtype = {}),
          kFft | kFactory, "The frequency of each bin of the rfft of n samples that are d apart.");
NAUGHT_OP(Tensor, fftshift, (const Tensor& x, const std::optional<Axes>& axes = {}), kFft,
          "x rolled so that frequency 0 is in the middle of each of `axes`, by default all.");
NAUGHT_OP(Tensor, ifftshift, (const Tensor& x, const std::optional<Axes>& axes = {}), kFft,
          "The inverse of fftshift.");

}  // namespace naught
