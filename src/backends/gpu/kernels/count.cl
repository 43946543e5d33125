typedef struct { i64 length, mask_base; } Arguments;

KERNEL void run(GLOBAL const u8* mask, GLOBAL i64* counts, BY_VALUE Arguments arguments) {
  SHARED u64 shared[GROUP_SIZE];
  int count = 0;
  UNROLL for (int round = 0; round < ROUNDS; ++round) {
    count += count_bits(read_flags(mask + arguments.mask_base, first_of(round), arguments.length));
  }
  u64 total;
  group_sum_before(count, &total, shared);
  if (LOCAL_ID == 0) counts[GROUP_ID] = total;
}
