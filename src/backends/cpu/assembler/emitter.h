#pragma once

#include <xbyak/xbyak.h>

#include <array>
#include <map>
#include <optional>

#include "expr/program.h"

namespace naught::cpu {

struct OutOfRegisters : std::exception {};

/// Writes AVX-512 code, and keeps its vector registers and constants.
class Emitter : public Xbyak::CodeGenerator {
 public:
  using Zmm = Xbyak::Zmm;
  /// What one permutation looks up in.
  using Table = std::array<float, 16>;

  /// A register for as long as this lives.
  class Temporary : public Zmm {
   public:
    explicit Temporary(Emitter& code) : Zmm(code.acquire_vector()), code_(code) {}
    Temporary(const Temporary&) = delete;
    Temporary& operator=(const Temporary&) = delete;
    ~Temporary() { code_.release_vector(getIdx()); }

   private:
    Emitter& code_;
  };

  Emitter(size_t bytes, DType type)
      : CodeGenerator(bytes, Xbyak::DontSetProtectRWE), wide_(type == DType::float64) {}

  /// A register with `value` in every lane. It may be `spare`, so an instruction can take only one.
  Zmm holding(double value);
  /// The table must outlive the emitter.
  Xbyak::Address address_of(const Table& table) { return ptr[rip + tables_[&table]]; }
  /// Gives `number` the signs of `sign`.
  void copy_sign(const Zmm& number, const Zmm& sign);

  /// Nothing is kept in these from one operation to the next.
  const Zmm spare = zmm0;
  const Xbyak::Opmask spare_mask = k1;

 protected:
  bool is_wide() const { return wide_; }

  static int acquire_from(uint32_t& free);
  int acquire_vector();
  void release_vector(int index) { free_vectors_ |= 1U << index; }

  /// A register that holds eight bytes repeated, throughout the code; if one can be spared.
  std::optional<int> hold_literal(uint64_t bits);
  /// That register, or else `spare`, loaded now.
  Zmm literal(uint64_t bits);
  void load_literal(const Zmm& to, uint64_t bits) { vbroadcastsd(to, ptr[rip + literals_[bits]]); }
  /// These two come after all the code that asks for a literal.
  void load_held_literals();
  void emit_constants();

 private:
  const bool wide_;
  uint32_t free_vectors_ = ~1U;
  int highest_used_ = 0;
  std::map<uint64_t, int> held_literals_;
  std::map<uint64_t, Xbyak::Label> literals_;
  std::map<const Table*, Xbyak::Label> tables_;
};

/// Writes out a float32 function. The result's register is not the argument's.
using InlineFunction = void (*)(Emitter& code, const Xbyak::Zmm& out, const Xbyak::Zmm& x);
/// Null for the functions that are left to the math library.
InlineFunction find_inline_function(expr::Op op);

}  // namespace naught::cpu
