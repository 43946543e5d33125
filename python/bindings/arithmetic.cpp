#include "naught/ops/arithmetic.h"
#include "arguments.h"
#include "arrays.h"
#include "auto_cast.h"
#include "bindings.h"
#include "naught/ops/linalg.h"
#include "naught/ops/logic.h"
#include "tracing.h"

// Python's operator symbols. As in Paddle, `x += y` makes a new tensor.

namespace naught::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);

/// An operator's key, as a template's argument.
template <size_t kSize>
struct Key {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a literal is one.
  constexpr Key(const char (&own)[kSize]) { std::copy_n(own, kSize, text.begin()); }
  std::array<char, kSize> text{};
};

nb::object trace_symbol(const char* key, nb::handle left, nb::handle right) {
  const nb::handle other = is_tensor(left) ? right : left;
  nb::object operand = nb::borrow(other);
  if (is_ndarray(other)) {
    const Place place = unwrap(is_tensor(left) ? left : right).place();
    operand = nb::module_::import_("naught._C").attr("to_tensor")(other, nb::none(), place);
  } else if (!is_tensor(other) && !is_symbol(other) && !read_number(other)) {
    return nb::borrow(Py_NotImplemented);
  }
  return trace_operator(key, is_tensor(left) ? std::array{left.ptr(), operand.ptr()}
                                             : std::array{operand.ptr(), right.ptr()});
}

nb::object combine_as_given(const char* key, Binary function, nb::handle left, nb::handle right) {
  if (is_tracing()) return trace_symbol(key, left, right);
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

nb::object combine(const char* key, Binary function, nb::handle left, nb::handle right) {
  if (!casts_automatically()) return combine_as_given(key, function, left, right);
  const CastArguments sides(key, std::array{left.ptr(), right.ptr()});
  return combine_as_given(key, function, sides.get()[0], sides.get()[1]);
}

/// An operator with its third parameter fixed.
template <auto kFunction, auto kOption>
Tensor fixed(const Operand& x, const Operand& y) {
  return kFunction(x, y, kOption);
}

template <Key kKey, Binary kFunction>
PyObject* binary(PyObject* left, PyObject* right) {
  return guarded([&] { return combine(kKey.text.data(), kFunction, left, right); });
}

template <Key kKey, Tensor (*kFunction)(const Tensor&)>
PyObject* unary(PyObject* self) {
  const char* key = kKey.text.data();
  const auto apply = [&](std::span<PyObject* const> x) {
    return is_tracing() ? trace_operator(key, x) : wrap(kFunction(unwrap(x[0])));
  };
  return guarded([&] {
    return casts_automatically() ? apply(CastArguments(key, {&self, 1}).get()) : apply({&self, 1});
  });
}

PyObject* itself(PyObject* self) { return Py_NewRef(self); }

PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  return modulus == Py_None ? binary<"pow", pow>(base, exponent) : Py_NewRef(Py_NotImplemented);
}

PyObject* product(PyObject* left, PyObject* right) {
  const auto fits = [](nb::handle side) { return is_tensor(side) || is_ndarray(side); };
  return guarded([&] {
    if (!fits(left) || !fits(right)) return nb::borrow(Py_NotImplemented);
    return combine(
        "matmul", [](const Operand& x, const Operand& y) { return matmul(x.tensor(), y.tensor()); },
        left, right);
  });
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  // In the order of Py_LT to Py_GE.
  constexpr std::array kRelations{binary<"less_than", less_than>,
                                  binary<"less_equal", less_equal>,
                                  binary<"equal", equal>,
                                  binary<"not_equal", not_equal>,
                                  binary<"greater_than", greater_than>,
                                  binary<"greater_equal", greater_equal>};
  return kRelations[relation](self, other);
}

}  // namespace

void add_arithmetic_slots(std::vector<PyType_Slot>& slots) {
  slots.insert(
      slots.end(),
      {
          slot(Py_nb_add, binary<"add", fixed<add, 1>>),
          slot(Py_nb_subtract, binary<"subtract", fixed<subtract, 1>>),
          slot(Py_nb_multiply, binary<"multiply", multiply>),
          slot(Py_nb_true_divide, binary<"divide", fixed<divide, std::nullopt>>),
          slot(Py_nb_floor_divide, binary<"floor_divide", floor_divide>),
          slot(Py_nb_remainder, binary<"remainder", remainder>),
          slot(Py_nb_and, binary<"bitwise_and", bitwise_and>),
          slot(Py_nb_or, binary<"bitwise_or", bitwise_or>),
          slot(Py_nb_xor, binary<"bitwise_xor", bitwise_xor>),
          slot(Py_nb_lshift, binary<"bitwise_left_shift", fixed<bitwise_left_shift, true>>),
          slot(Py_nb_rshift, binary<"bitwise_right_shift", fixed<bitwise_right_shift, true>>),
          slot(Py_nb_power, power),
          slot(Py_nb_matrix_multiply, product),
          slot(Py_nb_negative, unary<"neg", neg>),
          slot(Py_nb_positive, itself),
          slot(Py_nb_absolute, unary<"abs", abs>),
          slot(Py_nb_invert, unary<"bitwise_not", bitwise_not>),
          slot(Py_tp_richcompare, compare),
      });
}

}  // namespace naught::python
