#include "core/journal.h"

#include "core/map.h"

namespace naught {

constinit thread_local Journal* Journal::current_ = nullptr;

Journal::Journal(int64_t room)
    : outer_(std::exchange(current_, this)),
      room_(room),
      epoch_(Storage::start_epoch()),
      first_node_(Node::next_sequence()) {}

Journal::~Journal() {
  current_ = outer_;
  if (outer_ == nullptr || Rehearsal::active()) return;
  outer_->reversible_ &= can_undo();
  std::ranges::move(restores_, std::back_inserter(outer_->restores_));
}

bool Journal::is_older(const Tensor& tensor) const {
  return impl_of(tensor).array.storage->epoch() < epoch_;
}

void Journal::note_write(const Tensor& destination, bool recorded) {
  if (!is_older(destination) || !reversible_ || Rehearsal::active()) return;
  if (recorded) return note_irreversible();
  room_ -= destination.numel() * size_of(destination.dtype());
  if (room_ < 0) return on_undo([] { /* It still counts as a change. */ });
  const Tensor memory = destination.detach();
  on_undo([memory, old = copy(memory, memory.dtype())] { map_into(memory, kIdentity, {old}); });
}

void Journal::note_rebinding(const Tensor& tensor) {
  if (is_older(tensor)) note_irreversible();
}

void Journal::undo() {
  for (auto left = std::exchange(restores_, {}); !left.empty(); left.pop_back()) left.back()();
  restores_.clear();  // Restoring is itself a change.
}

}  // namespace naught
