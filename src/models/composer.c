#include "models/composer.h"

int tc_compose_input(tc_composer *c, const char *name, tc_dtype dtype, tc_shape shape, tc_value **input) {
    return tc_compose_input_at(c, TC_RATE_FRAME, name, dtype, shape, input);
}

int tc_compose_input_at(tc_composer *c, tc_rate rate, const char *name, tc_dtype dtype, tc_shape shape,
                        tc_value **input) {
    *input = NULL;
    if (!c->status) c->status = tc_graph_add_input(c->graph, name, dtype, shape, rate, input, c->err);
    return c->graph->inputs.count - 1;
}

int tc_compose_output(tc_composer *c, const char *name, tc_value *value) {
    if (!c->status) c->status = tc_graph_add_output(c->graph, name, value, c->err);
    return c->graph->outputs.count - 1;
}

void tc_compose_region(tc_composer *c, const char *name, tc_value *const *ends, int count) {
    if (!c->status) c->status = tc_graph_claim_region(c->graph, name, ends, count, c->err);
}

tc_value *tc_compose_state(tc_composer *c, const char *name, tc_shape shape) {
    tc_value *state = NULL;
    if (!c->status) c->status = tc_graph_add_state(c->graph, name, TC_F32, shape, &state, c->err);
    return state;
}

void tc_compose_store(tc_composer *c, tc_value *state, tc_value *value, tc_value *entry, int region) {
    TC_APPLY(c, TC_OP_STORE, state, value, entry);
    if (!c->status) c->graph->nodes.at[c->graph->nodes.count - 1]->region = region;
}

tc_value *tc_compose_cells(tc_composer *c, tc_value *map) {
    if (!map) return NULL;
    return tc_compose_reshape(c, tc_compose_transpose(c, map, TC_SHAPE(0, 2, 3, 1)), TC_SHAPE(-1, map->shape.dim[1]));
}

tc_value *tc_compose_map(tc_composer *c, tc_value *cells, int64_t height, int64_t width) {
    return tc_compose_transpose(c, tc_compose_reshape(c, cells, TC_SHAPE(1, height, width, -1)), TC_SHAPE(0, 3, 1, 2));
}
