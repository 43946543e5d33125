#include "io/files.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "base/fail.h"
#include "bindings.h"
#include "naught/safetensors.h"

namespace naught::python {
namespace {

using Path = std::filesystem::path;

/// Calls `produce` with a function that appends any contiguous buffer to the new file.
void write_atomically(const Path& path, const nb::callable& produce) {
  // A traceback may keep the function, which must not keep the file.
  const auto file = std::make_shared<io::OutputFile>(path);
  produce(nb::cpp_function([weak = std::weak_ptr(file)](nb::handle data) {
    const std::shared_ptr<io::OutputFile> open = weak.lock();
    if (!open) fail<ValueError>("the file is closed");
    Py_buffer view;
    if (PyObject_GetBuffer(data.ptr(), &view, PyBUF_SIMPLE) != 0) nb::raise_python_error();
    const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&view, PyBuffer_Release);
    open->write({static_cast<const char*>(view.buf), static_cast<size_t>(view.len)});
  }));
  file->commit();
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("write_atomically", write_atomically);
  module.def("save_safetensors", [](const Path& path, std::map<std::string, Tensor> tensors) {
    save_safetensors(path, {std::move(tensors)});
  });
  module.def("load_safetensors", [](const Path& path) { return load_safetensors(path).tensors; });
}

}  // namespace naught::python
