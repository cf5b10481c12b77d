/* The prompt encoder and the mask decoder: from an image and some points to four candidates for one object's mask. */
#include <math.h>

#include "models/sam3/parts.h"
#include "models/sam3/tracker/graphs.h"

void tc_sam3_build_mask_prompt(tc_sam3_scope root) {
    tc_composer *c = root.c;
    const int width = root.config->fusion.width, side = tc_sam3_mask_size(root.config);
    const tc_sam3_scope scope = tc_sam3_in(root, "tracker_model.prompt_encoder.mask_embed");
    tc_value *features = tc_sam3_input(root, "features", TC_F32, TC_SHAPE(tc_sam3_cells(root.config), width));
    tc_value *map = tc_sam3_input(root, "mask", TC_F32, TC_SHAPE(1, 1, side, side));
    for (int i = 1; i <= 2; i++) {
        const tc_sam3_scope conv = tc_sam3_in(scope, "conv%d", i);
        map = tc_sam3_conv(conv, map, (tc_sam3_filter){tc_sam3_rows_of(conv, "bias", 1), 2, 2});
        map = tc_sam3_activate_map(tc_sam3_in(scope, "layer_norm%d", i), map);
    }
    tc_value *embedding = tc_sam3_project(tc_sam3_in(scope, "conv3"), tc_compose_cells(c, map), width);
    tc_compose_output(c, "image", TC_APPLY(c, TC_OP_ADD, embedding, features));
}

/* ---- The prompt */

/* The Fourier features of rows of (x, y). No GEMM makes the angles, since it would round a place to 16 bits. */
static tc_value *encode_places(tc_sam3_scope model, tc_value *places) {
    tc_composer *c = model.c;
    const tc_shape shape = TC_SHAPE(2, model.config->fusion.width / 2);
    tc_value *speeds = tc_sam3_weight(tc_sam3_in(model, "shared_image_embedding"), "positional_embedding", shape),
             *parts[2];
    for (int axis = 0; axis < 2; axis++) {
        tc_value *along = tc_compose_slice(c, places, 1, axis, axis + 1);
        parts[axis] = TC_APPLY(c, TC_OP_MUL, along, tc_compose_slice(c, speeds, 0, axis, axis + 1));
    }
    tc_value *angles = TC_APPLY(c, TC_OP_ADD, parts[0], parts[1]);
    angles = TC_APPLY(c, TC_OP_MUL, angles, tc_compose_float(c, (float)(2 * M_PI)));
    tc_value *sines = TC_APPLY(c, TC_OP_SIN, angles);
    return TC_CONCAT(c, 1, sines, TC_APPLY(c, TC_OP_COS, angles));
}

static tc_value *cell_places(tc_sam3_scope scope) {
    const int grid = scope.config->grid;
    float *place;
    tc_value *places = tc_sam3_table(scope, TC_SHAPE(tc_sam3_cells(scope.config), 2), &place);
    for (int row = 0; places && row < grid; row++) {
        for (int column = 0; column < grid; column++) {
            *place++ = (float)((2 * column + 1.0) / grid - 1);
            *place++ = (float)((2 * row + 1.0) / grid - 1);
        }
    }
    return places;
}

static tc_value *embedding(tc_sam3_scope model, const char *name, int rows) {
    return tc_sam3_weight(tc_sam3_in(model, "%s", name), "weight", TC_SHAPE(rows, model.config->fusion.width));
}

/* sam3.pt has a tensor for each label. */
static tc_value *label_embeddings(tc_sam3_scope model) {
    if (tc_sam3_has_tensor(model.checkpoint, "tracker_model.prompt_encoder.point_embed.weight"))
        return embedding(model, "prompt_encoder.point_embed", TC_TOKEN_NO_POINT);
    const tc_sam3_scope all = tc_sam3_in(model, "prompt_encoder.point_embeddings");
    return TC_CONCAT(model.c, 0, embedding(all, "0", 1), embedding(all, "1", 1), embedding(all, "2", 1),
                     embedding(all, "3", 1));
}

