// A thread takes `turns` sets of elements: 1, or TURNS if the walk is plain and long.

typedef struct { i64 origin, turns; Walk walk; } Arguments;

KERNEL void run(OUTPUTS(BUFFER) INPUTS(BUFFER) GLOBAL i64* fault, BY_VALUE Arguments arguments) {
  const Walk* walk = &arguments.walk;
  const int gap = GROUP_SIZE * WIDTH;
  const i64 start = GROUP_ID * arguments.turns * gap + LOCAL_ID * WIDTH;
  const i64 end = SMALLER((GROUP_ID + 1) * arguments.turns * gap, walk->count);
  const int queued = arguments.turns == TURNS && start + (TURNS - 1) * gap + WIDTH <= end;
  Values queue[TURNS];
  if (queued) { FILL_QUEUE(start, gap) }
  NO_UNROLL for (i64 first = start; first < end; first += gap) {
    const int count = SMALLER(end - first, WIDTH);
    Values values;
    if (queued) { TAKE_FROM_QUEUE } else LOAD_INPUTS
    UNROLL for (int j = 0; j < WIDTH; ++j) {
      if (j < count) evaluate(&values, j, first + j, walk, fault, arguments.origin);
    }
    STORE_OUTPUTS
  }
}
