#include "core/compact.h"

#include "core/map.h"

namespace naught {
namespace {

/// Packs `source`, or spreads it back out; each is the other's gradient.
Tensor compact(const Tensor& source, const Tensor& mask, const Selection& selection, bool spreads) {
  const Tensor dense = dense_copy_if_needed(source);
  const Array& from = array_of(dense);
  Tensor result =
      make_tensor(from.backend(), spreads ? mask.shape() : Shape{selection.count}, from.dtype);
  const Array& to = array_of(result);
  apply(
      to.shape.product(), from.shape.product(), [&] { fill(result, 0); },
      [&](NonEmpty proof) {
        from.backend().compact({proof, mask.numel(), size_of(from.dtype), array_of(mask).address(),
                                selection, (spreads ? to : from).address(),
                                (spreads ? from : to).address(), spreads});
      });
  Node* node = record(result, {dense}, [selection, spreads](Backward& step) {
    step.give(0, compact(step.grad(), step.saved(0), selection, !spreads));
  });
  if (node != nullptr) node->save_constant(mask);
  return result;
}

}  // namespace

Tensor compress(const Tensor& x, const Tensor& mask, std::optional<int64_t> known_count) {
  const Tensor flags = dense_copy_if_needed(mask);
  const Array& array = array_of(flags);
  check_same_device(array_of(x).backend(), array.backend());
  Selection selection{known_count.value_or(Rehearsal::size())};
  apply(
      1, flags.numel(), [&] { selection.count = 0; },
      [&](NonEmpty proof) {
        selection = array.backend().count(proof, array.address(), flags.numel(), known_count);
      });
  return compact(x, flags, selection, /*spreads=*/false);
}

}  // namespace naught
