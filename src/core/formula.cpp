#include "core/formula.h"

#include "base/element.h"
#include "base/fail.h"
#include "expr/builder.h"

namespace naught {
namespace {

/// In promotion a weaker operand counts only if it is of a higher category.
enum Strength : uint8_t { kNumber, kZeroDimensional, kTensor };

std::pair<DType, Strength> form_of(const Operand& operand) {
  if (!operand.is_tensor()) return {operand.scalar().dtype(), kNumber};
  const Array& array = array_of(operand.tensor());
  return {array.dtype, array.shape.rank() > 0 ? kTensor : kZeroDimensional};
}

DType default_for(DType number) {
  if (!is_inexact(number)) return number;
  return is_complex(number) ? complex_of(get_default_dtype()) : get_default_dtype();
}

DType combine(DType strong, DType weak) {
  if (category_of(weak) <= category_of(strong)) return strong;
  return is_floating(strong) ? complex_of(strong) : weak;
}

}  // namespace

DType Formula::common_dtype(Operands operands, std::optional<DType> result) const {
  std::array<std::optional<DType>, 3> by_strength;
  for (size_t k = 0; k < operands.size(); ++k) {
    if (raw_[k]) continue;
    auto [dtype, strength] = form_of(operands[k]);
    if (strength == kNumber) dtype = default_for(dtype);
    // Narrowing an integer could change the answer.
    if (domain_ == Domain::kComparison && strength == kZeroDimensional && is_integer(dtype)) {
      strength = kTensor;
    }
    by_strength[strength] = promote_types(by_strength[strength].value_or(dtype), dtype);
  }
  if (result && !by_strength[kZeroDimensional] && !by_strength[kTensor]) return *result;

  std::optional<DType> common;
  for (const auto& dtype : by_strength) {
    if (dtype) common = common ? combine(*dtype, *common) : *dtype;
  }
  const DType dtype = common.value_or(DType::boolean);
  if ((domain_ == Domain::kNumeric && dtype == DType::boolean) ||
      (domain_ == Domain::kFloating && is_complex(dtype)) ||
      (domain_ == Domain::kIntegral && is_inexact(dtype))) {
    fail<TypeError>("{} is not supported", dtype);
  }
  const bool floats = domain_ == Domain::kInexact || domain_ == Domain::kFloating;
  return floats && !is_inexact(dtype) ? get_default_dtype() : dtype;
}

expr::Program Formula::record(Operands operands, std::optional<DType> result) const {
  const DType common = common_dtype(operands, result);
  const bool only_numbers = std::ranges::none_of(operands, &Operand::is_tensor);
  const bool rounds = only_numbers || (domain_ == Domain::kComparison && is_floating(common));
  expr::Builder builder;
  std::vector<Value> values;
  for (size_t k = 0; k < operands.size(); ++k) {
    auto [dtype, strength] = form_of(operands[k]);
    // A real operand stays real beside a complex one, so that inf * 2 has no NaN part.
    const DType target = is_complex(dtype) ? common : real_of(common);
    if (strength == kNumber && !raw_[k]) dtype = rounds ? target : computed_as(target);
    const Value value = builder.input(dtype, strength == kNumber);
    values.push_back(raw_[k] ? value : cast(value, target));
  }
  const Value value = body_(values.data());
  DType dtype = value.is_complex() ? complex_of(common) : real_of(common);
  if (value.type() == DType::boolean) dtype = DType::boolean;
  return builder.finish({{value, result.value_or(dtype)}});
}

const expr::Program& Formula::specialize(Operands operands, std::optional<DType> result) const {
  uint64_t key = static_cast<uint64_t>(get_default_dtype()) << 4 |
                 (result ? static_cast<uint64_t>(*result) : kDTypeCount);
  for (const Operand& operand : operands) {
    const auto [dtype, strength] = form_of(operand);
    key = key << 6 | static_cast<uint64_t>(dtype) << 2 | strength;
  }
  return programs_.get(key, [&] { return record(operands, result); });
}

}  // namespace naught
