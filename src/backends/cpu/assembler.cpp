#include "backends/cpu/assembler.h"

#include <hwy/detect_targets.h>

#if defined(__x86_64__)
#include <algorithm>
#include <cstring>
#include <map>

#include "backends/cpu/assembler/emitter.h"

namespace naught::cpu {
namespace {

using expr::Op;
using Operation = Lowered::Operation;
using Xbyak::Opmask;

constexpr int kPrefetchBytes = 4096;
constexpr size_t kLongestUnrolled = 16;

/// The single- or the double-precision form of an instruction.
#define NAUGHT_FLOAT(name, ...) (is_wide() ? name##pd(__VA_ARGS__) : name##ps(__VA_ARGS__))

/// Floating values live in zmm registers and truth values in mask registers, from their first use
/// to their last. It follows the System V calling convention.
class Assembler final : public FusedLoop, private Emitter {
 public:
  Assembler(const Lowered& lowered, std::span<const Operation> operations, DType type,
            const std::vector<int>& results, int ways)
      : Emitter(32768 + 384 * operations.size() * ways, type),
        lowered_(lowered),
        vector_lanes_(64 / size_of(type)) {
    lanes = operations.size() <= kLongestUnrolled ? kGroup : ways * vector_lanes_;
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
    for (int first = 0; first * vector_lanes_ < lanes; first += ways) {
      emit_vectors(operations, results, first, first + ways);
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
    load_held_literals();
    jmp(top, T_NEAR);

    emit_constants();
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

  /// The vectors take turns, so that the processor has work while one waits for its last result.
  void emit_vectors(std::span<const Operation> operations, const std::vector<int>& results,
                    int first, int end) {
    std::map<int, int> left = uses_;
    for (const Operation& operation : operations) {
      for (const int arg : operation.args) --left[arg];
      for (vector_ = first; vector_ < end; ++vector_) {
        emit(operation);
        if (std::ranges::count(results, operation.result) > 0) store(operation.result);
        for (const int arg : operation.args) {
          if (left[arg] == 0) release(arg);
        }
        if (left[operation.result] == 0) release(operation.result);
      }
    }
  }

  bool is_truth(int id) const { return lowered_.sizes[id] == 1; }
  const Lowered::Constant* constant_of(int id) const {
    const auto found = std::ranges::find(lowered_.constants, id, &Lowered::Constant::result);
    return found == lowered_.constants.end() ? nullptr : &*found;
  }
  Xbyak::Address memory_of(int id) const {
    return ptr[pointers_[std::ranges::find(pointed_, id) - pointed_.begin()] +
               vector_ * vector_lanes_ * lowered_.sizes[id]];
  }

  int acquire(int id) {
    return held_[{id, vector_}] = is_truth(id) ? acquire_from(free_masks_) : acquire_vector();
  }
  void release(int id) {
    const auto held = held_.extract({id, vector_});
    if (held && is_truth(id)) free_masks_ |= 1U << held.mapped();
    if (held && !is_truth(id)) release_vector(held.mapped());
  }

  /// The machine register of a value, loaded if this is its first use.
  int fetch(int id) {
    if (const auto found = held_.find({id, vector_}); found != held_.end()) return found->second;
    const Lowered::Constant* constant = constant_of(id);
    uint64_t bits = 0;
    if (constant != nullptr) std::memcpy(&bits, constant->group.data(), sizeof(bits));
    if (const auto index =
            constant != nullptr && !is_truth(id) ? hold_literal(bits) : std::nullopt) {
      return *index;
    }
    const int index = acquire(id);
    const Zmm vector = is_truth(id) ? spare : Zmm(index);
    const Xbyak::Xmm bytes(vector.getIdx());
    if (constant != nullptr) {
      load_literal(vector, bits);
    } else if (is_truth(id)) {
      is_wide() ? vmovq(bytes, memory_of(id)) : vmovups(bytes, memory_of(id));
    } else {
      vmovups(vector, memory_of(id));
      // Keeps an input coming while the steps after this one work on scratch memory.
      if (id < lowered_.position) prefetcht0(ptr[memory_of(id).getRegExp() + kPrefetchBytes]);
    }
    if (is_truth(id)) vptestmb(Opmask(index), bytes, bytes);
    return index;
  }

  void store(int id) {
    if (!is_truth(id)) return vmovups(memory_of(id), Zmm(held_.at({id, vector_})));
    const Xbyak::Xmm bytes(spare.getIdx());
    const Xbyak::Xmm ones(literal(0x0101010101010101).getIdx());
    vmovdqu8(bytes | Opmask(held_.at({id, vector_})) | T_z, ones);
    is_wide() ? vmovq(memory_of(id), bytes) : vmovups(memory_of(id), bytes);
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
    if (const auto function = find_inline_function(operation.op)) return function(*this, out, a);
    switch (operation.op) {
      case Op::neg: return vxorps(out, a, holding(-0.0));
      case Op::abs: return vandnps(out, holding(-0.0), a);
      case Op::round: return round(0);
      case Op::floor: return round(1);
      case Op::ceil: return round(2);
      case Op::trunc: return round(3);
      case Op::sqrt: return NAUGHT_FLOAT(vsqrt, out, a);
      case Op::sub: return NAUGHT_FLOAT(vsub, out, a, b);
      case Op::mul: return NAUGHT_FLOAT(vmul, out, a, b);
      case Op::div: return NAUGHT_FLOAT(vdiv, out, a, b);
      case Op::select: return NAUGHT_FLOAT(vblendm, out | Opmask(args[0]), c, b);
      case Op::add:
        if (operation.args.size() == 2) return NAUGHT_FLOAT(vadd, out, a, b);
        vmovaps(out, c);
        return NAUGHT_FLOAT(vfmadd231, out, a, b);
      case Op::copysign: vmovaps(out, a); return copy_sign(out, b);
      case Op::sign:
        vmovaps(out, holding(1));
        copy_sign(out, a);
        NAUGHT_FLOAT(vcmp, spare_mask, a, holding(0), kEqualOrNaN);
        break;
      default:
        // These give b if either is NaN.
        operation.op == Op::min ? NAUGHT_FLOAT(vmin, out, a, b) : NAUGHT_FLOAT(vmax, out, a, b);
        NAUGHT_FLOAT(vcmp, spare_mask, a, a, kNotEqual);
    }
    NAUGHT_FLOAT(vblendm, out | spare_mask, out, a);
  }

  enum Predicate : uint8_t {
    kEqual = 0,
    kLess = 1,
    kLessOrEqual = 2,
    kNotEqual = 4,
    kEqualOrNaN = 8
  };

  const Lowered& lowered_;
  const int64_t vector_lanes_;
  const std::array<Xbyak::Reg64, kMaxPointers> pointers_{rax, rcx, rdx, r8,  r9,  r10, r11,
                                                         rbx, rbp, r12, r13, r14, r15};
  uint32_t free_masks_ = 0xfc;  // k0 cannot mask an instruction.
  std::vector<int> pointed_;
  std::map<int, int> uses_;
  /// The machine register of each value and vector.
  std::map<std::pair<int, int>, int> held_;
  /// The one that is being assembled, within a turn of the loop.
  int vector_ = 0;
};

}  // namespace

bool can_fuse(const Operation& operation, DType type) {
  if (simd_target_id() != HWY_AVX3) return false;
  const Op op = operation.op;
  if (find_inline_function(op) != nullptr) return operation.type == type && type == DType::float32;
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
  const bool has_long_waits =
      run.size() > kLongestUnrolled || std::ranges::any_of(run, &Operation::slow);
  for (int ways = has_long_waits ? 4 : 1; ways > 0; ways /= 2) {
    try {
      return std::make_unique<Assembler>(lowered, run, type, results, ways);
    } catch (const OutOfRegisters&) {
      continue;
    } catch (const Xbyak::Error& error) {
      if (static_cast<int>(error) != Xbyak::ERR_CANT_PROTECT) throw;
      break;
    }
  }
  return nullptr;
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
