#pragma once

#include <atomic>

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
    /// Throws if the user has asked to stop.
    void (*poll)() = nullptr;
  };
  static void install(Hooks hooks);

  /// For each turn of a loop that may never end.
  static void poll() {
    if (hooks_.poll != nullptr) hooks_.poll();
  }

  /// For waiting.
  LongCall() : state_(leave()) {}
  /// For a kernel, if it is long.
  explicit LongCall(bool is_long) : is_kernel_(is_long) {
    if (!is_long) return;
    ++kernels_;
    state_ = leave();
  }
  LongCall(const LongCall&) = delete;
  LongCall& operator=(const LongCall&) = delete;
  // Python ends a daemon thread at exit by unwinding it from inside `reenter`.
  ~LongCall() noexcept(false) {
    if (is_kernel_) --kernels_;
    if (state_ != nullptr) hooks_.reenter(state_);
  }

  /// Called with the host language's lock, before memory is taken from a tensor that another
  /// thread's kernel may be reading.
  static void wait_for_kernels();

 private:
  static void* leave() { return hooks_.leave != nullptr ? hooks_.leave() : nullptr; }

  static Hooks hooks_;
  static std::atomic<int> kernels_;
  bool is_kernel_ = false;
  void* state_ = nullptr;
};

}  // namespace naught
