/* One loop nest over several views of a common shape: the form of element-wise operators and of copies. */
#pragma once

#include "engine/capture.h"

enum { TC_ITERATOR_OPERANDS = 4 };

/* Operand 0 is the output, and the axes follow its order in memory, innermost last. Axes that step together in every
 * operand are merged, so dense operands make a single run. There is always at least one axis. */
typedef struct {
    int rank, operands;
    int64_t dim[TC_MAX_RANK];
    int64_t step[TC_ITERATOR_OPERANDS][TC_MAX_RANK]; /* in elements; 0 where an operand is broadcast */
} tc_iterator;

/* The inputs are broadcast to the output's shape. */
tc_iterator tc_iterator_of(const tc_view *out, const tc_view *in, int in_count);

/* Convert, Transpose, Slice or Concat. */
bool tc_node_only_moves(const tc_node *node);

static inline int tc_moved_inputs(const tc_node *node) {
    return node->op->code == TC_OP_CONCAT ? node->input_count : 1;
}

/* Where one input of such a node, a reshape or a DepthToSpace lies and where it must go, as views of one shape.
 * `from->dtype` is TC_NO_DTYPE if it is empty or there already. */
tc_status tc_capture_move(tc_capture *capture, const tc_node *node, int input, tc_view *from, tc_view *to,
                          tc_error *err);
