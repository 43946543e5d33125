#include "naught/ops/arithmetic.h"
#include "arguments.h"
#include "arrays.h"
#include "bindings.h"
#include "naught/ops/linalg.h"
#include "naught/ops/logic.h"

// Python's operator symbols. As in Paddle, `x += y` makes a new tensor.

namespace naught::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);

nb::object combine(Binary function, nb::handle left, nb::handle right) {
  if (is_tensor(left) && is_tensor(right)) return wrap(function(unwrap(left), unwrap(right)));
  const bool reflected = !is_tensor(left);
  const Tensor& own = unwrap(reflected ? right : left);
  const nb::handle other = reflected ? left : right;
  const auto with = [&](const Operand& operand) {
    return wrap(reflected ? function(operand, own) : function(own, operand));
  };
  if (const auto number = read_number(other)) return with(*number);
  if (is_ndarray(other)) return with(tensor_from(other, {}, own.place()));
  return nb::borrow(Py_NotImplemented);
}

/// An operator with its third parameter fixed.
template <auto kFunction, auto kOption>
Tensor fixed(const Operand& x, const Operand& y) {
  return kFunction(x, y, kOption);
}

template <Binary kFunction>
PyObject* binary(PyObject* left, PyObject* right) {
  return guarded([&] { return combine(kFunction, left, right); });
}

template <Tensor (*kFunction)(const Tensor&)>
PyObject* unary(PyObject* self) {
  return guarded([&] { return wrap(kFunction(unwrap(self))); });
}

PyObject* itself(PyObject* self) { return Py_NewRef(self); }

PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  return modulus == Py_None ? binary<pow>(base, exponent) : Py_NewRef(Py_NotImplemented);
}

PyObject* product(PyObject* left, PyObject* right) {
  const auto fits = [](nb::handle side) { return is_tensor(side) || is_ndarray(side); };
  return guarded([&] {
    if (!fits(left) || !fits(right)) return nb::borrow(Py_NotImplemented);
    return combine(
        [](const Operand& x, const Operand& y) { return matmul(x.tensor(), y.tensor()); }, left,
        right);
  });
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  // In the order of Py_LT to Py_GE.
  constexpr std::array<Binary, 6> kRelations{less_than, less_equal,   equal,
                                             not_equal, greater_than, greater_equal};
  return guarded([&] { return combine(kRelations[relation], self, other); });
}

}  // namespace

void add_arithmetic_slots(std::vector<PyType_Slot>& slots) {
  slots.insert(slots.end(), {
                                slot(Py_nb_add, binary<fixed<add, 1>>),
                                slot(Py_nb_subtract, binary<fixed<subtract, 1>>),
                                slot(Py_nb_multiply, binary<multiply>),
                                slot(Py_nb_true_divide, binary<fixed<divide, std::nullopt>>),
                                slot(Py_nb_floor_divide, binary<floor_divide>),
                                slot(Py_nb_remainder, binary<remainder>),
                                slot(Py_nb_and, binary<bitwise_and>),
                                slot(Py_nb_or, binary<bitwise_or>),
                                slot(Py_nb_xor, binary<bitwise_xor>),
                                slot(Py_nb_lshift, binary<fixed<bitwise_left_shift, true>>),
                                slot(Py_nb_rshift, binary<fixed<bitwise_right_shift, true>>),
                                slot(Py_nb_power, power),
                                slot(Py_nb_matrix_multiply, product),
                                slot(Py_nb_negative, unary<neg>),
                                slot(Py_nb_positive, itself),
                                slot(Py_nb_absolute, unary<abs>),
                                slot(Py_nb_invert, unary<bitwise_not>),
                                slot(Py_tp_richcompare, compare),
                            });
}

}  // namespace naught::python
