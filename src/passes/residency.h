/* Decides which buffers get a device's fast memory, which is the start of its transient memory. */
#pragma once

#include "passes/packing.h"
#include "passes/plan.h"

/* Does as tc_pack_buffers(), with the heats that make the nodes wait least for slow memory. `homes` has each value's
 * buffer by its id, or NULL if the value is not transient. */
size_t tc_pack_for_residency(const tc_graph *graph, const tc_target *target, const tc_plan *plan,
                             tc_buffer *const *homes, tc_buffer **buffers, int count);
