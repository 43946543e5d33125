// A launch plan on the device. Needs OPERANDS and RANK, the most axes that it holds.

// Axes are innermost first. A plain number keeps its bits in `base` and `stride[0]`.
typedef struct {
  i64 count, rank;
  i64 dense;  // Bit k: operand k is contiguous and aligned
  i64 plain;  // Each operand is dense, or one element throughout
  i64 extent[RANK];
  struct { i64 base, stride[RANK]; } operand[OPERANDS];
} Walk;

// Where each operand is, in elements, and the steps left in the innermost row.
typedef struct { i64 at[OPERANDS], left; } Cursor;

FUNCTION void seek(Cursor* cursor, const Walk* walk, i64 position) {
  UNROLL for (int k = 0; k < OPERANDS; ++k) cursor->at[k] = walk->operand[k].base;
  NO_UNROLL for (int axis = 0; axis < walk->rank; ++axis) {
    const i64 rest = axis + 1 < walk->rank ? quotient(position, walk->extent[axis]) : 0;
    const i64 index = position - rest * walk->extent[axis];
    if (axis == 0) cursor->left = walk->extent[0] - index;
    UNROLL for (int k = 0; k < OPERANDS; ++k) cursor->at[k] += index * walk->operand[k].stride[axis];
    position = rest;
  }
}

// Moves on to `position` from the one before it.
FUNCTION void advance(Cursor* cursor, const Walk* walk, i64 position) {
  if (--cursor->left == 0) {
    seek(cursor, walk, position);
  } else {
    UNROLL for (int k = 0; k < OPERANDS; ++k) cursor->at[k] += walk->operand[k].stride[0];
  }
}
