#pragma once

#include "ops/registry.h"
#include "tensor_object.h"

// While a thread has a tracer, which is a Python object, each call that takes or makes a tensor
// goes to it instead. It has no tracer while it handles one.

namespace naught::python {

/// The threads that have a tracer, which is quicker to read than this thread's.
extern int tracing_threads;
extern constinit thread_local PyObject* current_tracer;

inline bool is_tracing() { return tracing_threads > 0 && current_tracer != nullptr; }

/// Whether it is a number that a tracer follows, such as a size.
bool is_symbol(nb::handle object);

/// `given` is null for an argument that was left out.
nb::object trace_operator(const char* key, std::span<PyObject* const> given,
                          nb::handle destination = {}, bool in_place = false);

}  // namespace naught::python