static tc_value *embed_tokens(tc_sam3_scope model, tc_value *kinds, tc_value *places) {
    tc_composer *c = model.c;
    tc_value *table =
        TC_CONCAT(c, 0, label_embeddings(model), embedding(model, "prompt_encoder.not_a_point_embed", 1),
                  embedding(model, "mask_decoder.obj_score_token", 1), embedding(model, "mask_decoder.iou_token", 1),
                  embedding(model, "mask_decoder.mask_tokens", TC_SAM3_CANDIDATES));
    tc_value *positions = encode_places(model, places);
    positions = TC_APPLY(c, TC_OP_MUL, positions, tc_compose_slice(c, places, 1, 2, 3));
    return TC_APPLY(c, TC_OP_ADD, positions, TC_APPLY(c, TC_OP_GATHER, table, kinds));
}

/* The rows are in the order of tc_sam3_shift. */
static tc_value *shifts(tc_sam3_scope model) {
    tc_composer *c = model.c;
    const int width = model.config->fusion.width;
    float *zeros;
    tc_value *no_mask = embedding(model, "prompt_encoder.no_mask_embed", 1);
    tc_value *no_memory = tc_sam3_weight(model, "no_memory_embedding", TC_SHAPE(1, 1, width));
    tc_value *both = TC_APPLY(c, TC_OP_ADD, no_mask, tc_compose_reshape(c, no_memory, TC_SHAPE(1, width)));
    return TC_CONCAT(c, 0, no_mask, both, tc_sam3_table(model, TC_SHAPE(1, width), &zeros));
}

/* ---- The two-way transformer */

typedef struct {
    tc_value *values, *positions, *padding;
} party;

static tc_value *placed(tc_composer *c, const party *p) {
    return p->positions ? TC_APPLY(c, TC_OP_ADD, p->values, p->positions) : p->values;
}

/* Between the two parties, the heads are half as wide. */
static tc_value *attend(tc_sam3_scope scope, const party *from, const party *to) {
    tc_value *queries = placed(scope.c, from), *keys = from == to ? queries : placed(scope.c, to);
    const tc_sam3_memory memory = {keys, to->values, to->padding,
                                   .inner = from == to ? 0 : scope.config->fusion.width / 2};
    return tc_sam3_attend(scope, queries, scope.config->tracker.decoder_heads, memory);
}

static void update(tc_sam3_scope layer, const char *norm, party *p, tc_value *change) {
    p->values = tc_sam3_norm(tc_sam3_in(layer, "%s", norm), TC_APPLY(layer.c, TC_OP_ADD, change, p->values));
}

/* The first layer's self-attention has neither positions nor a residual. */
static void two_way_layer(tc_sam3_scope layer, bool is_first, party *tokens, party *image) {
    const party bare = {tokens->values, NULL, tokens->padding}, *self = is_first ? &bare : tokens;
    tc_value *change = attend(tc_sam3_in(layer, "self_attn"), self, self);
    if (is_first) {
        tokens->values = tc_sam3_norm(tc_sam3_in(layer, "layer_norm1"), change);
    } else {
        update(layer, "layer_norm1", tokens, change);
    }
    update(layer, "layer_norm2", tokens, attend(tc_sam3_in(layer, "cross_attn_token_to_image"), tokens, image));

    const tc_sam3_scope widening = tc_sam3_in(layer, "mlp.proj_in");
    tc_value *wide = tc_sam3_linear(widening, tokens->values, tc_sam3_rows_of(widening, "bias", 1));
    change = tc_sam3_linear(tc_sam3_in(layer, "mlp.proj_out"), TC_APPLY(layer.c, TC_OP_RELU, wide),
                            layer.config->fusion.width);
    update(layer, "layer_norm3", tokens, change);
    update(layer, "layer_norm4", image, attend(tc_sam3_in(layer, "cross_attn_image_to_token"), image, tokens));
}

/* ---- The heads */

static tc_value *head(tc_sam3_scope scope, tc_value *x, int64_t outputs) {
    const int64_t hidden = tc_sam3_rows_of(scope, "proj_in.bias", 1);
    x = TC_APPLY(scope.c, TC_OP_RELU, tc_sam3_linear(tc_sam3_in(scope, "proj_in"), x, hidden));
    x = TC_APPLY(scope.c, TC_OP_RELU, tc_sam3_linear(tc_sam3_in(scope, "layers.0"), x, hidden));
    return tc_sam3_linear(tc_sam3_in(scope, "proj_out"), x, outputs);
}

