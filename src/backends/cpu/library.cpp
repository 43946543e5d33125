#include "backends/cpu/library.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <thread>
#include <utility>

#include "backends/cpu/memory.h"
#include "base/fail.h"

namespace naught::cpu {
namespace {

std::atomic<int> inside = 0;
std::atomic<int> forking = 0;

// The allocator comes second, since a thread may have to allocate before it can leave a library.
void before_fork() {
  for (++forking; inside > 0;) std::this_thread::yield();
  lock_allocator();
}
void in_parent() {
  unlock_allocator();
  --forking;
}
void in_child() {
  unlock_allocator();
  forking = inside = 0;
}

[[maybe_unused]] const int kForkHandlers = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

WithoutOpenMp::WithoutOpenMp() : previous_(omp_get_max_threads()) { omp_set_num_threads(1); }
WithoutOpenMp::~WithoutOpenMp() { omp_set_num_threads(previous_); }

InLibrary::InLibrary() {
  for (++inside; forking > 0; ++inside) {
    --inside;
    while (forking > 0) std::this_thread::yield();
  }
}
InLibrary::~InLibrary() { --inside; }

int blas_size(int64_t size) {
  if (!std::in_range<int>(size)) {
    fail<ValueError>("BLAS and LAPACK take sizes below 2^31, not {}", size);
  }
  return static_cast<int>(size);
}

}  // namespace naught::cpu
