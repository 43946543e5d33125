#pragma once

#include "arguments.h"
#include "graph/executable.h"

namespace naught::python {

/// A tensor or a number.
graph::Datum datum_from(nb::handle object);
nb::object to_python(const graph::Datum& datum);

/// The results in a list; or, where a check tells that another trace is needed, a tuple of its
/// number and what it found.
nb::object run_graph(const graph::Executable& executable, std::span<const graph::Datum> inputs);

}  // namespace naught::python
