#pragma once

#include <optional>

#include "tensor_object.h"

// Tensors from and to NumPy, DLPack and nested lists. NumPy is imported only when it is needed.

namespace naught::python {

nb::module_ numpy();
bool is_ndarray(nb::handle object);
bool is_numpy_number(nb::handle object);

/// A copy of a tensor, an array, a number or nested lists.
Tensor tensor_from(nb::handle data, std::optional<DType> dtype, Place place);
/// The same for positions or a mask, where an empty list means no positions. A tensor is not
/// copied.
Tensor index_from(nb::handle data);
Tensor share_ndarray(nb::handle array);

}  // namespace naught::python
