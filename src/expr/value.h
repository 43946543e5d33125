#pragma once

#include <span>

#include "expr/program.h"

namespace naught::expr {

class Builder;

/// One number in a formula. Computing with it records instructions. Operands of different types
/// are promoted, and a literal takes the type of the value that it meets. A function that has no
/// meaning for complex numbers throws a TypeError for them.
class Value {
 public:
  Value(double literal = 0) : literal_(literal) {}
  Value(Builder* builder, int real, int imag = kNone)
      : builder_(builder), real_(real), imag_(imag) {}

  bool is_literal() const { return builder_ == nullptr; }
  bool is_complex() const { return imag_ != kNone; }
  double literal() const { return literal_; }
  Builder& builder() const { return *builder_; }
  int id() const { return real_; }
  /// The dtype that it is computed in.
  DType type() const;

  friend Value real(const Value& x);
  friend Value imag(const Value& x);

 private:
  Builder* builder_ = nullptr;
  int real_ = kNone;
  int imag_ = kNone;
  double literal_ = 0;
};

Value make_complex(const Value& real, const Value& imag);
Value real(const Value& x);
Value imag(const Value& x);
Value conj(const Value& x);

/// To the type that `dtype` is computed in. Floats truncate and saturate, and NaN becomes 0.
Value cast(const Value& x, DType dtype);
Value truth(const Value& x);
/// The bits of a floating number as the integer of its width, or the reverse.
Value reinterpreted(const Value& x);
/// The row-major position of the element that is being computed.
Value position_of(const Value& any);

Value operator-(const Value& x);
Value operator+(const Value& x, const Value& y);
Value operator-(const Value& x, const Value& y);
Value operator*(const Value& x, const Value& y);
Value operator/(const Value& x, const Value& y);
Value floor_divide(const Value& x, const Value& y);
Value remainder(const Value& x, const Value& y);
/// Never negative, but for the lowest integer, whose magnitude wraps.
Value gcd(const Value& x, const Value& y);
Value pow(const Value& x, const Value& y);
Value min(const Value& x, const Value& y);
Value max(const Value& x, const Value& y);
Value atan2(const Value& y, const Value& x);
Value hypot(const Value& x, const Value& y);
Value copysign(const Value& magnitude, const Value& sign);

Value abs(const Value& x);
Value sign(const Value& x);
Value floor(const Value& x);
Value ceil(const Value& x);
Value round(const Value& x);
Value trunc(const Value& x);
Value sqrt(const Value& x);
#define NAUGHT_DECLARE(name) Value name(const Value& x);
NAUGHT_TRANSCENDENTALS(NAUGHT_DECLARE)
#undef NAUGHT_DECLARE
/// The coefficients start with the constant one.
Value polynomial(const Value& x, std::span<const double> coefficients);
/// sin(pi x) / (pi x), for |x| <= 1/2.
Value sinc_series(const Value& x);

Value operator==(const Value& x, const Value& y);
Value operator!=(const Value& x, const Value& y);
Value operator<(const Value& x, const Value& y);
Value operator<=(const Value& x, const Value& y);
inline Value operator>(const Value& x, const Value& y) { return y < x; }
inline Value operator>=(const Value& x, const Value& y) { return y <= x; }
Value is_nan(const Value& x);
Value is_inf(const Value& x);
/// Whether x is the infinity given.
Value is_inf(const Value& x, double infinity);
Value is_finite(const Value& x);

Value operator~(const Value& x);
Value operator&(const Value& x, const Value& y);
Value operator|(const Value& x, const Value& y);
Value operator^(const Value& x, const Value& y);
/// The count must be within the width.
Value operator<<(const Value& x, const Value& count);
/// Likewise; fills with zeros.
Value operator>>(const Value& x, const Value& count);

/// Both sides are computed, but the side not taken adds nothing to a derivative, not even NaN.
Value select(const Value& condition, const Value& x, const Value& y);
/// `value` as int64 if `ok`; else the launch raises `fault`.
Value require(const Value& ok, Fault fault, const Value& value, const Value& bound);
/// x if `ok`; else the launch raises a ValueError with `message`, a string literal.
Value checked(const Value& x, const Value& ok, const char* message);
Value random_bits(const Value& counter, const Value& key);

}  // namespace naught::expr
