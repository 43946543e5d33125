#include "backends/cpu/assembler.h"

#include <hwy/detect_targets.h>

#if defined(__x86_64__)
#include <xbyak/xbyak.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numbers>

namespace naught::cpu {
namespace {

using expr::Op;
using Operation = Lowered::Operation;
using Xbyak::Opmask;
using Xbyak::Zmm;

constexpr int kPrefetchBytes = 4096;
constexpr size_t kLongestUnrolled = 16;
constexpr size_t kMostHeldLiterals = 14;

struct OutOfRegisters : std::exception {};

/// The single- or the double-precision form of an instruction.
#define NAUGHT_FLOAT(name, ...) (wide_ ? name##pd(__VA_ARGS__) : name##ps(__VA_ARGS__))

/// Floating values live in zmm registers and truth values in mask registers, from their first use
/// to their last. It follows the System V calling convention.
class Assembler final : public FusedLoop, private Xbyak::CodeGenerator {
 public:
  Assembler(const Lowered& lowered, std::span<const Operation> operations, DType type,
            const std::vector<int>& results)
      : CodeGenerator(32768 + 256 * operations.size(), Xbyak::DontSetProtectRWE),
        lowered_(lowered),
        wide_(type == DType::float64) {
    const int64_t vector_lanes = 64 / size_of(type);
    lanes = operations.size() <= kLongestUnrolled ? kGroup : vector_lanes;
    find_reads(operations);
    pointed_ = reads;
    pointed_.insert(pointed_.end(), results.begin(), results.end());
    if (pointed_.size() > kMaxPointers) throw OutOfRegisters();

    const std::array preserved{rbx, rbp, r12, r13, r14, r15};
    for (const auto& each : preserved) push(each);
    for (size_t k = 0; k < pointed_.size(); ++k) mov(pointers_[k], ptr[rdi + k * sizeof(Pointer)]);
    // Which literals have registers of their own is known only afterwards, so loading them is last.
    Xbyak::Label top;
    Xbyak::Label preamble;
    jmp(preamble, T_NEAR);
    align(32);
    L(top);
    for (first_lane_ = 0; first_lane_ < lanes; first_lane_ += vector_lanes) {
      emit_vector(operations, results);
    }
    for (size_t k = 0; k < pointed_.size(); ++k) {
      add(pointers_[k], ptr[rdi + k * sizeof(Pointer) + offsetof(Pointer, step)]);
    }
    sub(rsi, lanes);
    jg(top, T_NEAR);
    std::for_each(preserved.rbegin(), preserved.rend(), [&](const auto& each) { pop(each); });
    vzeroupper();
    ret();
    L(preamble);
    for (const auto& [bits, index] : held_literals_) {
      vbroadcastsd(Zmm(index), ptr[rip + literals_[bits]]);
    }
    jmp(top, T_NEAR);

    align(8);
    for (auto& [bits, label] : literals_) {
      L(label);
      dq(bits);
    }
    setProtectModeRE();
    run = getCode<decltype(run)>();
  }

 private:
  void find_reads(std::span<const Operation> operations) {
    for (const Operation& operation : operations) {
      for (const int arg : operation.args) {
        if (!uses_.contains(arg) && constant_of(arg) == nullptr) reads.push_back(arg);
        ++uses_[arg];
      }
      uses_[operation.result] = 0;
    }
  }

  void emit_vector(std::span<const Operation> operations, const std::vector<int>& results) {
    std::map<int, int> left = uses_;
    for (const Operation& operation : operations) {
      emit(operation);
      if (std::ranges::count(results, operation.result) > 0) store(operation.result);
      for (const int arg : operation.args) {
        if (--left[arg] == 0) release(arg);
      }
      if (left[operation.result] == 0) release(operation.result);
    }
  }

  bool is_truth(int id) const { return lowered_.sizes[id] == 1; }
  const Lowered::Constant* constant_of(int id) const {
    const auto found = std::ranges::find(lowered_.constants, id, &Lowered::Constant::result);
    return found == lowered_.constants.end() ? nullptr : &*found;
  }
  Xbyak::Address memory_of(int id) const {
    return ptr[pointers_[std::ranges::find(pointed_, id) - pointed_.begin()] +
               first_lane_ * lowered_.sizes[id]];
  }

  /// A register that holds eight bytes repeated, throughout the loop; if one can be spared.
  std::optional<int> hold_literal(uint64_t bits) {
    if (const auto found = held_literals_.find(bits); found != held_literals_.end()) {
      return found->second;
    }
    const int index = 31 - static_cast<int>(held_literals_.size());
    if (held_literals_.size() == kMostHeldLiterals || index <= highest_used_) return std::nullopt;
    free_vectors_ &= ~(1U << index);
    return held_literals_[bits] = index;
  }
  Zmm literal(uint64_t bits, const Zmm& otherwise) {
    if (const auto index = hold_literal(bits)) return Zmm(*index);
    vbroadcastsd(otherwise, ptr[rip + literals_[bits]]);
    return otherwise;
  }
  Zmm holding(double value) {
    const uint64_t narrow = std::bit_cast<uint32_t>(static_cast<float>(value));
    return literal(wide_ ? std::bit_cast<uint64_t>(value) : narrow << 32 | narrow, spare_);
  }

