/* What a layout means in memory. */
#pragma once

#include "passes/target.h"

/* Both layouts put the elements of this shape in the same order: it has one channel, or one pixel. */
bool tc_layouts_coincide(const tc_shape *shape);

/* In elements, for a value that has its buffer to itself. */
void tc_dense_strides(const tc_value *value, int64_t stride[TC_MAX_RANK]);

/* What the device wants of one input of a node. Only feature maps are ever channels-last. */
tc_wants tc_input_wants(const tc_target *target, const tc_node *node, int input);
