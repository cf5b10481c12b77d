/* The segmentation head: a vector for each pixel, and one for each query, whose products are the masks' logits. */
#include "base/numbers.h"
#include "models/sam3/parts.h"

enum { NORM_GROUPS = 8, EMBEDDER_LAYERS = 3 };

static tc_value *double_map(tc_sam3_scope scope, int stage, tc_value *map, tc_value *finer) {
    tc_composer *c = scope.c;
    if (!finer) return NULL;
    tc_value *enlarged = TC_APPLY(c, TC_OP_RESIZE, map, NULL, NULL, tc_compose_integers(c, finer->shape));
    map = tc_sam3_conv_3x3(tc_sam3_in(scope, "conv_layers.%d", stage), TC_APPLY(c, TC_OP_ADD, enlarged, finer));

    scope = tc_sam3_in(scope, "norms.%d", stage);
    const tc_shape channels = TC_SHAPE(tc_sam3_width_of(map));
    tc_value *scale = tc_sam3_weight(scope, "weight", channels), *shift = tc_sam3_weight(scope, "bias", channels);
    map = TC_APPLY_WITH(c, TC_ATTRS(TC_INT_ATTR("num_groups", NORM_GROUPS), TC_FLOAT_ATTR("epsilon", scope.epsilon)),
                        TC_OP_GROUP_NORM, map, scale, shift);
    return TC_APPLY(c, TC_OP_RELU, map);
}

static tc_value *pixel_vectors(tc_sam3_scope scope, tc_value *fused, const tc_sam3_features *image,
                               tc_sam3_memory prompt) {
    tc_composer *c = scope.c;
    const tc_sam3_config *config = scope.config;
    tc_value *x = tc_sam3_norm(tc_sam3_in(scope, "prompt_cross_attn_norm"), fused);
    x = tc_sam3_attend(tc_sam3_in(scope, "prompt_cross_attn"), x, config->mask_heads, prompt);
    tc_value *map = tc_compose_map(c, TC_APPLY(c, TC_OP_ADD, fused, x), config->grid, config->grid);
    for (int stage = 0; stage < TC_COUNT(image->finer); stage++)
        map = double_map(tc_sam3_in(scope, "pixel_decoder"), stage, map, image->finer[stage]);
    return tc_compose_cells(c, map);
}

/* A 1x1 convolution, whose bias is a column. */
typedef struct {
    tc_value *weights, *bias;
} filters;

static filters read_filters(tc_sam3_scope scope, int64_t count) {
    tc_composer *c = scope.c;
    tc_value *weights = tc_sam3_weight(scope, "weight", TC_SHAPE(count, scope.config->fusion.width, 1, 1));
    tc_value *bias = tc_sam3_weight(scope, "bias", TC_SHAPE(count));
    return (filters){tc_compose_reshape(c, weights, TC_SHAPE(count, -1)),
                     tc_compose_reshape(c, bias, TC_SHAPE(count, 1))};
}

/* The instance projection is applied to the few queries, and not to the many pixels. */
static filters query_filters(tc_sam3_scope scope, tc_value *x) {
    tc_composer *c = scope.c;
    const int width = scope.config->fusion.width;
    for (int i = 0; i < EMBEDDER_LAYERS; i++) {
        if (i) x = TC_APPLY(c, TC_OP_RELU, x);
        x = tc_sam3_linear(tc_sam3_in(scope, "mask_embedder.layers.%d", i), x, width);
    }
    const filters projection = read_filters(tc_sam3_in(scope, "instance_projection"), width);
    tc_value *weights = TC_APPLY(c, TC_OP_MATMUL, x, projection.weights);
    return (filters){weights, TC_APPLY(c, TC_OP_MATMUL, x, projection.bias)};
}

static tc_value *paint(tc_sam3_scope scope, filters with, tc_value *pixels) {
    tc_composer *c = scope.c;
    const int side = tc_sam3_mask_size(scope.config);
    tc_value *logits = TC_APPLY(c, TC_OP_ADD, tc_sam3_product(c, with.weights, pixels, NULL), with.bias);
    return tc_compose_reshape(c, logits, TC_SHAPE(1, -1, side, side));
}

tc_sam3_masks tc_sam3_mask_decoder(tc_sam3_scope root, tc_value *fused, const tc_sam3_features *image,
                                   tc_sam3_memory prompt, tc_value *queries, tc_value *choice) {
    tc_composer *c = root.c;
    const tc_sam3_scope scope = tc_sam3_in(root, "mask_decoder");
    tc_value *pixels = pixel_vectors(scope, fused, image, prompt);
    const filters all = query_filters(scope, queries);
    const filters chosen = {TC_APPLY(c, TC_OP_GATHER, all.weights, choice),
                            TC_APPLY(c, TC_OP_GATHER, all.bias, choice)};
    tc_sam3_masks masks;
    masks.all = paint(scope, all, pixels);
    masks.chosen = paint(scope, chosen, pixels);
    masks.semantic = paint(scope, read_filters(tc_sam3_in(scope, "semantic_projection"), 1), pixels);
    return masks;
}
