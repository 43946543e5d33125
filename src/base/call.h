#pragma once

#include <cstdint>

namespace naught {

/// Marks a public operator's extent on this thread. Errors name the outermost one, which is the
/// one that the user called.
class Call {
 public:
  explicit Call(const char* name = __builtin_FUNCTION())
      : slot_(current_ == nullptr ? &current_ : nullptr) {
    if (slot_ != nullptr) *slot_ = name;
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    if (slot_ != nullptr) *slot_ = nullptr;
  }

  /// Null outside any operator.
  static const char* current() { return current_; }

  /// While it lives, operators are the outermost again: the user's own code is running.
  class Suspended {
   public:
    Suspended() : name_(current_) { current_ = nullptr; }
    Suspended(const Suspended&) = delete;
    Suspended& operator=(const Suspended&) = delete;
    ~Suspended() { current_ = name_; }

   private:
    const char* name_;
  };

 private:
  static constinit thread_local const char* current_;
  const char** slot_;
};

/// Lets other threads of the host language run while this one computes or waits. Nothing but
/// element data may be touched meanwhile.
class LongCall {
 public:
  struct Hooks {
    void* (*leave)() = nullptr;
    void (*reenter)(void*) = nullptr;
  };
  static void install(Hooks hooks) { hooks_ = hooks; }

  explicit LongCall(bool is_long = true)
      : state_(is_long && hooks_.leave != nullptr ? hooks_.leave() : nullptr) {}
  LongCall(const LongCall&) = delete;
  LongCall& operator=(const LongCall&) = delete;
  // Python ends a daemon thread at exit by unwinding it from inside `reenter`.
  ~LongCall() noexcept(false) {
    if (state_ != nullptr) hooks_.reenter(state_);
  }

 private:
  static Hooks hooks_;
  void* state_;
};

}  // namespace naught
