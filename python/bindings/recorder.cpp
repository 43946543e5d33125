#include "graph/recorder.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/call.h"
#include "base/fail.h"
#include "bindings.h"
#include "core/journal.h"
#include "graph/executable.h"
#include "graph/interpreter.h"
#include "graph/rewrite.h"
#include "graphs.h"

// What the tracers of naught.jit build graphs with.

namespace naught::python {
namespace {

using graph::Id;
using graph::Recorder;
using Ids = std::vector<Id>;
using Bindings = std::vector<std::tuple<int, int, Id>>;

const Operator& operator_named(std::string_view key) {
  const Operator* op = find_operator(key);
  if (op == nullptr) fail<ValueError>("there is no operator '{}'", key);
  return *op;
}

/// Its name, what it returns, whether it is kVariable and kReshapes, and each parameter's kinds.
nb::tuple describe_operator(std::string_view key) {
  constexpr std::array kReturns{"tensor", "list", "tuple", "tuple_or_tensor", "number", "nothing"};
  const Operator& op = operator_named(key);
  nb::list takes;
  for (const Parameter& parameter : op.parameters) {
    nb::set kinds;
    if (parameter.accepts(Tensor())) kinds.add("tensor");
    if (parameter.accepts(std::vector<Tensor>())) kinds.add("tensors");
    if (parameter.accepts(std::vector<Index>())) kinds.add("subscript");
    if (parameter.accepts(Shape()) || parameter.accepts(Integers()) ||
        parameter.accepts(Numbers())) {
      kinds.add("list");
    }
    takes.append(kinds);
  }
  return nb::make_tuple(op.name, kReturns[static_cast<size_t>(op.returns)], op.has(kVariable),
                        op.has(kReshapes), takes);
}

graph::Statement statement_of(const Operator& op, const nb::dict& given, const Bindings& bindings) {
  std::array<PyObject*, kMaxParameters> objects{};
  for (const auto& [position, object] : given) {
    objects.at(nb::cast<size_t>(position)) = object.ptr();
  }
  const Call call(op.name);
  Arguments arguments;
  read_arguments(op, objects, arguments);
  graph::Statement statement{&op, {arguments.begin(), arguments.end()}};
  for (const auto& [argument, element, value] : bindings) {
    statement.bindings.push_back({argument, element, value});
  }
  return statement;
}

nb::list to_python(const Recorder::Results& results) {
  nb::list pairs;
  for (const auto& [value, datum] : results) {
    pairs.append(nb::make_tuple(value, python::to_python(datum)));
  }
  return pairs;
}

nb::list record(Recorder& self, std::string_view key, const nb::dict& given,
                const Bindings& bindings, const std::pair<Id, Tensor>* destination, bool in_place) {
  graph::Statement statement = statement_of(operator_named(key), given, bindings);
  if (destination != nullptr) statement.destination = destination->first;
  statement.in_place = in_place;
  return to_python(
      self.record(std::move(statement), destination != nullptr ? destination->second : Tensor()));
}

/// `inputs` is the predicate of a branch, or else the tensors that the blocks start from.
nb::list record_control(Recorder& self, std::string_view key, const Ids& inputs,
                        std::vector<graph::Block> blocks, const std::map<Id, Tensor>& tensors) {
  graph::Statement statement{.op = &operator_named(key), .blocks = std::move(blocks)};
  statement.arguments.push_back(key == "branch" ? Argument(Scalar(false))
                                                : std::vector<Tensor>(inputs.size()));
  for (int k = 0; k < std::ssize(inputs); ++k) statement.bindings.push_back({0, k, inputs[k]});
  return to_python(self.record_control(std::move(statement), tensors));
}

/// A Journal that lasts for a `with` block.
struct OpenJournal {
  std::optional<Journal> journal;
};

void bind_journal(nb::module_& module) {
  // Tracing a training step must not hold a second copy of the weights and the optimizer's state.
  static constexpr int64_t kRoom = 64 << 10;
  nb::class_<OpenJournal>(module, "Journal")
      .def(nb::init())
      .def("__enter__", [](OpenJournal& self) { self.journal.emplace(kRoom); })
      .def("__exit__", [](OpenJournal& self, const nb::args& /*error*/) { self.journal.reset(); })
      .def("is_older",
           [](OpenJournal& self, const Tensor& tensor) {
             return self.journal && self.journal->is_older(tensor);
           })
      .def("is_reversible",
           [](OpenJournal& self) { return self.journal && self.journal->reversible(); })
      .def("can_undo", [](OpenJournal& self) { return self.journal && self.journal->can_undo(); })
      .def("undo", [](OpenJournal& self) {
        if (self.journal) self.journal->undo();
      });
}

}  // namespace

void bind_recorder(nb::module_& module) {
  using namespace nb::literals;
  bind_journal(module);
  module.attr("TRIAL_SIZE") = graph::kTrialSize;
  module.def("describe_operator", describe_operator);
  const nb::class_<graph::Block> block(module, "Block");
  nb::class_<Recorder>(module, "Recorder")
      .def(nb::init<bool, bool>(), "runs"_a, "fuses"_a = true)
      .def("__copy__", [](const Recorder& self) { return self; })
      .def_prop_ro("is_rehearsing", &Recorder::is_rehearsing)
      .def_rw("trains", &Recorder::trains)
      .def("add_input",
           [](Recorder& self, nb::handle datum) { return self.add_input(datum_from(datum)); })
      .def("add_variable",
           [](Recorder& self, const std::vector<int64_t>& shape, DType dtype, bool needs_gradient) {
             return self.add_input(
                 graph::Type{.dtype = dtype,
                             .shape = Shape(shape),
                             .place = get_device(),
                             .needs_gradient = needs_gradient && is_inexact(dtype)});
           })
      .def("capture", &Recorder::capture)
      .def("has_captured", &Recorder::has_captured)
      .def("captures", &Recorder::captures)
      .def("rehearsed",
           [](Recorder& self, Id value) { return python::to_python(self.rehearsed(value)); })
      .def("shape_of",
           [](const Recorder& self, Id value) {
             return python::to_python(self.graph().types.at(value).shape);
           })
      .def("record",
           [](Recorder& self, std::string_view key, const nb::dict& given,
              const Bindings& bindings) {
             return record(self, key, given, bindings, nullptr, false);
           })
      .def("record_into",
           [](Recorder& self, std::string_view key, const nb::dict& given, const Bindings& bindings,
              const std::pair<Id, Tensor>& destination,
              bool in_place) { record(self, key, given, bindings, &destination, in_place); })
      .def("mark_check", &Recorder::mark_check)
      .def("open_block", &Recorder::open_block)
      .def("close_block", &Recorder::close_block)
      .def("adopt",
           [](Recorder& self, const graph::Executable& other) { return self.adopt(other.graph()); })
      .def("record_control", record_control)
      .def("drop_training", [](Recorder& self) { drop_training(self.body()); })
      .def("stop_training", [](Recorder& self) { stop_training(self.body()); })
      .def("__len__", [](const Recorder& self) { return self.graph().body.statements.size(); })
      .def("operator_names",
           [](const Recorder& self) {
             nb::list names;
             const graph::Graph shown = without_idle_numbers(self.graph());
             for (const graph::Statement& each : shown.body.statements) names.append(each.op->name);
             return names;
           })
      .def("listing",
           [](const Recorder& self, const std::vector<std::string>& names) {
             return listing(without_idle_numbers(self.graph()), names);
           })
      .def("extract", [](const Recorder& self, const Ids& inputs, const Ids& results) {
        graph::Extract made = extract(self.graph(), inputs, results);
        return std::pair(std::make_shared<graph::Executable>(std::move(made.graph)), made.sources);
      });
}

}  // namespace naught::python