  int acquire_from(uint32_t& free) {
    if (free == 0) throw OutOfRegisters();
    const int index = std::countr_zero(free);
    free &= free - 1;
    highest_used_ = std::max(highest_used_, index);
    return index;
  }
  int acquire(int id) {
    return held_[id] = acquire_from(is_truth(id) ? free_masks_ : free_vectors_);
  }
  void release(int id) {
    if (const auto held = held_.extract(id)) {
      (is_truth(id) ? free_masks_ : free_vectors_) |= 1U << held.mapped();
    }
  }

  /// The machine register of a value, loaded if this is its first use.
  int fetch(int id) {
    if (const auto found = held_.find(id); found != held_.end()) return found->second;
    const Lowered::Constant* constant = constant_of(id);
    uint64_t bits = 0;
    if (constant != nullptr) std::memcpy(&bits, constant->group.data(), sizeof(bits));
    if (const auto index =
            constant != nullptr && !is_truth(id) ? hold_literal(bits) : std::nullopt) {
      return *index;
    }
    const int index = acquire(id);
    const Zmm vector = is_truth(id) ? spare_ : Zmm(index);
    const Xbyak::Xmm bytes(vector.getIdx());
    if (constant != nullptr) {
      vbroadcastsd(vector, ptr[rip + literals_[bits]]);
    } else if (is_truth(id)) {
      wide_ ? vmovq(bytes, memory_of(id)) : vmovups(bytes, memory_of(id));
    } else {
      vmovups(vector, memory_of(id));
      // Keeps an input coming while the steps after this one work on scratch memory.
      if (id < lowered_.position) prefetcht0(ptr[memory_of(id).getRegExp() + kPrefetchBytes]);
    }
    if (is_truth(id)) vptestmb(Opmask(index), bytes, bytes);
    return index;
  }

  void store(int id) {
    if (!is_truth(id)) return vmovups(memory_of(id), Zmm(held_.at(id)));
    const Xbyak::Xmm bytes(spare_.getIdx());
    const Xbyak::Xmm ones(literal(0x0101010101010101, spare_).getIdx());
    vmovdqu8(bytes | Opmask(held_.at(id)) | T_z, ones);
    wide_ ? vmovq(memory_of(id), bytes) : vmovups(memory_of(id), bytes);
  }

  void emit(const Operation& operation) {
    std::array<int, 3> args{};
    std::ranges::transform(operation.args, args.begin(), [&](int arg) { return fetch(arg); });
    const int result = acquire(operation.result);
    if (is_truth(operation.result)) {
      emit_truth(operation, Opmask(result), args);
    } else {
      emit_number(operation, Zmm(result), args);
    }
  }

  void emit_truth(const Operation& operation, const Opmask& out, const std::array<int, 3>& args) {
    const auto compare = [&](uint8_t predicate) {
      NAUGHT_FLOAT(vcmp, out, Zmm(args[0]), Zmm(args[1]), predicate);
    };
    switch (operation.op) {
      case Op::eq: return compare(kEqual);
      case Op::ne: return compare(kNotEqual);
      case Op::lt: return compare(kLess);
      case Op::le: return compare(kLessOrEqual);
      case Op::bit_not: return knotw(out, Opmask(args[0]));
      case Op::bit_and: return kandw(out, Opmask(args[0]), Opmask(args[1]));
      case Op::bit_or: return korw(out, Opmask(args[0]), Opmask(args[1]));
      default: return kxorw(out, Opmask(args[0]), Opmask(args[1]));
    }
  }

  void emit_number(const Operation& operation, const Zmm& out, const std::array<int, 3>& args) {
    const Zmm a(args[0]);
    const Zmm b(args[1]);
    const Zmm c(args[2]);
    const auto round = [&](uint8_t direction) { NAUGHT_FLOAT(vrndscale, out, a, 8 | direction); };
    const auto with_sign_of = [&](const Zmm& sign) {
      vpternlogd(out, sign, holding(-0.0), 0xd8);  // Where the third has a bit, the second.
    };
    switch (operation.op) {
      case Op::neg: return vxorps(out, a, holding(-0.0));
      case Op::abs: return vandnps(out, holding(-0.0), a);
      case Op::round: return round(0);
      case Op::floor: return round(1);
      case Op::ceil: return round(2);
      case Op::trunc: return round(3);
      case Op::log: return emit_log(out, a);
      case Op::sqrt: return NAUGHT_FLOAT(vsqrt, out, a);
      case Op::sub: return NAUGHT_FLOAT(vsub, out, a, b);
      case Op::mul: return NAUGHT_FLOAT(vmul, out, a, b);
      case Op::div: return NAUGHT_FLOAT(vdiv, out, a, b);
      case Op::select: return NAUGHT_FLOAT(vblendm, out | Opmask(args[0]), c, b);
      case Op::add:
        if (operation.args.size() == 2) return NAUGHT_FLOAT(vadd, out, a, b);
        vmovaps(out, c);
        return NAUGHT_FLOAT(vfmadd231, out, a, b);
      case Op::copysign: vmovaps(out, a); return with_sign_of(b);
      case Op::sign:
        vmovaps(out, holding(1));
        with_sign_of(a);
        NAUGHT_FLOAT(vcmp, spare_mask_, a, holding(0), kEqualOrNaN);
        break;
      default:
        // These give b if either is NaN.
        operation.op == Op::min ? NAUGHT_FLOAT(vmin, out, a, b) : NAUGHT_FLOAT(vmax, out, a, b);
        NAUGHT_FLOAT(vcmp, spare_mask_, a, a, kNotEqual);
    }
    NAUGHT_FLOAT(vblendm, out | spare_mask_, out, a);
  }

