#include <nanobind/stl/shared_ptr.h>

#include "arguments.h"
#include "bindings.h"
#include "naught/device.h"

namespace naught::python {

void bind_devices(nb::module_& module) {
  nb::class_<Stream>(module, "Stream")
      .def_prop_ro("place", &Stream::place)
      .def_prop_ro("handle", &Stream::handle)
      .def("query", &Stream::query)
      .def("synchronize", &Stream::synchronize)
      .def("wait_event", &Stream::wait_event)
      // Shares the C++ pointer, since the thread that keeps it may outlive the interpreter.
      .def("make_current", [](Stream& self) { set_stream(self.shared_from_this()); });
  nb::class_<Event>(module, "Event")
      .def("record", &Event::record)
      .def("query", &Event::query)
      .def("synchronize", &Event::synchronize)
      .def("elapsed_time", &Event::elapsed_time);
  module.def("make_stream", make_stream);
  module.def("make_event", make_event);
  module.def("current_stream", current_stream);
  module.def("pin_memory", pin_memory);
  module.def("device_stats", [](Place place) {
    const DeviceStats stats = device_stats(place);
    nb::dict counts;
    counts["launches"] = stats.launches;
    counts["compilations"] = stats.compilations;
    counts["downloads"] = stats.downloads;
    return counts;
  });
}

}  // namespace naught::python