static tc_value *paint_masks(tc_sam3_scope scope, tc_value *candidates, tc_value *image, tc_value *const finer[2]) {
    tc_composer *c = scope.c;
    for (int i = 0; i < 2; i++) {
        image = tc_sam3_double_grid(tc_sam3_in(scope, "upscale_conv%d", i + 1), image, scope.config->grid << i,
                                    tc_sam3_width_of(finer[i]));
        image = TC_APPLY(c, TC_OP_ADD, image, finer[i]);
        if (!i) image = tc_sam3_fine_norm(tc_sam3_in(scope, "upscale_layer_norm"), image);
        image = TC_APPLY(c, TC_OP_GELU, image);
    }
    tc_value *filters[TC_SAM3_CANDIDATES];
    for (int i = 0; i < TC_SAM3_CANDIDATES; i++) {
        const tc_sam3_scope own = tc_sam3_in(scope, "output_hypernetworks_mlps.%d", i);
        filters[i] = head(own, tc_compose_slice(c, candidates, 0, i, i + 1), tc_sam3_width_of(image));
    }
    return tc_sam3_product(c, TC_CONCAT(c, 0, filters[0], filters[1], filters[2], filters[3]), image, NULL);
}

void tc_sam3_build_mask_decoder(tc_sam3_scope root, int token_count) {
    tc_composer *c = root.c;
    const int64_t cells = tc_sam3_cells(root.config), width = root.config->fusion.width;
    const tc_sam3_scope model = tc_sam3_in(root, "tracker_model"), scope = tc_sam3_in(model, "mask_decoder");
    tc_value *features = tc_sam3_input(root, "image", TC_F32, TC_SHAPE(cells, width));
    tc_value *finer = tc_sam3_input(root, "finer", TC_F32, TC_SHAPE(4 * cells, width / 4));
    tc_value *finest = tc_sam3_input(root, "finest", TC_F32, TC_SHAPE(16 * cells, width / 8));
    tc_value *shift = tc_sam3_input(root, "shift", TC_I32, TC_SHAPE(1));
    tc_value *kinds = tc_sam3_input(root, "kinds", TC_I32, TC_SHAPE(token_count));
    tc_value *places = tc_sam3_input(root, "places", TC_F32, TC_SHAPE(token_count, 3));
    tc_value *padding = tc_sam3_input(root, "padding", TC_F32, TC_SHAPE(1, token_count));

    tc_value *prompt = embed_tokens(model, kinds, places), *positions = encode_places(model, cell_places(model));
    party tokens = {prompt, prompt, padding};
    party image = {TC_APPLY(c, TC_OP_ADD, features, TC_APPLY(c, TC_OP_GATHER, shifts(model), shift)), positions};
    const tc_sam3_scope transformer = tc_sam3_in(scope, "transformer");
    for (int i = 0; i < root.config->tracker.decoder_layers; i++)
        two_way_layer(tc_sam3_in(transformer, "layers.%d", i), i == 0, &tokens, &image);
    update(transformer, "layer_norm_final_attn", &tokens,
           attend(tc_sam3_in(transformer, "final_attn_token_to_image"), &tokens, &image));

    tc_value *candidates = tc_compose_slice(c, tokens.values, 0, 2, TC_OUTPUT_TOKENS);
    tc_compose_output(c, "masks", paint_masks(scope, candidates, image.values, (tc_value *[]){finer, finest}));
    tc_value *ious =
        head(tc_sam3_in(scope, "iou_prediction_head"), tc_compose_slice(c, tokens.values, 0, 1, 2), TC_SAM3_CANDIDATES);
    tc_compose_output(c, "ious", TC_APPLY(c, TC_OP_SIGMOID, ious));
    tc_compose_output(c, "presence",
                      head(tc_sam3_in(scope, "pred_obj_score_head"), tc_compose_slice(c, tokens.values, 0, 0, 1), 1));
    tc_compose_output(c, "pointers", head(tc_sam3_in(model, "object_pointer_proj"), candidates, width));
}
