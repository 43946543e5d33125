#include "naught/device.h"

#include "base/fail.h"
#include "core/node.h"

namespace naught {

std::shared_ptr<Stream> make_stream(Place place, bool urgent, bool blocking) {
  return backend_for(place).queues().make_stream(urgent, blocking);
}

std::shared_ptr<Event> make_event(Place place, bool timing, bool blocking) {
  return backend_for(place).queues().make_event(timing, blocking);
}

std::shared_ptr<Stream> current_stream(Place place) {
  return backend_for(place).queues().current_stream();
}

void set_stream(std::shared_ptr<Stream> stream) {
  const Call call;
  if (!stream) fail<ValueError>("the stream is null");
  Queues& queues = backend_for(stream->place()).queues();
  queues.set_stream(std::move(stream));
}

Tensor pin_memory(const Tensor& x) {
  const Call call;
  const std::shared_ptr<void> memory =
      backend_for({DeviceKind::gpu}).queues().allocate_pinned(x.numel() * size_of(x.dtype()));
  x.copy_to_host(memory.get(), x.dtype());
  Tensor pinned = Tensor::from_memory(memory.get(), x.shape(), contiguous_strides(x.shape()),
                                      x.dtype(), memory);
  record(pinned, {x},
         [source = x.place()](Backward& step) { step.give(0, step.grad().to(source)); });
  return pinned;
}

DeviceStats device_stats(Place place) { return backend_for(place).stats(); }

}  // namespace naught
