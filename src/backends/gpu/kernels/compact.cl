// Packs the chosen elements of type T, or SPREADS them back. `ends` holds each tile's running count.

typedef PACK(T, 4) Pack;
typedef struct { i64 length, mask_base, full_base, packed_base; } Arguments;

KERNEL void run(GLOBAL const u8* mask, GLOBAL const i64* ends, GLOBAL T* full, GLOBAL T* packed,
                BY_VALUE Arguments arguments) {
  SHARED u64 shared[GROUP_SIZE];
  const i64 length = arguments.length;
  const i64 start = GROUP_ID > 0 ? ends[GROUP_ID - 1] : 0;
  const int room = ends[GROUP_ID] - start;  // A mask that has changed since must not overrun it.
  full += arguments.full_base;
  packed += arguments.packed_base + start;
  const int aligned = (size_t)full % PACK_ALIGNMENT(T, 4) == 0;

  // One sum serves all the rounds, in 16 bits each.
  int flags[ROUNDS];
  Pack values[ROUNDS];
  u64 counts = 0;
  UNROLL for (int round = 0; round < ROUNDS; ++round) {
    const i64 first = first_of(round);
    flags[round] = read_flags(mask + arguments.mask_base, first, length);
    counts |= (u64)count_bits(flags[round]) << 16 * round;
    if (SPREADS) continue;
    if (aligned && first + 4 <= length) {
      values[round] = *(GLOBAL Pack*)(full + first);
    } else {
      UNROLL for (int j = 0; j < 4; ++j) {
        if (first + j < length) values[round].v[j] = full[first + j];
      }
    }
  }
  u64 totals;
  const u64 before = group_sum_before(counts, &totals, shared);

  int done = 0;
  UNROLL for (int round = 0; round < ROUNDS; ++round) {
    const i64 first = first_of(round);
    const int whole = aligned && first + 4 <= length;
    int at = done + (before >> 16 * round & 0xffff);
    done += totals >> 16 * round & 0xffff;
    UNROLL for (int j = 0; j < 4; ++j) {
      const int chosen = (flags[round] >> j & 1) && at < room;
      if (SPREADS) {
        T value = {0};
        if (chosen) value = packed[at];
        values[round].v[j] = value;
        if (!whole && first + j < length) full[first + j] = value;
      } else if (chosen) {
        packed[at] = values[round].v[j];
      }
      at += chosen;
    }
    if (SPREADS && whole) STORE_PACK((GLOBAL Pack*)(full + first), values[round]);
  }
}
