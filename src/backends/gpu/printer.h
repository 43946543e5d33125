#pragma once

#include <string>

#include "device/plan.h"
#include "expr/program.h"

// Kernel source: a few definitions, then skeletons from kernels/. It is the same for every dialect,
// and holds no size or stride.

namespace naught::gpu {

inline constexpr int64_t kGroupSize = 256;
/// The rounds, and so the length, of a mask's tile.
inline constexpr int kMaskRounds = 4;
inline constexpr int64_t kMaskTile = kGroupSize * 4 * kMaskRounds;

/// The consecutive elements that a thread takes: 16 bytes, or more, of the widest operand.
int width_of(const expr::Program& program);
/// How many such sets of inputs it fetches at once from contiguous memory: about 64 bytes.
int turns_of(const expr::Program& program);
int scan_width_of(DType dtype);

/// `rank` is the most axes that the walk can have.
std::string map_source(const expr::Program& program, int rank);
std::string reduce_source(const expr::Program& program, Reducer reducer, int rank);
std::string scan_source(DType dtype, bool factors, bool terms);
std::string sort_source(DType dtype);
std::string count_source();
std::string compact_source(int64_t element_size, bool spreads);

enum class IndexMode : uint8_t { gather, add, write, fold };
/// `reducer` is that of a fold.
std::string index_source(IndexMode mode, Reducer reducer, DType dtype, int indices, int rank);

}  // namespace naught::gpu
