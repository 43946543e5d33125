// Gather and scatter. Operand 0 is dense and operand 1 is indexed by those in INDICES(X).
//
// For the last of several writes to one element to win, as on the CPU, writing takes three launches:
// clear the element's entry in `writers`, raise it to each writer's position, and let that one write.

#define GATHER 0
#define ADD 1
#define WRITE 2
#define FOLD 3

typedef struct { i64 phase, writers_base, strides[OPERANDS - 2]; Walk walk; } Arguments;

#define BUFFER(k) GLOBAL const i64* index##k,
#define JUMP(k) at += index##k[cursor.at[k]] * arguments.strides[k - 2];

KERNEL void run(GLOBAL T* dense, GLOBAL T* indexed, INDICES(BUFFER) GLOBAL i64* writers,
                GLOBAL const i64* fault, BY_VALUE Arguments arguments) {
  const i64 position = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  if (position >= arguments.walk.count) return;
  Cursor cursor;
  seek(&cursor, &arguments.walk, position);
  i64 at = cursor.at[1];
  INDICES(JUMP)
#if MODE == GATHER
  dense[cursor.at[0]] = indexed[at];
#elif MODE == ADD
  UNROLL for (int part = 0; part < PARTS; ++part) {
    JOIN(add_, T)(indexed + at * PARTS + part, dense[cursor.at[0] * PARTS + part]);
  }
#elif MODE == FOLD
  GLOBAL BITS* target = (GLOBAL BITS*)(indexed + at);
  const T value = dense[cursor.at[0]];
  union { T value; BITS bits; } old, fresh;
  BITS seen = *(volatile GLOBAL BITS*)target;
  do {
    old.bits = seen;
    fresh.value = COMBINE(old.value, value);
    if (fresh.bits != old.bits) seen = JOIN(exchange_, BITS)(target, old.bits, fresh.bits);
  } while (seen != old.bits);
#else
  GLOBAL i64* writer = writers + arguments.writers_base + at;
  if (arguments.phase == 0) *writer = 0;
  if (arguments.phase == 1) raise_to(writer, position);
  // A bad index must leave the tensor as it was.
  if (arguments.phase == 2 && *writer == position && *fault == 0) indexed[at] = dense[cursor.at[0]];
#endif
}
