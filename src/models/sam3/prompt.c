/* The encoders of a prompt's phrase and of its example boxes. */
#include "models/sam3/parts.h"

/* Padding follows the phrase, so causal attention already hides it. */
tc_value *tc_sam3_text_encoder(tc_sam3_scope root, tc_value *embeddings) {
    const tc_sam3_config *config = root.config;
    const tc_sam3_scope scope = tc_sam3_in(root, "text_encoder.text_model");
    tc_value *positions = tc_sam3_weight(tc_sam3_in(scope, "embeddings.position_embedding"), "weight",
                                         TC_SHAPE(config->context, config->text.width));
    const tc_sam3_encoder encoder = {config->text, TC_OP_GELU, "self_attn", {.causal = true, .output = "out_proj"}};
    tc_value *x =
        tc_sam3_encode(tc_sam3_in(scope, "encoder"), &encoder, TC_APPLY(root.c, TC_OP_ADD, embeddings, positions));
    x = tc_sam3_norm(tc_sam3_in(scope, "final_layer_norm"), x);
    return tc_sam3_linear(tc_sam3_in(root, "text_projection"), x, config->fusion.width);
}

static tc_value *columns(tc_composer *c, tc_value *matrix, tc_shape which) {
    return TC_APPLY_WITH(c, TC_ATTRS(TC_INT_ATTR("axis", 1)), TC_OP_GATHER, matrix, tc_compose_integers(c, which));
}

/* What a box says without the image. */
static tc_value *describe_boxes(tc_sam3_scope scope, const tc_sam3_examples *examples) {
    tc_composer *c = scope.c;
    const int width = scope.config->geometry.width;
    tc_value *labels = tc_sam3_weight(tc_sam3_in(scope, "label_embed"), "weight", TC_SHAPE(2, width));
    labels = TC_APPLY(c, TC_OP_GATHER, labels, examples->labels);
    tc_value *direct = tc_sam3_linear(tc_sam3_in(scope, "boxes_direct_project"), examples->boxes, width);
    tc_value *centres = tc_sam3_sines(scope, columns(c, examples->boxes, TC_SHAPE(1, 0)), scope.config->fusion.width);
    tc_value *places = TC_CONCAT(c, 1, centres, columns(c, examples->boxes, TC_SHAPE(3, 2)));
    places = tc_sam3_linear(tc_sam3_in(scope, "boxes_pos_enc_project"), places, width);
    return TC_APPLY(c, TC_OP_SUM, labels, direct, places);
}

/* RoIAlign is separable: a product over the grid's rows, and then one over its columns. */
static tc_value *pool_boxes(tc_sam3_scope scope, const tc_sam3_examples *examples, tc_value *tokens) {
    tc_composer *c = scope.c;
    const int64_t grid = scope.config->grid, bins = scope.config->roi_size, width = scope.config->geometry.width;
    tc_value *x = tc_sam3_norm(tc_sam3_in(scope, "vision_layer_norm"), tokens);
    scope = tc_sam3_in(scope, "boxes_pool_project");
    tc_value *filters = tc_sam3_weight(scope, "weight", TC_SHAPE(width, width, bins, bins));
    filters = tc_compose_reshape(c, tc_compose_transpose(c, filters, TC_SHAPE(0, 2, 3, 1)), TC_SHAPE(width, -1));
    x = TC_APPLY(c, TC_OP_MATMUL, examples->row_taps, tc_compose_reshape(c, x, TC_SHAPE(grid, -1)));
    x = TC_APPLY(c, TC_OP_MATMUL, examples->column_taps, tc_compose_reshape(c, x, TC_SHAPE(-1, grid, width)));
    x = tc_compose_reshape(c, x, TC_SHAPE(-1, bins * bins * width));
    return tc_sam3_product(c, x, filters, tc_sam3_weight(scope, "bias", TC_SHAPE(width)));
}

tc_value *tc_sam3_geometry_encoder(tc_sam3_scope root, const tc_sam3_examples *examples,
                                   const tc_sam3_features *image) {
    tc_composer *c = root.c;
    const tc_sam3_scope scope = tc_sam3_in(root, "geometry_encoder");
    const tc_sam3_stack sizes = root.config->geometry;
    tc_value *described = describe_boxes(scope, examples), *pooled = pool_boxes(scope, examples, image->tokens);
    tc_value *boxes = TC_APPLY(c, TC_OP_ADD, pooled, described);
    tc_value *first = tc_sam3_weight(tc_sam3_in(scope, "cls_embed"), "weight", TC_SHAPE(1, sizes.width));
    tc_value *x = tc_sam3_linear(tc_sam3_in(scope, "final_proj"), TC_CONCAT(c, 0, first, boxes), sizes.width);
    x = tc_sam3_norm(tc_sam3_in(scope, "prompt_layer_norm"), x);

    tc_value *padding = TC_CONCAT(c, 1, tc_compose_constant(c, TC_F32, TC_SHAPE(1, 1), NULL), examples->padding);
    const tc_sam3_encoder encoder = {sizes,
                                     TC_OP_RELU,
                                     "self_attn",
                                     {.bias = padding},
                                     .cross = {TC_APPLY(c, TC_OP_ADD, image->tokens, image->positions), image->tokens}};
    return tc_sam3_norm(tc_sam3_in(scope, "output_layer_norm"), tc_sam3_encode(scope, &encoder, x));
}
