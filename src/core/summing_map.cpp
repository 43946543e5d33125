#include "core/summing_map.h"

#include "core/map.h"
#include "core/sources.h"
#include "device/routines/summing_map.h"

namespace naught {

bool can_sum_in_map(const Backend& backend, DType dtype) {
  return (dtype == DType::float32 || dtype == DType::float64) &&
         backend.offers(routine::SummingMap());
}

bool are_few_sums(const Space& space, int64_t elements) {
  return elements <= std::max<int64_t>(space.shape.product() / 32, 1024);
}

void launch_summing_map(const expr::Program& program, const Space& space, Operands operands,
                        std::span<const Tensor> outputs, uint32_t summed) {
  const Sources sources(program, operands, outputs);
  SmallVector<const Array*, kMaxOperands> results;
  int64_t count = 0;
  for (const Tensor& output : outputs) {
    count += results.emplace_back(&array_of(output))->shape.product();
  }
  apply(
      count, space.shape.product(),
      [&] {
        for (const Tensor& output : outputs) fill(output, 0);
      },
      [&](NonEmpty proof) {
        const Plan plan(proof, space.shape, sources);
        space.backend->try_routine(
            {proof, routine::SummingMap{&program, &plan, summed}, results, {}});
      });
}

}  // namespace naught
