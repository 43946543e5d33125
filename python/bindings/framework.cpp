#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"
#include "base/fail.h"
#include "bindings.h"
#include "naught/cpu.h"
#include "naught/ops/random.h"
#include "naught/print.h"

namespace naught::python {
namespace {

using namespace nb::literals;

void bind_dtypes(nb::module_& module) {
  nb::enum_<DType> type(module, "dtype");
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    type.value(name_of(dtype).data(), dtype);
  }
  type.def_prop_ro("itemsize", size_of);
  // Paddle's spelling, which programs compare with and take apart.
  for (const char* method : {"__repr__", "__str__"}) {
    type.attr(method) =
        nb::cpp_function([](DType dtype) { return describe("paddle.{}", dtype); }, nb::is_method());
  }
  module.def("as_dtype", dtype_from, "dtype"_a.none());
  module.def("get_default_dtype", get_default_dtype);
  module.def(
      "set_default_dtype", [](nb::handle dtype) { set_default_dtype(dtype_from(dtype)); },
      "d"_a.none());
}

void bind_places(nb::module_& module) {
  nb::class_<Place>(module, "Place")
      .def("__init__", [](Place* self, nb::handle name) { new (self) Place(place_from(name)); })
      .def_prop_ro("kind",
                   [](Place self) { return name_of(self).substr(0, name_of(self).find(':')); })
      .def_ro("index", &Place::index)
      .def(
          "__eq__", [](Place a, Place b) { return a == b; }, nb::is_operator())
      .def("__hash__",
           [](Place self) { return 8 * int64_t{self.index} + static_cast<int>(self.kind); })
      .def("__repr__", [](Place self) { return describe("Place({})", self); })
      .def("__reduce__", [](Place self) {
        return nb::make_tuple(nb::type<Place>(), nb::make_tuple(name_of(self)));
      });
  module.def("get_device", get_device);
  module.def(
      "set_device", [](nb::handle place) { set_device(place_from(place)); }, "place"_a.none());
  module.def("synchronize", [](nb::handle place) { synchronize(place_from(place)); });
}

void bind_cpu(nb::module_& module) {
  module.def("get_num_threads", get_num_threads, "The threads that one operator may use.");
  module.def("set_num_threads", set_num_threads, "count"_a);
  module.def("simd_targets", simd_targets, "The instruction sets that can run here, best first.");
  module.def("get_simd_target", get_simd_target);
  module.def("set_simd_target", set_simd_target, "name"_a);
  module.def("memory_stats", [] {
    const MemoryStats stats = memory_stats();
    return nb::module_::import_("builtins")
        .attr("dict")("live"_a = stats.live, "peak"_a = stats.peak, "cached"_a = stats.cached,
                      "cache_limit"_a = stats.cache_limit);
  });
  module.def("reset_peak_memory", reset_peak_memory);
  module.def("empty_cache", empty_cache);
}

}  // namespace

void bind_framework(nb::module_& module) {
  bind_dtypes(module);
  bind_places(module);
  bind_cpu(module);
  module.def("seed",
             [](const nb::int_& value) { seed(PyLong_AsUnsignedLongLongMask(value.ptr())); });
  module.def("get_rng_state", [] {
    const RandomState state = get_rng_state();
    return nb::make_tuple(state.seed, state.offset);
  });
  module.def("set_rng_state", [](uint64_t seed, uint64_t offset) {
    set_rng_state({seed, offset});
  });
  module.def(
      "set_printoptions",
      [](std::optional<int> precision, std::optional<int64_t> threshold,
         std::optional<int64_t> edgeitems, std::optional<bool> sci_mode,
         std::optional<int> linewidth) {
        const PrintOptions old = get_printoptions();
        set_printoptions({precision.value_or(old.precision), threshold.value_or(old.threshold),
                          edgeitems.value_or(old.edgeitems), sci_mode.value_or(old.sci_mode),
                          linewidth.value_or(old.linewidth)});
      },
      "precision"_a = nb::none(), "threshold"_a = nb::none(), "edgeitems"_a = nb::none(),
      "sci_mode"_a = nb::none(), "linewidth"_a = nb::none());
}

}  // namespace naught::python
