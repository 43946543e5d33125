// Folds OUTPUT, whose type is Computed, into Totals with `combine` from `identity`; `finish` turns
// one into a Result. With several chunks it writes [outer, chunks, inner] partial results instead.

typedef struct { i64 origin, divisor, result_base; Teams teams; Walk walk; } Arguments;

KERNEL void run(INPUTS(BUFFER) GLOBAL Result* result, GLOBAL Computed* partials, GLOBAL i64* fault,
                BY_VALUE Arguments arguments) {
  SHARED Total shared[GROUP_SIZE];
  const Walk* walk = &arguments.walk;
  const Teams* teams = &arguments.teams;
  const Seat seat = take_seat(teams);
  // A thread's consecutive elements lie along the length if nothing is inside it.
  const int along = teams->inner == 1;
  const int rows = along ? WIDTH : 1;
  const i64 column = seat.strip * WIDTH;
  const int columns = SMALLER(teams->inner - column, WIDTH);

  Total totals[WIDTH];
  UNROLL for (int j = 0; j < WIDTH; ++j) totals[j] = identity();
  const i64 end = seat.active ? seat.end : 0;
  const i64 step = rows << teams->team_bits;
  const i64 gap = step * teams->inner;
  Values queue[TURNS];
  int queued = 0;
  NO_UNROLL for (i64 row = seat.begin + seat.member * rows; row < end; row += step) {
    const i64 first = (seat.outer * teams->length + row) * teams->inner + column;
    const int count = along ? SMALLER(end - row, WIDTH) : columns;
    if (queued == 0 && walk->plain && count == WIDTH && (first | gap) % WIDTH == 0 &&
        row + (TURNS - 1) * step + rows <= end) {
      const i64 start = first;
      FILL_QUEUE(start, gap)
      queued = TURNS;
    }
    Values values;
    if (queued > 0) {
      TAKE_FROM_QUEUE
      --queued;
    } else LOAD_INPUTS
    UNROLL for (int j = 0; j < WIDTH; ++j) {
      if (j >= count) continue;
      evaluate(&values, j, first + j, walk, fault, arguments.origin);
      totals[j] = combine(totals[j], widen(OUTPUT.v[j]));
    }
  }
  if (along) {
    UNROLL for (int j = 1; j < WIDTH; ++j) totals[0] = combine(totals[0], totals[j]);
  }

  NO_UNROLL for (int j = 0; j < (along ? 1 : WIDTH); ++j) {
    Total total = totals[0];
    UNROLL for (int k = 1; k < WIDTH; ++k) totals[k - 1] = totals[k];
    for (int reach = 1 << teams->team_bits >> 1; reach > 0; reach >>= 1) {
      if (seat.member >= reach && seat.member < 2 * reach) shared[LOCAL_ID] = total;
      BARRIER;
      if (seat.member < reach) total = combine(total, shared[LOCAL_ID + (reach << teams->side_bits)]);
    }
    BARRIER;
    if (seat.active && seat.member == 0 && j < columns) {
      const i64 at = (seat.outer * teams->chunks + seat.chunk) * teams->inner + column + j;
      if (teams->chunks > 1) {
        partials[at] = narrow(total);
      } else {
        result[arguments.result_base + at] = finish(total, (widest)arguments.divisor);
      }
    }
  }
}
