/* Words for the vector unit. A vector is the even or the odd columns of a quad, which is four rows of the open block.
 * Registers 0 to 6 are the kernel's. The last keeps the largest magnitude that was to be stored in fp16. */
#pragma once

#include "devices/blackhole/assembler/blocks.h"

enum { TC_BH_ODD = 2, TC_BH_QUAD = 4 };
enum { TC_BH_MINUS_PRODUCT = 1, TC_BH_MINUS_TERM = 2 };

/* The form that most words have: a register to write, one to read, a mode and a constant. */
void tc_bh_vector(tc_bh_assembler *a, tc_bh_opcode opcode, int to, int from, int mode, int constant);

/* `at` is a quad's first row, plus TC_BH_ODD for its odd columns. In a loop it counts from the turn's own place. */
void tc_bh_get(tc_bh_assembler *a, int reg, int64_t at);
void tc_bh_put(tc_bh_assembler *a, int reg, int64_t at);

void tc_bh_set_bits(tc_bh_assembler *a, int reg, uint32_t bits);
void tc_bh_set(tc_bh_assembler *a, int reg, float value);

/* Sets one of the registers from REG_CONSTANTS on, through register 0. */
void tc_bh_set_constant(tc_bh_assembler *a, int reg, float value);

/* to = x y + term. Any NaN comes out positive, and so greater than every number. */
void tc_bh_multiply_add(tc_bh_assembler *a, int to, int x, int y, int term, int signs);

static inline void tc_bh_times(tc_bh_assembler *a, int to, int x, int y) {
    tc_bh_multiply_add(a, to, x, y, REG_ZERO, 0);
}
static inline void tc_bh_plus(tc_bh_assembler *a, int to, int x, int y) { tc_bh_multiply_add(a, to, x, REG_ONE, y, 0); }
static inline void tc_bh_minus(tc_bh_assembler *a, int to, int x, int y) {
    tc_bh_multiply_add(a, to, x, REG_ONE, y, TC_BH_MINUS_TERM);
}
static inline void tc_bh_move(tc_bh_assembler *a, int to, int from) { tc_bh_vector(a, SFPMOV, to, from, 0, 0); }
static inline void tc_bh_magnitude(tc_bh_assembler *a, int to, int from) { tc_bh_vector(a, SFPSETSGN, to, from, 1, 0); }
static inline void tc_bh_add_bits(tc_bh_assembler *a, int to, int from) { tc_bh_vector(a, SFPIADD, to, from, 4, 0); }

/* Leaves the lesser in `low` and the greater in `high`. */
static inline void tc_bh_sort(tc_bh_assembler *a, int low, int high) { tc_bh_vector(a, SFPSWAP, low, high, 1, 0); }

/* Each of these leaves fewer lanes at work, until tc_bh_end_if(). */
static inline void tc_bh_if_greater(tc_bh_assembler *a, int x, int y) { tc_bh_vector(a, SFPGT, x, y, 1, 0); }
static inline void tc_bh_if_at_most(tc_bh_assembler *a, int x, int y) { tc_bh_vector(a, SFPLE, x, y, 1, 0); }
static inline void tc_bh_if_negative(tc_bh_assembler *a, int x) { tc_bh_vector(a, SFPSETCC, 0, x, 0, 0); }
void tc_bh_if_columns(tc_bh_assembler *a, int64_t at, int64_t first, int64_t end, int spare);
void tc_bh_if_rows(tc_bh_assembler *a, int64_t rows, int spare); /* the first so many of a quad */
void tc_bh_if_nan(tc_bh_assembler *a, int x, int spare, int other_spare);
static inline void tc_bh_end_if(tc_bh_assembler *a) { tc_bh_vector(a, SFPENCC, 0, 0, 0, 0); }

/* Each lane gets the number of its even column. */
void tc_bh_columns(tc_bh_assembler *a, int reg);

/* Moves each lane to the next of its row, so many times. The last comes round. */
void tc_bh_rotate(tc_bh_assembler *a, int to, int from, int64_t lanes);

/* to = the greater of the two, the lesser, or their sum. `from` may change. */
typedef enum { TC_BH_FOLD_GREATEST, TC_BH_FOLD_LEAST, TC_BH_FOLD_SUM } tc_bh_folding;
void tc_bh_fold_in(tc_bh_assembler *a, tc_bh_folding kind, int to, int from);

/* Each lane gets that of its whole row. It changes register 1. */
void tc_bh_fold_across(tc_bh_assembler *a, tc_bh_folding kind, int reg);

/* The columns of a face from `first` on, if there are any, get the value. It changes registers 0 and 1. */
void tc_bh_fill_columns(tc_bh_assembler *a, int64_t first_row, int64_t rows, int64_t first, float value);

/* Each lane gets the first of its row. */
void tc_bh_spread(tc_bh_assembler *a, int reg, int spare);

/* These end a loop that tc_bh_begin_loop() began, whose turns are the vectors, the quads or the octets of so many rows.
 */
void tc_bh_for_vectors(tc_bh_assembler *a, int64_t rows);
void tc_bh_for_quads(tc_bh_assembler *a, int64_t rows);
void tc_bh_for_octets(tc_bh_assembler *a, int64_t rows);

/* The packer would store a number that is too large for fp16 as its largest, so the faces are looked at first. After a
 * Relu, only positive numbers count. */
void tc_bh_watch_overflow(tc_bh_assembler *a, tc_bh_faces faces, int64_t channels, bool applies_relu);

/* This ends every program: NC reports what the watch has found. */
void tc_bh_report_overflow(tc_bh_assembler *a);
