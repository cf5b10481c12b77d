/* The tracker's own neck, and the layers that its graphs share. */
#include "models/sam3/parts.h"
#include "models/sam3/tracker/graphs.h"

tc_value *tc_sam3_input(tc_sam3_scope scope, const char *name, tc_dtype dtype, tc_shape shape) {
    tc_value *input;
    tc_compose_input(scope.c, name, dtype, shape, &input);
    return input;
}

int64_t tc_sam3_rows_of(tc_sam3_scope scope, const char *name, int rank) {
    tc_composer *c = scope.c;
    const char *path = tc_sam3_in(scope, "%s", name).path;
    tc_shape shape = {0};
    if (!c->status) c->status = tc_sam3_tensor_shape(scope.checkpoint, path, rank, &shape, c->err);
    return shape.dim[0];
}

tc_value *tc_sam3_fine_norm(tc_sam3_scope norm, tc_value *cells) {
    norm.epsilon = 1e-6F;
    return tc_sam3_norm(norm, cells);
}

tc_value *tc_sam3_activate_map(tc_sam3_scope norm, tc_value *map) {
    tc_composer *c = norm.c;
    if (!map) return NULL;
    tc_value *cells = TC_APPLY(c, TC_OP_GELU, tc_sam3_fine_norm(norm, tc_compose_cells(c, map)));
    return tc_compose_map(c, cells, map->shape.dim[2], map->shape.dim[3]);
}

tc_value *tc_sam3_project(tc_sam3_scope scope, tc_value *cells, int64_t width) {
    return tc_sam3_apply(scope.c, tc_sam3_read_1x1(scope, width, tc_sam3_width_of(cells)), cells);
}

void tc_sam3_build_tracker_neck(tc_sam3_scope root, bool tracks) {
    tc_composer *c = root.c;
    const int width = root.config->fusion.width;
    const tc_sam3_scope neck = tc_sam3_in(root, "tracker_neck");
    tc_value *tokens =
        tc_sam3_input(root, "tokens", TC_F32, TC_SHAPE(tc_sam3_cells(root.config), root.config->vit.width));
    tc_value *features = tc_compose_cells(c, tc_sam3_neck_level(neck, tokens, 0, NULL));
    tc_compose_output(c, "features", features);
    for (int doublings = 1; doublings <= 2; doublings++) {
        const tc_sam3_scope narrower = tc_sam3_in(root, "tracker_model.mask_decoder.conv_s%d", 2 - doublings);
        const tc_sam3_affine narrowing = tc_sam3_read_1x1(narrower, width >> (doublings + 1), width);
        tc_value *map = tc_sam3_neck_level(neck, tokens, doublings, &narrowing);
        tc_compose_output(c, doublings == 1 ? "finer" : "finest", tc_compose_cells(c, map));
    }
    if (!tracks) return;
    tc_value *positions = TC_APPLY(c, TC_OP_MUL, tc_sam3_grid_sines(root, width), tc_compose_float(c, 0.1F));
    const tc_sam3_scope first = tc_sam3_in(root, "tracker_model.memory_attention.layers.0");
    tc_compose_output(c, "queries", tc_sam3_attend_to_self(first, TC_APPLY(c, TC_OP_ADD, features, positions)));
}
