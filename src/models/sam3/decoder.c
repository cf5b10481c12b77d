/* The decoder, which refines a box for each query, and the queries' scores. Its first row is the presence token.
 * That has a box too, which nothing heeds, so that every step has the same rows and the passes can chain them.
 * The first layer starts from weights alone, so the builder computes it up to where it meets the prompt. */
#include <math.h>

#include "models/sam3/parts.h"

static const float most_logit = 12, most_presence = 10, least_share = 1e-3F;

static tc_value *with_number(tc_composer *c, tc_opcode code, tc_value *x, float number) {
    return TC_APPLY(c, code, x, tc_compose_float(c, number));
}

static tc_value *clamp(tc_composer *c, tc_value *x, float most) {
    return TC_APPLY(c, TC_OP_CLIP, x, tc_compose_float(c, -most), tc_compose_float(c, most));
}

/* Zeroes the presence token's share of the rows, which is the first. */
static tc_value *without_presence(tc_sam3_scope scope, tc_value *x) {
    const int64_t rows = x ? x->shape.dim[0] : 0;
    float *kept;
    tc_value *mask = tc_sam3_table(scope, TC_SHAPE(rows, 1), &kept);
    for (int64_t row = rows / (1 + scope.config->queries); mask && row < rows; row++) kept[row] = 1;
    return TC_APPLY(scope.c, TC_OP_MUL, x, mask);
}

/* Goes from [Q, (x, y, width, height)] to [Q, (low, high), (x, y)]. */
static tc_value *corners_of(tc_composer *c, tc_value *boxes) {
    boxes = tc_compose_reshape(c, boxes, TC_SHAPE(-1, 2, 2));
    tc_value *centres = tc_compose_slice(c, boxes, 1, 0, 1), *sizes = tc_compose_slice(c, boxes, 1, 1, 2);
    tc_value *halves = tc_compose_constant(c, TC_F32, TC_SHAPE(2, 1), (float[]){-0.5F, 0.5F});
    return TC_APPLY(c, TC_OP_ADD, TC_APPLY(c, TC_OP_MUL, sizes, halves), centres);
}

/* Gives [1, heads, 1 + Q, grid], from a grid line's distances to a box's two edges along one axis. */
static tc_value *box_bias(tc_sam3_scope scope, tc_value *corners, int axis) {
    tc_composer *c = scope.c;
    const int grid = scope.config->grid, heads = scope.config->decoder.heads;
    float *line;
    tc_value *lines = tc_sam3_table(scope, TC_SHAPE(grid, 1), &line);
    for (int i = 0; lines && i < grid; i++) line[i] = (float)i / (float)grid;
    tc_value *edges = tc_compose_reshape(c, tc_compose_slice(c, corners, 2, axis, axis + 1), TC_SHAPE(-1, 1, 2));
    tc_value *distances = with_number(c, TC_OP_MUL, TC_APPLY(c, TC_OP_SUB, lines, edges), 8);

    /* sign(d) log8(|d| + 1) is log8((max(d, 0) + 1) / (max(-d, 0) + 1)), in which no step jumps. */
    tc_value *above = with_number(c, TC_OP_ADD, TC_APPLY(c, TC_OP_RELU, distances), 1);
    tc_value *x = TC_APPLY(c, TC_OP_LOG, TC_APPLY(c, TC_OP_DIV, above, TC_APPLY(c, TC_OP_SUB, above, distances)));
    x = tc_compose_reshape(c, with_number(c, TC_OP_MUL, x, 1 / logf(8)), TC_SHAPE(-1, 2));

    x = tc_sam3_mlp(tc_sam3_in(scope, "box_rpb_embed_%c", "xy"[axis]), x, TC_SHAPE(scope.config->decoder.width, heads));
    x = tc_compose_reshape(c, without_presence(scope, x), TC_SHAPE(-1, grid, heads));
    return tc_compose_reshape(c, tc_compose_transpose(c, x, TC_SHAPE(2, 0, 1)), TC_SHAPE(1, heads, -1, grid));
}

/* Gives [1 + Q, width]. The head expects y's sines before x's, so its weights' columns change places. */
static tc_value *box_positions(tc_sam3_scope scope, tc_value *boxes) {
    tc_composer *c = scope.c;
    const int64_t width = scope.config->decoder.width;
    const tc_sam3_scope first = tc_sam3_in(scope, "ref_point_head.layer1");
    tc_value *weights =
        tc_compose_reshape(c, tc_sam3_weight(first, "weight", TC_SHAPE(width, 2 * width)), TC_SHAPE(width, 4, -1));
    weights = TC_APPLY_WITH(c, TC_ATTRS(TC_INT_ATTR("axis", 1)), TC_OP_GATHER, weights, TC_INTEGERS(c, 1, 0, 2, 3));
    weights = tc_compose_reshape(c, weights, TC_SHAPE(width, -1));
    tc_value *x = tc_sam3_product(c, tc_sam3_sines(scope, boxes, scope.config->fusion.width), weights,
                                  tc_sam3_weight(first, "bias", TC_SHAPE(width)));
    x = tc_sam3_linear(tc_sam3_in(scope, "ref_point_head.layer2"), TC_APPLY(c, TC_OP_RELU, x), width);
    return without_presence(scope, x);
}

static tc_value *add_and_norm(tc_sam3_scope layer, const char *step, tc_value *rows, tc_value *change) {
    return tc_sam3_norm(tc_sam3_in(layer, "%s_layer_norm", step), TC_APPLY(layer.c, TC_OP_ADD, rows, change));
}

