// One step of a bitonic network over each row's positions, which are ordered by keys of type T and
// then by themselves. Every exchange puts the lesser first, so a row needs no padding.

typedef struct { i64 count, length, keys_base, positions_base, descending, partner; } Arguments;

FUNCTION int below(T a, T b) { return a < b || (b != b && a == a); }

KERNEL void run(GLOBAL const T* keys, GLOBAL i64* positions, BY_VALUE Arguments arguments) {
  const i64 flat = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  if (flat >= arguments.count) return;
  const i64 row = quotient(flat, arguments.length) * arguments.length;
  const i64 i = flat - row;
  const i64 j = i ^ arguments.partner;
  keys += arguments.keys_base + row;
  positions += arguments.positions_base + row;
  if (j == i) positions[i] = i;  // The launch that starts the sort has no partners.
  if (j <= i || j >= arguments.length) return;
  const i64 p = positions[i];
  const i64 q = positions[j];
  const T first = keys[arguments.descending ? q : p];
  const T second = keys[arguments.descending ? p : q];
  if (below(second, first) || (!below(first, second) && q < p)) {
    positions[i] = q;
    positions[j] = p;
  }
}
