#include <filesystem>

#include "base/call.h"
#include "bindings.h"
#include "graph/interpreter.h"
#include "naught/error.h"

namespace naught::python {

namespace {

/// A message may quote bytes of a damaged file.
void raise_as(PyObject* type, std::string_view message) {
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
  if (text) PyErr_SetObject(type, text.ptr());
}

}  // namespace

void raise_current_exception() {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::filesystem::filesystem_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
  } catch (const graph::ZeroDivisionError& error) {
    raise_as(PyExc_ZeroDivisionError, error.what());
  } catch (const ValueError& error) {
    raise_as(PyExc_ValueError, error.what());
  } catch (const TypeError& error) {
    raise_as(PyExc_TypeError, error.what());
  } catch (const IndexError& error) {
    raise_as(PyExc_IndexError, error.what());
  } catch (const MemoryError& error) {
    raise_as(PyExc_MemoryError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_Format(PyExc_MemoryError, "out of memory");
  } catch (const std::exception& error) {
    raise_as(PyExc_RuntimeError, error.what());
  }
}

}  // namespace naught::python

NB_MODULE(_C, module) {
  using namespace naught;
  using namespace naught::python;

  // Tensors in module-level variables are often still alive when Python exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& exception, void* /*payload*/) {
    try {
      std::rethrow_exception(exception);
    } catch (const Error&) {
      raise_current_exception();
    } catch (const std::filesystem::filesystem_error&) {
      raise_current_exception();
    }
  });
  LongCall::install({
      .leave = []() -> void* { return PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr; },
      .reenter = [](void* state) { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); },
      .poll =
          [] {
            if (PyGILState_Check() == 0) return;
            { const LongCall others_may_run; }
            if (PyErr_CheckSignals() != 0) nb::raise_python_error();
          },
  });

  module.attr("__version__") = NAUGHT_VERSION;
  bind_tensor_type(module);
  bind_framework(module);
  bind_tensor_members();
  bind_operators(module);
  bind_autograd(module);
  bind_arrays(module);
  bind_devices(module);
  bind_distributed(module);
  bind_files(module);
  bind_graphs(module);
  bind_recorder(module);
  bind_auto_cast(module);
  bind_replay(module);
  bind_tracing(module);
}