/* A memory without keys is the rows themselves. */
static tc_value *attend(tc_sam3_scope layer, const char *step, tc_value *rows, tc_value *positions,
                        tc_sam3_memory memory) {
    tc_value *queries = TC_APPLY(layer.c, TC_OP_ADD, rows, positions);
    if (!memory.keys) memory = (tc_sam3_memory){queries, rows};
    tc_value *change = tc_sam3_attend(tc_sam3_in(layer, "%s", step), queries, layer.config->decoder.heads, memory);
    return add_and_norm(layer, step, rows, change);
}

static tc_value *refine(tc_sam3_scope scope, tc_value *boxes, tc_value *queries) {
    tc_composer *c = scope.c;
    const int width = scope.config->decoder.width;
    tc_value *steps = tc_sam3_mlp(tc_sam3_in(scope, "box_head"), queries, TC_SHAPE(width, width, 4));
    tc_value *rest = with_number(c, TC_OP_MAX, TC_APPLY(c, TC_OP_SUB, tc_compose_float(c, 1), boxes), least_share);
    tc_value *odds = TC_APPLY(c, TC_OP_DIV, with_number(c, TC_OP_MAX, boxes, least_share), rest);
    return TC_APPLY(c, TC_OP_SIGMOID, TC_APPLY(c, TC_OP_ADD, TC_APPLY(c, TC_OP_LOG, odds), steps));
}

static tc_value *presence_of(tc_sam3_scope scope, tc_value *rows) {
    const int width = scope.config->decoder.width;
    tc_value *x = tc_sam3_norm(tc_sam3_in(scope, "presence_layer_norm"), tc_compose_slice(scope.c, rows, 0, 0, 1));
    x = tc_sam3_mlp(tc_sam3_in(scope, "presence_head"), x, TC_SHAPE(width, width, 1));
    return scope.reference == TC_SAM3_TRANSFORMERS ? clamp(scope.c, x, most_presence) : x;
}

tc_sam3_objects tc_sam3_decoder(tc_sam3_scope root, tc_value *fused, tc_value *positions, tc_sam3_memory prompt) {
    tc_composer *c = root.c;
    const tc_sam3_scope scope = tc_sam3_in(root, "detr_decoder");
    const tc_sam3_stack sizes = root.config->decoder;
    const int count = root.config->queries;
    tc_value *presence = tc_sam3_weight(tc_sam3_in(scope, "presence_token"), "weight", TC_SHAPE(1, sizes.width));
    tc_value *queries = tc_sam3_weight(tc_sam3_in(scope, "query_embed"), "weight", TC_SHAPE(count, sizes.width));
    tc_value *boxes = tc_sam3_weight(tc_sam3_in(scope, "reference_points"), "weight", TC_SHAPE(count, 4));
    boxes = TC_APPLY(c, TC_OP_SIGMOID, TC_CONCAT(c, 0, tc_compose_constant(c, TC_F32, TC_SHAPE(1, 4), NULL), boxes));
    tc_value *rows = TC_CONCAT(c, 0, presence, queries);
    tc_sam3_memory image = {TC_APPLY(c, TC_OP_ADD, fused, positions), fused};

    for (int i = 0; i < sizes.layers; i++) {
        const tc_sam3_scope layer = tc_sam3_in(scope, "layers.%d", i);
        tc_value *places = box_positions(scope, boxes), *corners = corners_of(c, boxes);
        image.column_bias = box_bias(scope, corners, 0);
        image.row_bias = box_bias(scope, corners, 1);
        rows = attend(layer, "self_attn", rows, places, (tc_sam3_memory){0});
        rows = attend(layer, "text_cross_attn", rows, places, prompt);
        rows = attend(layer, "vision_cross_attn", rows, places, image);
        rows = add_and_norm(layer, "mlp", rows, tc_sam3_feed_forward(layer, rows, sizes.mlp_width, TC_OP_RELU));
        queries = tc_sam3_norm(tc_sam3_in(scope, "output_layer_norm"), rows);
        boxes = refine(scope, boxes, queries);
    }
    tc_value *corners = tc_compose_slice(c, corners_of(c, boxes), 0, 1, 1 + count);
    return (tc_sam3_objects){tc_compose_slice(c, queries, 0, 1, 1 + count),
                             tc_compose_reshape(c, corners, TC_SHAPE(1, count, 4)), presence_of(scope, rows)};
}

tc_value *tc_sam3_logits(tc_sam3_scope root, tc_value *queries, tc_sam3_memory prompt) {
    tc_composer *c = root.c;
    const tc_sam3_scope scope = tc_sam3_in(root, "dot_product_scoring");
    const tc_sam3_stack sizes = root.config->decoder;
    tc_value *x = tc_sam3_mlp(tc_sam3_in(scope, "text_mlp"), prompt.values, TC_SHAPE(sizes.mlp_width, sizes.width));
    x = tc_sam3_norm(tc_sam3_in(scope, "text_mlp_out_norm"), TC_APPLY(c, TC_OP_ADD, prompt.values, x));
    /* The softmax of a padding weighs the real rows alike, and the rest not at all. */
    tc_value *mean = TC_APPLY(c, TC_OP_MATMUL, TC_APPLY(c, TC_OP_SOFTMAX, prompt.bias), x);
    tc_value *wanted = tc_sam3_linear(tc_sam3_in(scope, "text_proj"), mean, sizes.width);
    tc_value *found = tc_sam3_linear(tc_sam3_in(scope, "query_proj"), queries, sizes.width);
    tc_value *likeness = tc_sam3_product(c, wanted, found, NULL);
    return clamp(c, with_number(c, TC_OP_MUL, likeness, 1 / sqrtf((float)sizes.width)), most_logit);
}
