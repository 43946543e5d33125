#if defined(__x86_64__)

#include "backends/cpu/assembler/emitter.h"

namespace naught::cpu {
namespace {

constexpr size_t kMostHeldLiterals = 14;

}  // namespace

int Emitter::acquire_from(uint32_t& free) {
  if (free == 0) throw OutOfRegisters();
  const int index = std::countr_zero(free);
  free &= free - 1;
  return index;
}

int Emitter::acquire_vector() {
  const int index = acquire_from(free_vectors_);
  highest_used_ = std::max(highest_used_, index);
  return index;
}

std::optional<int> Emitter::hold_literal(uint64_t bits) {
  if (const auto found = held_literals_.find(bits); found != held_literals_.end()) {
    return found->second;
  }
  const int index = 31 - static_cast<int>(held_literals_.size());
  if (held_literals_.size() == kMostHeldLiterals || index <= highest_used_) return std::nullopt;
  free_vectors_ &= ~(1U << index);
  return held_literals_[bits] = index;
}

Xbyak::Zmm Emitter::literal(uint64_t bits) {
  if (const auto index = hold_literal(bits)) return Zmm(*index);
  load_literal(spare, bits);
  return spare;
}

Xbyak::Zmm Emitter::holding(double value) {
  const uint64_t narrow = std::bit_cast<uint32_t>(static_cast<float>(value));
  return literal(wide_ ? std::bit_cast<uint64_t>(value) : narrow << 32 | narrow);
}

void Emitter::copy_sign(const Zmm& number, const Zmm& sign) {
  vpternlogd(number, sign, holding(-0.0), 0xd8);  // Where the third has a bit, the second.
}

void Emitter::load_held_literals() {
  for (const auto& [bits, index] : held_literals_) load_literal(Zmm(index), bits);
}

void Emitter::emit_constants() {
  align(64);
  for (auto& [table, label] : tables_) {
    L(label);
    for (const float entry : *table) dd(std::bit_cast<uint32_t>(entry));
  }
  for (auto& [bits, label] : literals_) {
    L(label);
    dq(bits);
  }
}

}  // namespace naught::cpu

#endif
