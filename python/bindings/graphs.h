#pragma once

#include "arguments.h"
#include "graph/graph.h"

namespace naught::python {

/// A tensor or a number.
graph::Datum datum_from(nb::handle object);
nb::object to_python(const graph::Datum& datum);

}  // namespace naught::python
