#include "backends/gpu/geometry.h"

// Scan, Sort and Compact.

namespace naught::gpu {

void GpuBackend::scan(const ScanPlan& plan) {
  void* scanner = kernel<scan_source>(plan.dtype, plan.factors.has_value(), plan.terms.has_value());
  const int64_t size = size_of(plan.dtype);
  const Teams teams(plan.lanes, scan_width_of(plan.dtype), 1, busy_groups_);
  const Lanes summaries{plan.lanes.outer, teams.chunks, plan.lanes.inner};
  const int64_t bytes =
      teams.chunks > 1 ? summaries.outer * teams.chunks * summaries.inner * size : 0;
  const Storage factors(*this, plan.factors ? bytes : 0);
  const Storage terms(*this, plan.terms ? bytes : 0);
  const Storage states(*this, bytes);

  const auto pass = [&](bool summarises) {
    Arguments arguments;
    intptr_t low_bits = 0;
    for (const Address& address :
         {plan.result, plan.factors.value_or(Address()), plan.terms.value_or(Address())}) {
      arguments.add(arguments.bind(address, size));
      low_bits |= reinterpret_cast<intptr_t>(address.buffer) | address.offset;
    }
    for (const Storage* storage : {&factors, &terms, &states}) arguments.bind({storage->buffer()});
    arguments.add(low_bits % 16 == 0, plan.transposed, summarises);
    teams.add_to(arguments);
    run(scanner, teams.groups, arguments);
  };
  if (teams.chunks > 1) {
    pass(/*summarises=*/true);
    const auto if_used = [](const Storage& storage) {
      return storage.buffer() != nullptr ? std::optional(Address{storage.buffer()}) : std::nullopt;
    };
    scan({plan.proof,
          summaries,
          plan.dtype,
          {states.buffer()},
          if_used(factors),
          if_used(terms),
          false});
  }
  pass(/*summarises=*/false);
}

void GpuBackend::sort(const SortPlan& plan) {
  void* sorter = kernel<sort_source>(plan.dtype);
  const int64_t count = plan.rows * plan.length;
  const auto exchange = [&](int64_t partner) {
    Arguments arguments;
    const int64_t keys = arguments.bind(plan.keys, size_of(plan.dtype));
    const int64_t positions = arguments.bind(plan.positions, sizeof(int64_t));
    arguments.add(count, plan.length, keys, positions, plan.descending, partner);
    run(sorter, ceil_div(count, kGroupSize), arguments);
  };
  exchange(0);
  for (int64_t sorted = 1; sorted < plan.length; sorted *= 2) {
    exchange(2 * sorted - 1);
    for (int64_t distance = sorted / 2; distance > 0; distance /= 2) exchange(distance);
  }
}

Selection GpuBackend::count(NonEmpty proof, Address mask, int64_t length,
                            std::optional<int64_t> known) {
  constexpr int64_t kWord = sizeof(int64_t);
  const int64_t tiles = ceil_div(length, kMaskTile);
  Selection selection{.starts = std::make_shared<Storage>(*this, tiles * kWord)};
  const Address ends{selection.starts->buffer()};
  const Storage counts(*this, tiles > 1 ? tiles * kWord : 0);

  Arguments arguments;
  arguments.add(length, arguments.bind(mask));
  arguments.bind(tiles > 1 ? Address{counts.buffer()} : ends);
  run(kernel<count_source>(), tiles, arguments);
  if (tiles > 1) {
    scan({proof, {1, tiles, 1}, DType::int64, ends, std::nullopt, Address{counts.buffer()}, false});
  }
  selection.count = known.value_or(0);
  if (!known) download(proof, &selection.count, {ends.buffer, (tiles - 1) * kWord}, kWord);
  return selection;
}

void GpuBackend::compact(const CompactPlan& plan) {
  Arguments arguments;
  arguments.add(plan.length, arguments.bind(plan.mask));
  arguments.bind({plan.selection.starts->buffer()});
  arguments.add(arguments.bind(plan.full, plan.element_size));
  arguments.add(arguments.bind(plan.packed, plan.element_size));
  run(kernel<compact_source>(plan.element_size, plan.spreads), ceil_div(plan.length, kMaskTile),
      arguments);
}

}  // namespace naught::gpu
