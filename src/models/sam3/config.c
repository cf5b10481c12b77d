#include "models/sam3/config.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "formats/field.h"
#include "models/weights.h"

#define VIT "vision_encoder.backbone."
#define TEXT "text_encoder.text_model."

enum { LARGEST_SIZE = 1 << 20, LARGEST_IMAGE = 8192 };

/* No tensor shows the rest. */
static const tc_sam3_config released = {
    .vit.heads = 16,
    .text.heads = 16,
    .geometry.heads = 8,
    .fusion.heads = 8,
    .decoder.heads = 8,
    .mask_heads = 8,
    .image_size = 1008,
    .window = 24,
    .global_layers = 1U << 7 | 1U << 15 | 1U << 23 | 1U << 31,
    .rope_theta = 10000,
    .vit_epsilon = 1e-6F,
};

/* ---- config.json. Each reader leaves its value alone if the key is absent. */

static tc_status read_integer(tc_field field, int low, int high, int *value, tc_error *err) {
    if (!field.value) return TIERCEL_OK;
    double number;
    TC_TRY(tc_field_number(field, &number, err));
    if (number < low || number > high || number != floor(number)) {
        return tc_field_fail(field, err, "expected a whole number from %d to %d, found %g", low, high, number);
    }
    *value = (int)number;
    return TIERCEL_OK;
}

static tc_status read_positive(tc_field field, float *value, tc_error *err) {
    if (!field.value) return TIERCEL_OK;
    double number;
    TC_TRY(tc_field_number(field, &number, err));
    *value = (float)number;
    return isnormal(*value) && number > 0 ? TIERCEL_OK : tc_field_expected(field, "a positive number", err);
}

static tc_status read_stack(tc_field part, const char *layers_key, const char *activation, tc_sam3_stack *stack,
                            tc_error *err) {
    if (part.value && !json_is_object(part.value)) return tc_field_expected(part, "an object", err);
    const tc_field given = tc_field_get(part, "hidden_act");
    const char *name = activation;
    if (given.value) TC_TRY(tc_field_text(given, &name, err));
    if (strcmp(name, activation) != 0)
        return tc_field_fail(given, err, "only '%s' is supported, not '%s'", activation, name);
    TC_TRY(read_integer(tc_field_get(part, layers_key), 1, TC_SAM3_MAX_LAYERS, &stack->layers, err));
    return read_integer(tc_field_get(part, "num_attention_heads"), 1, LARGEST_SIZE, &stack->heads, err);
}

static tc_status read_global_layers(tc_field list, uint64_t *layers, tc_error *err) {
    if (!list.value) return TIERCEL_OK;
    if (!json_is_array(list.value)) return tc_field_expected(list, "a list of layers", err);
    *layers = 0;
    for (size_t i = 0; i < json_array_size(list.value); i++) {
        int layer = -1;
        TC_TRY(read_integer(tc_field_at(list, i), 0, TC_SAM3_MAX_LAYERS - 1, &layer, err));
        if (layer >= 0) *layers |= (uint64_t)1 << layer;
    }
    return TIERCEL_OK;
}

static tc_status read_vit(tc_field vit, tc_sam3_config *c, tc_error *err) {
    const tc_field scale = tc_field_get(vit, "layer_scale_init_value");
    if (scale.value) return tc_field_fail(scale, err, "layer scale is not supported");
    TC_TRY(read_stack(vit, "num_hidden_layers", "gelu", &c->vit, err));
    TC_TRY(read_integer(tc_field_get(vit, "image_size"), 1, LARGEST_IMAGE, &c->image_size, err));
    TC_TRY(read_integer(tc_field_get(vit, "window_size"), 1, LARGEST_IMAGE, &c->window, err));
    TC_TRY(read_global_layers(tc_field_get(vit, "global_attn_indexes"), &c->global_layers, err));
    TC_TRY(read_positive(tc_field_get(vit, "rope_theta"), &c->rope_theta, err));
    TC_TRY(read_positive(tc_field_get(tc_field_get(vit, "rope_parameters"), "rope_theta"), &c->rope_theta, err));
    return read_positive(tc_field_get(vit, "layer_norm_eps"), &c->vit_epsilon, err);
}

static tc_status read_tree(tc_field root, tc_sam3_config *c, tc_error *err) {
    tc_sam3_tracker_config_read(root, &c->tracker);
    if (tc_field_get(root, "detector_config").value) root = tc_field_get(root, "detector_config");
    if (!json_is_object(root.value)) return tc_field_expected(root, "an object", err);
    TC_TRY(read_vit(tc_field_get(tc_field_get(root, "vision_config"), "backbone_config"), c, err));
    TC_TRY(read_stack(tc_field_get(root, "text_config"), "num_hidden_layers", "gelu", &c->text, err));
    TC_TRY(read_stack(tc_field_get(root, "geometry_encoder_config"), "num_layers", "relu", &c->geometry, err));
    TC_TRY(read_stack(tc_field_get(root, "detr_encoder_config"), "num_layers", "relu", &c->fusion, err));
    TC_TRY(read_stack(tc_field_get(root, "detr_decoder_config"), "num_layers", "relu", &c->decoder, err));
    const tc_field masks = tc_field_get(root, "mask_decoder_config");
    return read_integer(tc_field_get(masks, "num_attention_heads"), 1, LARGEST_SIZE, &c->mask_heads, err);
}

