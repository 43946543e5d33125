#pragma once

#include <cstdint>

// Guards for calls into oneDNN and OpenBLAS. We cut the work into tasks for our own threads, and
// the libraries run each task on one thread.

namespace naught::cpu {

/// Keeps the libraries from starting OpenMP threads. Each thread that calls them needs its own.
class WithoutOpenMp {
 public:
  WithoutOpenMp();
  WithoutOpenMp(const WithoutOpenMp&) = delete;
  WithoutOpenMp& operator=(const WithoutOpenMp&) = delete;
  ~WithoutOpenMp();

 private:
  int previous_;
};

/// The libraries have locks, which a child would inherit held, so fork waits until nobody is
/// inside. Make one around a whole launch, and never one within another. It may allocate.
class InLibrary {
 public:
  InLibrary();
  InLibrary(const InLibrary&) = delete;
  InLibrary& operator=(const InLibrary&) = delete;
  ~InLibrary();
};

/// Throws unless it fits the 32 bits that BLAS and LAPACK count in.
int blas_size(int64_t size);

}  // namespace naught::cpu
