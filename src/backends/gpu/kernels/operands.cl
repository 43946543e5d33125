// A thread's WIDTH consecutive elements of each operand. The printer lists the operands in memory
// as INPUTS(X) and OUTPUTS(X), with X(number, type).

#define DECLARE_PACK(k, T) typedef PACK(T, WIDTH) Pack##k;
INPUTS(DECLARE_PACK) OUTPUTS(DECLARE_PACK)
#define DECLARE_VALUES(k, T) Pack##k x##k;
typedef struct { INPUTS(DECLARE_VALUES) OUTPUTS(DECLARE_VALUES) } Values;

#define BUFFER(k, T) GLOBAL T* buffer##k,
#define BIT(k, T) | 1 << k
#define WHOLE(k) (*(GLOBAL Pack##k*)(buffer##k + walk->operand[k].base + first))
#define LOAD_WHOLE(k, T) if (whole >> k & 1) values.x##k = WHOLE(k);
#define STORE_WHOLE(k, T) if (whole >> k & 1) WHOLE(k) = values.x##k;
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
