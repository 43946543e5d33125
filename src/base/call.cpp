#include "base/call.h"

#include "naught/error.h"

namespace naught {

constinit thread_local const char* Call::current_ = nullptr;
LongCall::Hooks LongCall::hooks_;

Error::Error(const std::string& message)
    : std::runtime_error(Call::current() != nullptr ? Call::current() + (": " + message)
                                                    : message) {}

}  // namespace naught
