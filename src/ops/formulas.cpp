// Defines every element-wise operator from the formula in its record.

#include "core/map.h"

#define NAUGHT_UNARY(name, forms, domain, doc, ...)                                               \
  Tensor name(const Tensor& input) {                                                              \
    static constinit const Formula kFormula(Domain::domain, [](Value x) { return __VA_ARGS__; }); \
    const Call call;                                                                              \
    return map(kFormula, {input});                                                                \
  }                                                                                               \
  static_assert(true)

#define NAUGHT_BINARY(name, forms, domain, doc, ...)                                       \
  Tensor name(const Operand& first, const Operand& second) {                               \
    static constinit const Formula kFormula(Domain::domain,                                \
                                            [](Value x, Value y) { return __VA_ARGS__; }); \
    const Call call;                                                                       \
    return map(kFormula, {first, second});                                                 \
  }                                                                                        \
  static_assert(true)

#include "naught/naught.h"
