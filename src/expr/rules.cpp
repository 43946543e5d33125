#include "expr/rules.h"

#include "expr/builder.h"

namespace naught::expr {
namespace {

template <class Rule>
Value ruled(const Value& value, int x, int y, Rule rule) {
  return value.builder().emit(
      {Op::ruled, value.type(), {value.id(), x, y}, std::bit_cast<int64_t>(rule)});
}

}  // namespace

Value with_slope(const Value& value, const Value& x, Slope slope) {
  return ruled(value, x.id(), kNone, slope);
}

Value with_slopes(const Value& value, const Value& x, const Value& y, Slopes slopes) {
  return ruled(value, x.id(), y.id(), slopes);
}

Value frozen(const Value& x) {
  if (x.is_complex()) return make_complex(frozen(real(x)), frozen(imag(x)));
  return ruled(x, kNone, kNone, Slope());
}

std::array<Value, 2> slopes_of(const Instruction& ruled, const Value& x, const Value& y,
                               const Value& result) {
  if (ruled.args[2] == kNone) return {std::bit_cast<Slope>(ruled.literal)(x, result), 0};
  return std::bit_cast<Slopes>(ruled.literal)(x, y, result);
}

}  // namespace naught::expr
