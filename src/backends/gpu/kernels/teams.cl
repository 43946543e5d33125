// How threads share out [outer, length, inner] lanes. A team of threads works along one chunk of
// one strip of lanes. Neighbouring threads take neighbouring strips where that follows memory.

typedef struct {
  i64 outer, length, inner;
  i64 strips;         // To each outer position
  i64 chunks, chunk;  // Their number and length
  i64 side_bits, team_bits;  // Logarithms of the teams side by side, and of a team's size
} Teams;

typedef struct {
  i64 outer, strip, chunk, begin, end;
  int member;  // Within the team; the next member is `1 << side_bits` threads on
  int active;
} Seat;

FUNCTION Seat take_seat(const Teams* teams) {
  const int thread = LOCAL_ID;
  const int bits = teams->side_bits + teams->team_bits;
  const i64 band = quotient(GROUP_ID, teams->chunks);
  const i64 lane = band * (GROUP_SIZE >> teams->team_bits) + (thread >> bits << teams->side_bits) +
                   (thread & ((1 << teams->side_bits) - 1));
  Seat seat;
  seat.outer = quotient(lane, teams->strips);
  seat.strip = lane - seat.outer * teams->strips;
  seat.chunk = GROUP_ID - band * teams->chunks;
  seat.begin = seat.chunk * teams->chunk;
  seat.end = SMALLER(seat.begin + teams->chunk, teams->length);
  seat.member = (thread & ((1 << bits) - 1)) >> teams->side_bits;
  seat.active = seat.outer < teams->outer;
  return seat;
}
