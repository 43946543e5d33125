// h = factor * h + term over elements of type T, whose parts are computed as Part. Steps compose
// into steps, so a team finds each member's starting state by a scan of its own. Without FACTORS
// or TERMS that half of a step is dead code.
//
// With several chunks a first launch `summarises` each as one step, the host scans those, and a
// second launch starts each chunk from its predecessor's state.

#if COMPLEX
typedef struct { Part re, im; } State;
FUNCTION State number(int x) { State z = {(Part)x, 0}; return z; }
FUNCTION State widen(T x) { State z = {x.re, x.im}; return z; }
FUNCTION T narrow(State x) { T z; z.re = x.re; z.im = x.im; return z; }
FUNCTION State plus(State a, State b) { State z = {a.re + b.re, a.im + b.im}; return z; }
FUNCTION State times(State a, State b) {
  State z = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  return z;
}
#else
typedef Part State;
#define number(x) ((State)(x))
#define widen(x) ((State)(x))
#define narrow(x) ((T)(x))
#define plus(a, b) ((a) + (b))
#define times(a, b) ((a) * (b))
#endif

typedef PACK(T, WIDTH) Pack;

FUNCTION Pack in_order(Pack pack, int backwards) {
  Pack ordered;
  UNROLL for (int j = 0; j < WIDTH; ++j) ordered.v[j] = backwards ? pack.v[WIDTH - 1 - j] : pack.v[j];
  return ordered;
}

FUNCTION State take_step(State state, State factor, State term) {
  if (FACTORS) state = times(state, factor);
  return TERMS ? plus(state, term) : state;
}

typedef struct {
  i64 result_base, factor_base, term_base, aligned, transposed, summarises;
  Teams teams;
} Arguments;

KERNEL void run(GLOBAL T* result, GLOBAL T* factors, GLOBAL T* terms, GLOBAL T* chunk_factors,
                GLOBAL T* chunk_terms, GLOBAL T* chunk_states, BY_VALUE Arguments arguments) {
  SHARED State shared_factors[2][FACTORS ? GROUP_SIZE : 1];
  SHARED State shared_terms[2][TERMS ? GROUP_SIZE : 1];
  const Teams* teams = &arguments.teams;
  const Seat seat = take_seat(teams);
  const int team = 1 << teams->team_bits;
  const int next = 1 << teams->side_bits;
  const int backwards = arguments.transposed;
  const i64 stride = backwards ? -teams->inner : teams->inner;
  const i64 lane = (seat.outer * teams->length + (backwards ? teams->length - 1 : 0)) * teams->inner + seat.strip;
  const i64 summary = (seat.outer * teams->chunks + seat.chunk) * teams->inner + seat.strip;
  result += arguments.result_base;
  factors += arguments.factor_base;
  terms += arguments.term_base;

  State carried = number(!TERMS);
  State carried_factor = number(1);
  if (seat.active && seat.chunk > 0 && !arguments.summarises) {
    carried = widen(chunk_states[summary - teams->inner]);
  }
  int side = 0;
  for (i64 tile = seat.begin; tile < seat.end; tile += team * WIDTH) {
    const i64 row = tile + seat.member * WIDTH;
    const int count = seat.active ? SMALLER(LARGER(seat.end - row, 0), WIDTH) : 0;
    const i64 first = lane + row * stride;
    const i64 low = backwards ? first - (WIDTH - 1) : first;
    const int whole = arguments.aligned && count == WIDTH && teams->inner == 1 && low % WIDTH == 0;
    Pack a, b;
    if (FACTORS && whole) {
      a = in_order(*(GLOBAL Pack*)(factors + low), backwards);
      if (backwards) {  // Each step takes the factor of the one before.
        UNROLL for (int j = WIDTH - 1; j > 0; --j) a.v[j] = a.v[j - 1];
        if (row > 0) a.v[0] = factors[first + 1];
      }
    }
    if (TERMS && whole) b = in_order(*(GLOBAL Pack*)(terms + low), backwards);
    UNROLL for (int j = 0; j < WIDTH && !whole; ++j) {
      const int lag = backwards && row + j > 0;
      if (FACTORS) a.v[j] = j < count ? factors[first + (j - lag) * stride] : narrow(number(1));
      if (TERMS) b.v[j] = j < count ? terms[first + j * stride] : narrow(number(0));
    }
    // The first term has no state before it, so its factor must not count, even if infinite.
    if (FACTORS && TERMS && row == 0) a.v[0] = narrow(number(1));

    State factor = FACTORS ? widen(a.v[0]) : number(1);
    State term = TERMS ? widen(b.v[0]) : number(0);
    UNROLL for (int j = 1; j < WIDTH; ++j) {
      if (FACTORS) factor = times(factor, widen(a.v[j]));
      if (TERMS) term = take_step(term, widen(a.v[j]), widen(b.v[j]));
    }
    // The first member takes in the carried state, and from there the scan yields states.
    if (seat.member == 0) {
      if (TERMS && row > 0) term = take_step(carried, factor, term);
      if (FACTORS) factor = times(TERMS ? carried_factor : carried, factor);
    }
#define PUBLISH                                               \
  side = !side;                                               \
  if (FACTORS) shared_factors[side][LOCAL_ID] = factor;       \
  if (TERMS) shared_terms[side][LOCAL_ID] = term;             \
  BARRIER;
#define STATE_OF(thread) (TERMS ? shared_terms[side][thread] : shared_factors[side][thread])
    for (int reach = 1; reach < team; reach <<= 1) {
      PUBLISH
      if (seat.member >= reach) {
        const int earlier = LOCAL_ID - reach * next;
        if (TERMS) term = take_step(shared_terms[side][earlier], factor, term);
        if (FACTORS) factor = times(shared_factors[side][earlier], factor);
      }
    }
    PUBLISH
    State state = seat.member == 0 ? carried : STATE_OF(LOCAL_ID - next);
    const int last = LOCAL_ID + (team - 1 - seat.member) * next;
    carried = STATE_OF(last);
    if (FACTORS) carried_factor = shared_factors[side][last];

    if (!arguments.summarises) {
      Pack h;
      UNROLL for (int j = 0; j < WIDTH; ++j) {
        state = take_step(state, widen(a.v[j]), widen(b.v[j]));
        h.v[j] = narrow(state);
        if (!whole && j < count) result[first + j * stride] = h.v[j];
      }
      if (whole) STORE_PACK((GLOBAL Pack*)(result + low), in_order(h, backwards));
    }
  }
  if (arguments.summarises && seat.active && seat.member == 0) {
    if (FACTORS) chunk_factors[summary] = narrow(carried_factor);
    if (TERMS) chunk_terms[summary] = narrow(carried);
  }
}