  /// float32 only, within 1.5 ulp. With x = m 2^e and m in [3/4, 3/2), log x = e log 2 + log m. The
  /// instructions that split x also give the right answers for 0, infinities and negative numbers.
  void emit_log(const Zmm& out, const Zmm& x) {
    // A minimax fit of (log(1 + f) - f) / f^2, from the highest power down.
    constexpr std::array kSeries{0.0541318543, -0.120673172, 0.1498391628, -0.168228179,
                                 0.1997707784, -0.249934419, 0.3333354890, -0.500000596};
    const int first = acquire_from(free_vectors_);
    const int second = acquire_from(free_vectors_);
    const Zmm f(first);
    const Zmm e(second);
    vgetmantps(f, x, 0xf);
    vgetexpps(e, x);
    vgetexpps(out, f);
    vsubps(e, e, out);
    vsubps(f, f, holding(1));
    vmovaps(out, holding(kSeries[0]));
    for (const double term : std::span(kSeries).subspan(1)) vfmadd213ps(out, f, holding(term));
    vmulps(out, out, f);
    vfmadd213ps(out, f, f);
    vfmadd231ps(out, e, holding(std::numbers::ln2));
    free_vectors_ |= 1U << first | 1U << second;
  }

  enum Predicate : uint8_t {
    kEqual = 0,
    kLess = 1,
    kLessOrEqual = 2,
    kNotEqual = 4,
    kEqualOrNaN = 8
  };

  const Lowered& lowered_;
  const bool wide_;
  const Zmm spare_ = zmm0;
  const Opmask spare_mask_ = k1;
  const std::array<Xbyak::Reg64, kMaxPointers> pointers_{rax, rcx, rdx, r8,  r9,  r10, r11,
                                                         rbx, rbp, r12, r13, r14, r15};
  uint32_t free_vectors_ = ~1U;
  uint32_t free_masks_ = 0xfc;  // k0 cannot mask an instruction.
  std::vector<int> pointed_;
  std::map<int, int> uses_;
  std::map<int, int> held_;
  std::map<uint64_t, int> held_literals_;
  int highest_used_ = 0;
  /// Of the vector that is being assembled, within a turn of the loop.
  int64_t first_lane_ = 0;
  std::map<uint64_t, Xbyak::Label> literals_;
};

}  // namespace

bool can_fuse(const Operation& operation, DType type) {
  if (simd_target_id() != HWY_AVX3) return false;
  const Op op = operation.op;
  if (op == Op::log) return operation.type == type && type == DType::float32;
  if (op == Op::bit_not || (op >= Op::bit_and && op <= Op::bit_xor)) {
    return operation.type == DType::boolean;
  }
  constexpr std::array kFloating{Op::neg,   Op::abs,   Op::sign, Op::floor, Op::ceil,
                                 Op::round, Op::trunc, Op::sqrt, Op::add,   Op::sub,
                                 Op::mul,   Op::div,   Op::min,  Op::max,   Op::copysign,
                                 Op::eq,    Op::ne,    Op::lt,   Op::le,    Op::select};
  return operation.type == type && std::ranges::count(kFloating, op) > 0;
}

std::unique_ptr<FusedLoop> assemble(const Lowered& lowered, std::span<const Operation> run,
                                    DType type, const std::vector<int>& results) {
  try {
    return std::make_unique<Assembler>(lowered, run, type, results);
  } catch (const OutOfRegisters&) {
    return nullptr;
  } catch (const Xbyak::Error& error) {
    if (static_cast<int>(error) != Xbyak::ERR_CANT_PROTECT) throw;
    return nullptr;
  }
}

}  // namespace naught::cpu

#else

namespace naught::cpu {

bool can_fuse(const Lowered::Operation&, DType) { return false; }
std::unique_ptr<FusedLoop> assemble(const Lowered&, std::span<const Lowered::Operation>, DType,
                                    const std::vector<int>&) {
  return nullptr;
}

}  // namespace naught::cpu

#endif
