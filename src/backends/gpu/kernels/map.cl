typedef struct { i64 origin; Walk walk; } Arguments;

KERNEL void run(OUTPUTS(BUFFER) INPUTS(BUFFER) GLOBAL i64* fault, BY_VALUE Arguments arguments) {
  const Walk* walk = &arguments.walk;
  const i64 first = (GROUP_ID * GROUP_SIZE + LOCAL_ID) * WIDTH;
  if (first >= walk->count) return;
  const int count = SMALLER(walk->count - first, WIDTH);
  Values values;
  LOAD_INPUTS
  UNROLL for (int j = 0; j < WIDTH; ++j) {
    if (j < count) evaluate(&values, j, first + j, walk, fault, arguments.origin);
  }
  STORE_OUTPUTS
}
