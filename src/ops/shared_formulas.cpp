#include "ops/shared_formulas.h"

namespace naught {

constinit const Formula kGap(Domain::kInexact, [](Value a, Value b) { return abs(a - b); });
constinit const Formula kSquaredGap(Domain::kFloating,
                                    [](Value a, Value b) { return (a - b) * (a - b); });
constinit const Formula kSquareRoot(Domain::kAny,
                                    [](Value s) { return select(s == 0, 0, sqrt(s)); });
constinit const Formula kSamePosition(Domain::kAny, [](Raw a, Raw b) { return a == b; });

}  // namespace naught
