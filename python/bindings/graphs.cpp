#include "graphs.h"

#include <nanobind/stl/filesystem.h>

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "bindings.h"
#include "graph/interpreter.h"
#include "io/saved_model.h"

// Running graphs, and their files.

namespace naught::python {
namespace {

using graph::Executable;
using io::SavedModel;
using Weights = std::vector<std::tuple<std::string, std::string, Tensor>>;

nb::object run_on(const Executable& self, const nb::list& inputs, Place place) {
  std::vector<graph::Datum> data;
  for (const nb::handle input : inputs) data.push_back(datum_from(input));
  const DeviceGuard device(place);
  return run_graph(self, data);
}

void bind_models(nb::module_& module) {
  nb::class_<InputSpec>(module, "InputSpec")
      .def("__init__",
           [](InputSpec* self, std::string name, const std::vector<int64_t>& shape, DType dtype) {
             new (self) InputSpec{std::move(name), Shape(shape), dtype};
           })
      .def_ro("name", &InputSpec::name)
      .def_prop_ro("shape", [](const InputSpec& self) { return to_python(self.shape); })
      .def_ro("dtype", &InputSpec::dtype)
      .def("check", &InputSpec::check);

  nb::class_<SavedModel>(module, "SavedModel")
      .def_prop_ro("executable", [](const SavedModel& self) { return self.executable; })
      .def("__deepcopy__", [](const SavedModel& self, nb::handle /*memo*/) { return self; })
      .def_ro("structure", &SavedModel::structure)
      .def_prop_ro(
          "result_count",
          [](const SavedModel& self) { return self.executable->graph().body.results.size(); })
      .def("inputs",
           [](const SavedModel& self) {
             nb::list specs;
             for (size_t k = 0; k < self.input_names.size(); ++k) specs.append(self.input(k));
             return specs;
           })
      .def("take_weights",
           [](SavedModel& self) {
             Weights weights;
             for (const auto& [name, role, value] : std::exchange(self.weights, {})) {
               weights.emplace_back(name, role, value);
             }
             return weights;
           })
      .def("run", &SavedModel::run);

  module.def("read_model", io::read_model);
  module.def(
      "write_model",
      [](const std::filesystem::path& path, std::shared_ptr<const Executable> executable,
         std::vector<std::string> input_names, const Weights& weights, std::string structure) {
        SavedModel model{std::move(executable), std::move(input_names), {}, std::move(structure)};
        for (const auto& [name, role, value] : weights) {
          model.weights.push_back({name, role, value});
        }
        io::write_model(path, model);
      });
}

}  // namespace

graph::Datum datum_from(nb::handle object) {
  if (is_tensor(object)) return unwrap(object);
  const auto number = read_number(object);
  if (!number) fail<TypeError>("a graph takes tensors and numbers, not {}", type_of(object));
  return *number;
}

nb::object to_python(const graph::Datum& datum) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  if (tensor == nullptr) return to_python(std::get<Scalar>(datum));
  return tensor->defined() ? wrap(*tensor) : nb::none();
}

nb::object run_graph(const Executable& executable, std::span<const graph::Datum> inputs) try {
  nb::list results;
  for (const graph::Datum& result : executable.run(inputs)) results.append(to_python(result));
  return results;
} catch (const graph::Miss& miss) {
  if (miss.check < 0) throw;
  return nb::make_tuple(miss.check, to_python(miss.found));
}

void bind_graphs(nb::module_& module) {
  nb::class_<Executable>(module, "Executable")
      .def("run", run_on)
      .def_prop_ro("differentiates", &Executable::differentiates)
      .def_prop_ro("step_count", &Executable::step_count)
      .def("__str__", [](const Executable& self) { return listing(self.graph()); });
  bind_models(module);
}

}  // namespace naught::python
