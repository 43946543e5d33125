#include "backends/cpu/routines/staging.h"

#include "backends/cpu/scratch.h"

namespace naught::cpu {
namespace {

template <int kSlot>
struct Slot;

template <int kSlot>
float* room_for(const Band& band) {
  return reinterpret_cast<float*>(
      thread_scratch<Slot<kSlot>>(round_up(band.size(), kGroup) * sizeof(float)));
}

/// The loops take whole groups, so the last elements pass through one of these.
using Group = std::array<uint16_t, kGroup>;

}  // namespace

const float* read_band(const Array& array, const Band& band, int slot) {
  if (array.dtype == DType::float32) return floats_in(&array) + band.start();
  const uint16_t* halves = array.address().as<uint16_t>() + band.start();
  float* room = slot == 0 ? room_for<0>(band) : room_for<1>(band);
  const Loop widen = find_widen(array.dtype, 0);
  const int64_t whole = band.size() / kGroup * kGroup;
  widen(room, halves, nullptr, nullptr, whole, 1);
  Group rest{};
  std::copy(halves + whole, halves + band.size(), rest.begin());
  widen(room + whole, rest.data(), nullptr, nullptr, band.size() - whole, 1);
  return room;
}

BandWriter::BandWriter(const Array& array, const Band& band) : array_(array), band_(band) {
  constexpr int64_t kLongestStreamed = 1 << 16;
  const bool streams = array.storage->bytes() >= kUncachedBytes && band.size() <= kLongestStreamed;
  room_ = array.dtype != DType::float32 || streams ? room_for<2>(band)
                                                   : floats_in(&array) + band.start();
}

BandWriter::~BandWriter() {
  if (array_.dtype == DType::float32) {
    float* destination = floats_in(&array_) + band_.start();
    if (room_ != destination) stream(destination, room_, band_.size() * size_of(array_.dtype));
    return;
  }
  uint16_t* halves = array_.address().as<uint16_t>() + band_.start();
  const Loop narrow = find_narrow(array_.dtype);
  const int64_t whole = band_.size() / kGroup * kGroup;
  narrow(halves, room_, nullptr, nullptr, whole, 1);
  Group rest;
  narrow(rest.data(), room_ + whole, nullptr, nullptr, band_.size() - whole, 1);
  std::copy_n(rest.begin(), band_.size() - whole, halves + whole);
}

}  // namespace naught::cpu
