#include "io/files.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "bindings.h"
#include "core/tensor_impl.h"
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

/// The bytes at each (start, length), as uint8 on the CPU.
std::vector<Tensor> read_ranges(const Path& path, int descriptor,
                                const std::vector<std::pair<int64_t, int64_t>>& places) {
  std::vector<Tensor> tensors;
  std::vector<io::InputFile::Range> ranges;
  for (const auto& [start, length] : places) {
    tensors.push_back(make_tensor(backend_for({}), Shape{length}, DType::uint8));
    ranges.push_back({start, io::bytes_of(tensors.back())});
  }
  io::InputFile(path, descriptor).read(ranges);
  return tensors;
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("write_atomically", write_atomically);
  module.def("read_ranges", read_ranges);
  module.def("save_safetensors", [](const Path& path, std::map<std::string, Tensor> tensors) {
    save_safetensors(path, {std::move(tensors)});
  });
  module.def("load_safetensors", [](const Path& path) { return load_safetensors(path).tensors; });
}

}  // namespace naught::python
