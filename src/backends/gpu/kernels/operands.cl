// A thread's WIDTH consecutive elements of each operand. The printer lists the operands in memory
// as INPUTS(X) and OUTPUTS(X), with X(number, type).

#define DECLARE_PACK(k, T) typedef PACK(T, WIDTH) Pack##k;
INPUTS(DECLARE_PACK) OUTPUTS(DECLARE_PACK)
#define DECLARE_VALUES(k, T) Pack##k x##k;
typedef struct { INPUTS(DECLARE_VALUES) OUTPUTS(DECLARE_VALUES) } Values;

#define BUFFER(k, T) GLOBAL T* buffer##k,
#define BIT(k, T) | 1 << k
#define WHOLE(k) ((GLOBAL Pack##k*)(buffer##k + walk->operand[k].base + first))
#define LOAD_WHOLE(k, T) if (whole >> k & 1) values.x##k = *WHOLE(k);
#define STORE_WHOLE(k, T) if (whole >> k & 1) STORE_PACK(WHOLE(k), values.x##k);
#define LOAD_ONE(k, T) if (!(whole >> k & 1)) values.x##k.v[j] = buffer##k[cursor.at[k]];
#define STORE_ONE(k, T) if (!(whole >> k & 1)) buffer##k[cursor.at[k]] = values.x##k.v[j];

// Moves `count` elements from position `first` of `walk`: dense operands in one access each, the
// others element by element.
#define MOVE(LIST, MOVE_WHOLE, MOVE_ONE) {                                  \
    const int whole = count == WIDTH && first % WIDTH == 0 ? walk->dense : 0; \
    LIST(MOVE_WHOLE)                                                        \
    if (~whole & (0 LIST(BIT))) {                                           \
      Cursor cursor;                                                        \
      seek(&cursor, walk, first);                                           \
      UNROLL for (int j = 0; j < WIDTH; ++j) {                              \
        if (j > 0 && j < count) advance(&cursor, walk, first + j);          \
        if (j < count) { LIST(MOVE_ONE) }                                   \
      }                                                                     \
    }                                                                       \
  }
#define LOAD_INPUTS MOVE(INPUTS, LOAD_WHOLE, LOAD_ONE)
#define STORE_OUTPUTS MOVE(OUTPUTS, STORE_WHOLE, STORE_ONE)

// Fills `queue` with TURNS sets of inputs, `gap` apart from `start` on. The walk must be plain.
// Asking for them all at once is what keeps the memory busy.
#define LOAD_PLAIN(k, T)                                                     \
  if (walk->dense >> k & 1) {                                                \
    queue[turn].x##k = *WHOLE(k);                                            \
  } else {                                                                   \
    const T only = buffer##k[walk->operand[k].base];                         \
    UNROLL for (int j = 0; j < WIDTH; ++j) queue[turn].x##k.v[j] = only;     \
  }
#define FILL_QUEUE(start, gap)                     \
  UNROLL for (int turn = 0; turn < TURNS; ++turn) { \
    const i64 first = (start) + turn * (gap);      \
    INPUTS(LOAD_PLAIN)                             \
  }
// Shifting, unlike indexing, lets the queue stay in registers without unrolling the program.
#define TAKE_FROM_QUEUE \
  values = queue[0];    \
  UNROLL for (int next = 1; next < TURNS; ++next) queue[next - 1] = queue[next];
