/* The ViT. Its tokens lie window by window from the patches to the last layer: a window is then a reshape, and global
 * attention does not care about their order. */
#include <math.h>

#include "models/sam3/parts.h"

enum { COLOURS = 3 };

typedef struct {
    int row, column;
} cell;

static cell cell_of(const tc_sam3_config *config, int token) {
    const int side = config->window, across = config->grid / side;
    const int window = token / (side * side), inside = token % (side * side);
    return (cell){window / across * side + inside / side, window % across * side + inside % side};
}

/* The rotary angles of the first `side` squared tokens, with positions shrunk to span a window. Half of a head's pairs
 * turn with the column, and half with the row. */
static tc_value *turns(tc_sam3_scope scope, int side) {
    const tc_sam3_config *config = scope.config;
    const int speeds = config->vit.width / config->vit.heads / 4;
    float *turn;
    tc_value *table = tc_sam3_table(scope, TC_SHAPE((int64_t)side * side, 2 * (int64_t)speeds, 2), &turn);
    for (int token = 0; table && token < side * side; token++) {
        const cell at = cell_of(config, token);
        for (int pair = 0; pair < 2 * speeds; pair++) {
            const double position = (double)(pair < speeds ? at.column : at.row) * config->window / side;
            const double angle = position * pow(config->rope_theta, -(double)(pair % speeds) / speeds);
            *turn++ = (float)cos(angle);
            *turn++ = (float)sin(angle);
        }
    }
    return table;
}

/* The table is tiled over the grid, and not stretched. Each window is an image, and where all are alike one serves. */
static tc_value *positions(tc_sam3_scope scope) {
    tc_composer *c = scope.c;
    const tc_sam3_config *config = scope.config;
    const int side = config->position_grid, width = config->vit.width;
    const int count = config->window % side ? config->grid * config->grid : config->window * config->window;
    tc_value *table = tc_sam3_weight(scope, "position_embeddings", TC_SHAPE(1, (int64_t)side * side, width));
    float *row;
    tc_value *rows = tc_sam3_table(scope, TC_SHAPE(count), &row);
    for (int token = 0; rows && token < count; token++) {
        const cell at = cell_of(config, token);
        row[token] = (float)(at.row % side * side + at.column % side);
    }
    table =
        TC_APPLY(c, TC_OP_GATHER, tc_compose_reshape(c, table, TC_SHAPE(-1, width)), tc_compose_cast(c, rows, TC_I32));
    table = tc_compose_reshape(c, table, TC_SHAPE(-1, config->window, config->window, width));
    return tc_compose_transpose(c, table, TC_SHAPE(0, 3, 1, 2));
}

/* Each window becomes an image. A line of a patch is one pixel of it, so that every byte stays among its neighbours. */
static tc_value *embed_patches(tc_sam3_scope scope, tc_value *pixels) {
    tc_composer *c = scope.c;
    const tc_sam3_config *config = scope.config;
    const int64_t patch = config->patch_size, side = config->window, across = config->grid / side;
    const int64_t width = config->vit.width, channels = patch * COLOURS;
    tc_value *filters = tc_sam3_weight(scope, "weight", TC_SHAPE(width, COLOURS, patch, patch));
    filters = tc_compose_transpose(c, filters, TC_SHAPE(0, 3, 1, 2));
    filters = tc_compose_reshape(c, filters, TC_SHAPE(width, channels, patch, 1));

    pixels = tc_compose_reshape(c, pixels, TC_SHAPE(across, side * patch, across, side * channels));
    pixels = tc_compose_transpose(c, pixels, TC_SHAPE(0, 2, 1, 3));
    pixels = tc_compose_reshape(c, pixels, TC_SHAPE(-1, side * patch, side, channels));
    tc_value *middle = TC_APPLY(c, TC_OP_EXPAND, tc_compose_float(c, 127.5F), TC_INTEGERS(c, channels));
    tc_value *colours = TC_APPLY(c, TC_OP_NORMALIZE_IMAGE, pixels, middle, middle);
    return TC_APPLY_WITH(c, TC_ATTRS(TC_INTS_ATTR("strides", patch, 1)), TC_OP_CONV, colours, filters);
}

tc_value *tc_sam3_backbone(tc_sam3_scope root, tc_value *pixels) {
    tc_composer *c = root.c;
    const tc_sam3_config *config = root.config;
    const int side = config->window, across = config->grid / side;
    tc_sam3_scope scope = tc_sam3_in(root, "vision_encoder.backbone");
    if (root.reference == TC_SAM3_TRANSFORMERS) scope.epsilon = config->vit_epsilon;

    tc_value *table = positions(tc_sam3_in(scope, "embeddings"));
    tc_value *x = embed_patches(tc_sam3_in(scope, "embeddings.patch_embeddings.projection"), pixels);
    x = tc_sam3_norm(tc_sam3_in(scope, "layer_norm"), tc_compose_cells(c, TC_APPLY(c, TC_OP_ADD, x, table)));

    const tc_sam3_memory windowed = {.turns = turns(scope, side), .windows = across * across};
    const tc_sam3_memory global = {.turns = turns(scope, config->grid)};
    for (int i = 0; i < config->vit.layers; i++) {
        const tc_sam3_encoder layer = {config->vit, TC_OP_GELU, "attention",
                                       config->global_layers >> i & 1 ? global : windowed};
        x = tc_sam3_encoder_layer(tc_sam3_in(scope, "layers.%d", i), &layer, x);
    }
    x = tc_compose_reshape(c, x, TC_SHAPE(across, across, side, side, -1));
    return tc_compose_reshape(c, tc_compose_transpose(c, x, TC_SHAPE(0, 2, 1, 3, 4)), TC_SHAPE(-1, config->vit.width));
}
