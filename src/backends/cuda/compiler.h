#pragma once

#include <string>

namespace naught::cuda {

/// The machine code of a shared kernel for an architecture such as 90. It needs no driver.
std::string compile_cubin(const std::string& source, int architecture);

/// The same through a cache on disk, in $NAUGHT_CACHE_DIR, $XDG_CACHE_HOME/naught or
/// ~/.cache/naught. Processes may share it. A damaged entry is built again, and a folder that
/// cannot be written only costs time.
std::string cached_cubin(const std::string& source, int architecture);

}  // namespace naught::cuda
