#pragma once

#include "device/backend.h"

namespace naught::cpu {

Backend& backend();

// The primitives, a file each.
void map(const expr::Program& program, const Plan& plan);
void reduce(const expr::Program& program, const ReducePlan& plan);
void scan(const ScanPlan& plan);
void sort(const SortPlan& plan);
Selection count(Address mask, int64_t length);
void compact(const CompactPlan& plan);
void gather(const IndexPlan& plan);
void scatter(const IndexPlan& plan, std::optional<Reducer> reducer);
void matmul(const MatmulPlan& plan);
bool multiplies(DType dtype);

}  // namespace naught::cpu
