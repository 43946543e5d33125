// A group takes one tile of a mask, in ROUNDS stretches of which each thread has 4 flags.

#define TILE (GROUP_SIZE * 4 * ROUNDS)
typedef PACK(u8, 4) Flags;

// Bit j is the flag at `first + j`.
FUNCTION int read_flags(GLOBAL const u8* mask, i64 first, i64 length) {
  Flags flags;
  if (first + 4 <= length && (size_t)(mask + first) % 4 == 0) {
    flags = *(GLOBAL const Flags*)(mask + first);
  } else {
    UNROLL for (int j = 0; j < 4; ++j) flags.v[j] = first + j < length ? mask[first + j] : 0;
  }
  int bits = 0;
  UNROLL for (int j = 0; j < 4; ++j) bits |= (flags.v[j] != 0) << j;
  return bits;
}

FUNCTION i64 first_of(int round) { return GROUP_ID * TILE + (round * GROUP_SIZE + LOCAL_ID) * 4; }
