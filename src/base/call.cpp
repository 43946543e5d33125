#include "base/call.h"

#include <pthread.h>

#include <thread>

#include "base/rehearsal.h"
#include "naught/error.h"

namespace naught {

constinit thread_local const char* Call::current_ = nullptr;
constinit thread_local int64_t Rehearsal::size_ = -1;
LongCall::Hooks LongCall::hooks_;
std::atomic<int> LongCall::kernels_ = 0;

void LongCall::install(Hooks hooks) {
  hooks_ = hooks;
  pthread_atfork(nullptr, nullptr, [] { kernels_ = 0; });
}

void LongCall::wait_for_kernels() {
  // Without such a lock new kernels could keep starting, and the caller must keep threads apart.
  while (hooks_.leave != nullptr && kernels_ > 0) std::this_thread::yield();
}

Error::Error(const std::string& message)
    : std::runtime_error(Call::current() != nullptr ? Call::current() + (": " + message)
                                                    : message) {}

}  // namespace naught
