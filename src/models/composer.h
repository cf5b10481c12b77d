/* What a model adds to a graph besides operators: ports, regions and state. */
#pragma once

#include "graph/composer.h"

/* These give back the number of the port. An input belongs to the frame, unless it is told its rate. */
int tc_compose_input(tc_composer *c, const char *name, tc_dtype dtype, tc_shape shape, tc_value **input);
int tc_compose_input_at(tc_composer *c, tc_rate rate, const char *name, tc_dtype dtype, tc_shape shape,
                        tc_value **input);
int tc_compose_output(tc_composer *c, const char *name, tc_value *value);

/* Does what tc_graph_claim_region() does. */
void tc_compose_region(tc_composer *c, const char *name, tc_value *const *ends, int count);
#define TC_REGION(c, name, ...)                                                                                        \
    tc_compose_region(c, name, (tc_value *[]){__VA_ARGS__}, sizeof((tc_value *[]){__VA_ARGS__}) / sizeof(tc_value *))

tc_value *tc_compose_state(tc_composer *c, const char *name, tc_shape shape);

/* A Store is told its region, since it has no output to be claimed by. */
void tc_compose_store(tc_composer *c, tc_value *state, tc_value *value, tc_value *entry, int region);

/* These convert between a map [1, C, H, W] and its cells, [H W, C]. The map is NHWC, so nothing moves. */
tc_value *tc_compose_cells(tc_composer *c, tc_value *map);
tc_value *tc_compose_map(tc_composer *c, tc_value *cells, int64_t height, int64_t width);
