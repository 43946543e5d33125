// The float32 functions that cost less than a call to a library does. Each measures within 2.5 ulp
// at every 509th float, and right for zeros, infinities and NaN.

#if defined(__x86_64__)

#include <cmath>
#include <numbers>
#include <span>

#include "backends/cpu/assembler/emitter.h"
#include "base/fit.h"

namespace naught::cpu {
namespace {

using expr::Op;
using std::numbers::ln2;
using std::numbers::log2e;
using Temporary = Emitter::Temporary;
using Xbyak::Zmm;

/// The coefficients start with the constant one.
void emit_polynomial(Emitter& code, const Zmm& out, const Zmm& x, std::span<const double> terms) {
  code.vmovaps(out, code.holding(terms.back()));
  for (size_t k = terms.size() - 1; k-- > 0;) code.vfmadd213ps(out, x, code.holding(terms[k]));
}

/// Splits x into n log 2 + r for a whole n, and gives (exp(r) - 1 - r) / r^2. x is first limited to
/// where the answer has stopped changing; the minimum and maximum pass a NaN in their last operand.
void split_exp(Emitter& code, const Zmm& out, const Zmm& n, const Zmm& r, const Zmm& x,
               double lowest) {
  static const auto kRatio =
      fit_polynomial([](double at) { return std::expm1(at) / at; }, -ln2 / 2, ln2 / 2, 0, 5);
  code.vmaxps(r, code.holding(lowest), x);
  code.vminps(r, code.holding(100), r);
  code.vmulps(n, r, code.holding(log2e));
  code.vrndscaleps(n, n, 8);
  code.vfnmadd231ps(r, n, code.holding(ln2));
  code.vfnmadd231ps(r, n, code.holding(ln2 - static_cast<float>(ln2)));
  emit_polynomial(code, out, r, std::span(kRatio).subspan(1));
}

void emit_exp(Emitter& code, const Zmm& out, const Zmm& x) {
  const Temporary n(code);
  const Temporary r(code);
  split_exp(code, out, n, r, x, -200);
  code.vfmadd213ps(out, r, code.holding(1));
  code.vfmadd213ps(out, r, code.holding(1));
  code.vscalefps(out, out, n);
}

/// As 2^n (expm1(r) + (1 - 2^-n)), of which no part overflows early.
void emit_expm1(Emitter& code, const Zmm& out, const Zmm& x) {
  const Temporary n(code);
  const Temporary r(code);
  split_exp(code, out, n, r, x, -20);
  code.vmulps(out, out, r);
  code.vfmadd213ps(out, r, r);
  code.vxorps(r, n, code.holding(-0.0));
  code.vscalefps(r, code.holding(1), r);
  code.vsubps(r, code.holding(1), r);
  code.vaddps(out, out, r);
  code.vscalefps(out, out, n);
  code.copy_sign(out, x);
}

/// Splits x into m 2^e with m in [3/4, 3/2), and gives log m. The instructions that do so also lead
/// to the right answers for 0, infinities and negative numbers.
void split_log(Emitter& code, const Zmm& out, const Zmm& e, const Zmm& x) {
  // A minimax fit of (log(1 + f) - f) / f^2.
  constexpr std::array kSeries{-0.500000596, 0.3333354890, -0.249934419, 0.1997707784,
                               -0.168228179, 0.1498391628, -0.120673172, 0.0541318543};
  const Temporary f(code);
  code.vgetmantps(f, x, 0xf);
  code.vgetexpps(e, x);
  code.vgetexpps(out, f);
  code.vsubps(e, e, out);
  code.vsubps(f, f, code.holding(1));
  emit_polynomial(code, out, f, kSeries);
  code.vmulps(out, out, f);
  code.vfmadd213ps(out, f, f);
}

void emit_log(Emitter& code, const Zmm& out, const Zmm& x) {
  const Temporary e(code);
  split_log(code, out, e, x);
  code.vfmadd231ps(out, e, code.holding(ln2));
}

/// log(1 + x), and the first-order share of what that sum lost.
void emit_log1p(Emitter& code, const Zmm& out, const Zmm& x) {
  const Temporary sum(code);
  code.vaddps(sum, x, code.holding(1));
  emit_log(code, out, sum);
  const Temporary lost(code);
  code.vsubps(lost, sum, code.holding(1));
  code.vsubps(lost, x, lost);
  code.vdivps(lost, lost, sum);
  code.vcmpordps(code.spare_mask, lost, lost);  // It is NaN where the logarithm is infinite.
  code.vaddps(out | code.spare_mask, out, lost);
  code.copy_sign(out, x);
}

/// An odd function that levels off, as a polynomial around each of 16 multiples of `width`.
class OddPieces {
 public:
  OddPieces(double (*function)(double), double width, int degree)
      : width_(width), terms_(degree + 1) {
    // A factor of x keeps the digits of small results.
    auto first =
        fit_polynomial([&](double x) { return function(x) / x; }, 0, width / 2, 0, degree - 1);
    first.insert(first.begin(), 0);
    for (int piece = 0; piece < kCount; ++piece) {
      const double centre = piece * width;
      const auto fit = piece == 0 ? first
                                  : fit_polynomial(function, centre - width / 2, centre + width / 2,
                                                   centre, degree);
      for (int k = 0; k <= degree; ++k) terms_[k][piece] = static_cast<float>(fit[k]);
    }
  }

  void emit(Emitter& code, const Zmm& out, const Zmm& x) const {
    constexpr double kRounder = 0x1p23;  // Added, it leaves the nearest integer in the lowest bits.
    const Temporary offset(code);
    const Temporary piece(code);
    const Temporary term(code);
    code.vandnps(offset, code.holding(-0.0), x);
    code.vminps(offset, code.holding((kCount - 1) * width_), offset);
    code.vmovaps(piece, code.holding(kRounder));
    code.vfmadd231ps(piece, offset, code.holding(1 / width_));
    code.vsubps(term, piece, code.holding(kRounder));
    code.vfnmadd231ps(offset, term, code.holding(width_));
    code.vpermps(out, piece, code.address_of(terms_.back()));
    for (size_t k = terms_.size() - 1; k-- > 0;) {
      code.vpermps(term, piece, code.address_of(terms_[k]));
      code.vfmadd213ps(out, offset, term);
    }
    code.copy_sign(out, x);
  }

 private:
  static constexpr int kCount = std::tuple_size_v<Emitter::Table>;

  double width_;
  std::vector<Emitter::Table> terms_;
};

void emit_tanh(Emitter& code, const Zmm& out, const Zmm& x) {
  static const OddPieces kPieces([](double at) { return std::tanh(at); }, 5. / 8, 7);
  kPieces.emit(code, out, x);
}

void emit_erf(Emitter& code, const Zmm& out, const Zmm& x) {
  static const OddPieces kPieces([](double at) { return std::erf(at); }, 17. / 64, 6);
  kPieces.emit(code, out, x);
}

}  // namespace

InlineFunction find_inline_function(Op op) {
  switch (op) {
    case Op::exp: return emit_exp;
    case Op::expm1: return emit_expm1;
    case Op::log: return emit_log;
    case Op::log1p: return emit_log1p;
    case Op::tanh: return emit_tanh;
    case Op::erf: return emit_erf;
    default: return nullptr;
  }
}

}  // namespace naught::cpu

#endif