static tc_status read_file(const char *path, tc_sam3_config *c, tc_error *err) {
    tc_file file;
    TC_TRY(tc_file_map(path, TIERCEL_BAD_MODEL, &file, err));
    tc_field root = {0};
    tc_status status = tc_json_parse_within(file.bytes, file.size, &tc_json_settings_limit, &root.value, err);
    if (status == TIERCEL_OK) status = read_tree(root, c, err);
    json_decref(root.value);
    tc_file_unmap(&file);
    if (status == TIERCEL_OK || status == TIERCEL_NO_MEMORY) return status;
    tc_error_prefix(err, "%s", path);
    return err->status = TIERCEL_BAD_MODEL;
}

/* ---- The tensors */

static tc_status measure(const tc_sam3_checkpoint *checkpoint, const char *name, int rank, int axis, int *size,
                         tc_error *err) {
    tc_shape shape;
    TC_TRY(tc_sam3_tensor_shape(checkpoint, name, rank, &shape, err));
    *size = (int)tc_min(shape.dim[axis], LARGEST_SIZE); /* A larger tensor is then refused for its shape. */
    return TIERCEL_OK;
}

/* Either half of a layer's MLP will do, so that one missing tensor is reported and does not shorten the stack. */
static bool has_layer(const tc_sam3_checkpoint *checkpoint, const char *prefix, int layer) {
    for (int half = 1; half <= 2; half++) {
        char name[128];
        snprintf(name, sizeof name, "%slayers.%d.mlp.fc%d.weight", prefix, layer, half);
        if (tc_sam3_has_tensor(checkpoint, name)) return true;
    }
    return false;
}

static tc_status measure_stack(const tc_sam3_checkpoint *checkpoint, const char *prefix, tc_sam3_stack *stack,
                               tc_error *err) {
    int found = TC_SAM3_MAX_LAYERS;
    while (found && !has_layer(checkpoint, prefix, found - 1)) found--;
    if (stack->layers && stack->layers < found) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "the weights have %d of '%slayers', but their config.json says %d",
                       found, prefix, stack->layers);
    }
    if (!stack->layers) stack->layers = found;
    char name[128];
    snprintf(name, sizeof name, "%slayers.0.mlp.fc1.weight", prefix);
    TC_TRY(measure(checkpoint, name, 2, 0, &stack->mlp_width, err));
    return measure(checkpoint, name, 2, 1, &stack->width, err);
}

static tc_status measure_all(const tc_sam3_checkpoint *checkpoint, tc_sam3_config *c, tc_error *err) {
    TC_TRY(measure_stack(checkpoint, VIT, &c->vit, err));
    TC_TRY(measure_stack(checkpoint, TEXT "encoder.", &c->text, err));
    TC_TRY(measure_stack(checkpoint, "geometry_encoder.", &c->geometry, err));
    TC_TRY(measure_stack(checkpoint, "detr_encoder.", &c->fusion, err));
    TC_TRY(measure_stack(checkpoint, "detr_decoder.", &c->decoder, err));
    int positions;
    TC_TRY(measure(checkpoint, VIT "embeddings.position_embeddings", 3, 1, &positions, err));
    TC_TRY(measure(checkpoint, VIT "embeddings.patch_embeddings.projection.weight", 4, 3, &c->patch_size, err));
    TC_TRY(measure(checkpoint, TEXT "embeddings.token_embedding.weight", 2, 0, &c->vocabulary, err));
    TC_TRY(measure(checkpoint, TEXT "embeddings.position_embedding.weight", 2, 0, &c->context, err));
    TC_TRY(measure(checkpoint, "detr_decoder.query_embed.weight", 2, 0, &c->queries, err));
    TC_TRY(measure(checkpoint, "geometry_encoder.boxes_pool_project.weight", 4, 3, &c->roi_size, err));
    c->position_grid = (int)lround(sqrt(positions));
    c->grid = c->image_size / c->patch_size;
    return TIERCEL_OK;
}

static tc_status check_fit(const tc_sam3_config *c, tc_error *err) {
    const struct {
        const char *what, *into;
        int size, part;
    } divisions[] = {
        {"the image's size", "the patch's", c->image_size, c->patch_size},
        {"the grid's side", "the window's", c->grid, c->window},
        {"the ViT's width", "four times its heads", c->vit.width,
         4 * c->vit.heads}, /* RoPE turns pairs by row and column */
        {"the text encoder's width", "its heads", c->text.width, c->text.heads},
        {"the geometry encoder's width", "its heads", c->geometry.width, c->geometry.heads},
        {"the fusion encoder's width", "its heads", c->fusion.width, c->fusion.heads},
        {"the decoder's width", "its heads", c->decoder.width, c->decoder.heads},
        {"the mask decoder's width", "its heads", c->fusion.width, c->mask_heads},
    };
    for (int i = 0; i < TC_COUNT(divisions); i++) {
        if (divisions[i].size % divisions[i].part == 0) continue;
        return tc_fail(err, TIERCEL_BAD_MODEL, "%s, %d, is no multiple of %s, %d", divisions[i].what, divisions[i].size,
                       divisions[i].into, divisions[i].part);
    }
    return TIERCEL_OK;
}

tc_status tc_sam3_config_read(const char *weights, const tc_sam3_checkpoint *checkpoint, tc_sam3_config *config,
                              tc_error *err) {
    tc_path path;
    TC_TRY(tc_weights_beside(weights, "config.json", &path, err));
    const bool described = access(path.text, F_OK) == 0;
    *config = released;
    config->tracker = tc_sam3_released_tracker;
    if (described) TC_TRY(read_file(path.text, config, err));
    TC_TRY(measure_all(checkpoint, config, err));
    TC_TRY_IN(check_fit(config, err), err, "%s %s not fit the weights", path.text,
              described ? "does" : "is missing, and the released model's sizes do");
    return TIERCEL_OK;
}
