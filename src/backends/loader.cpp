#include "backends/cpu/backend.h"
#include "base/fail.h"

namespace naught {

Backend& backend_for(Place place) {
  if (place.kind == DeviceKind::cpu) return cpu::backend();
  fail<Error>("no backend for {} is built in", place);
}

}  // namespace naught
