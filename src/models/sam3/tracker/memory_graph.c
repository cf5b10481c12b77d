/* An object's memory of one frame, and the attention of a later frame to such memories. */
#include <math.h>

#include "models/sam3/tracker/graphs.h"

enum { HALVINGS = 4, FUSER_SIDE = 7 };

/* ---- The encoder */

static tc_value *shrink_mask(tc_sam3_scope scope, tc_value *mask) {
    tc_composer *c = scope.c;
    tc_value *map = TC_APPLY(c, TC_OP_MUL, mask, tc_compose_float(c, 20));
    map = TC_APPLY(c, TC_OP_ADD, map, tc_compose_float(c, -10));
    for (int i = 0; i < HALVINGS; i++) {
        map = tc_sam3_conv(tc_sam3_in(scope, "layers.%d.conv", i), map, (tc_sam3_filter){4 << 2 * i, 3, 2});
        map = tc_sam3_activate_map(tc_sam3_in(scope, "layers.%d.layer_norm", i), map);
    }
    return tc_sam3_project(tc_sam3_in(scope, "final_conv"), tc_compose_cells(c, map), scope.config->fusion.width);
}

static tc_value *convnext_block(tc_sam3_scope block, tc_value *cells) {
    tc_composer *c = block.c;
    const int width = block.config->fusion.width, grid = block.config->grid;
    const tc_sam3_filter depthwise = {width, FUSER_SIDE, 1, true};
    tc_value *map = tc_sam3_conv(tc_sam3_in(block, "depthwise_conv"), tc_compose_map(c, cells, grid, grid), depthwise);
    tc_value *x = tc_sam3_fine_norm(tc_sam3_in(block, "layer_norm"), tc_compose_cells(c, map));
    x = tc_sam3_linear(tc_sam3_in(block, "pointwise_conv1"), x, tc_sam3_rows_of(block, "pointwise_conv1.bias", 1));
    x = tc_sam3_linear(tc_sam3_in(block, "pointwise_conv2"), TC_APPLY(c, TC_OP_GELU, x), width);
    return TC_APPLY(c, TC_OP_ADD, TC_APPLY(c, TC_OP_MUL, x, tc_sam3_weight(block, "scale", TC_SHAPE(width))), cells);
}

/* Both references round a memory to bfloat16, in float32 runs too. */
void tc_sam3_build_memory_encoder(tc_sam3_scope root) {
    tc_composer *c = root.c;
    const int width = root.config->fusion.width, side = root.config->grid << HALVINGS;
    const tc_sam3_scope model = tc_sam3_in(root, "tracker_model"), scope = tc_sam3_in(model, "memory_encoder");
    tc_value *features = tc_sam3_input(root, "features", TC_F32, TC_SHAPE(tc_sam3_cells(root.config), width));
    tc_value *mask = tc_sam3_input(root, "mask", TC_F32, TC_SHAPE(1, 1, side, side));
    tc_value *absent = tc_sam3_input(root, "absent", TC_F32, TC_SHAPE(1, 1));

    tc_value *x = shrink_mask(tc_sam3_in(scope, "mask_downsampler"), mask);
    x = TC_APPLY(c, TC_OP_ADD, tc_sam3_project(tc_sam3_in(scope, "feature_projection"), features, width), x);
    for (int i = 0; i < root.config->tracker.fuser_layers; i++)
        x = convnext_block(tc_sam3_in(scope, "memory_fuser.layers.%d", i), x);
    x = tc_sam3_project(tc_sam3_in(scope, "projection"), x, TC_SAM3_MEMORY_WIDTH);
    tc_value *occlusion =
        tc_sam3_weight(model, "occlusion_spatial_embedding_parameter", TC_SHAPE(1, TC_SAM3_MEMORY_WIDTH));
    x = TC_APPLY(c, TC_OP_ADD, x, TC_APPLY(c, TC_OP_MUL, occlusion, absent));
    tc_compose_output(c, "memory", tc_compose_cast(c, x, TC_BF16));
}

/* ---- Rotary positions. Half of the pairs of channels turn with a cell's column, and half with its row. */

typedef enum { COSINE_AND_SINE, COSINE_TWICE, SINE_SIGNED } pair_form;

static tc_value *turns(tc_sam3_scope scope, pair_form form) {
    const int grid = scope.config->grid, speeds = scope.config->fusion.width / 4;
    float *pair;
    tc_value *table = tc_sam3_table(scope, TC_SHAPE(tc_sam3_cells(scope.config), scope.config->fusion.width), &pair);
    for (int cell = 0; table && cell < grid * grid; cell++) {
        for (int i = 0; i < 2 * speeds; i++) {
            const int position = i < speeds ? cell % grid : cell / grid;
            const double angle = position * pow(10000, -(double)(i % speeds) / speeds);
            *pair++ = (float)(form == SINE_SIGNED ? -sin(angle) : cos(angle));
            *pair++ = (float)(form == COSINE_TWICE ? cos(angle) : sin(angle));
        }
    }
    return table;
}

typedef struct {
    tc_value *cosines, *sines;
    tc_value *partners; /* for each channel, the other of its pair */
} rotation;

static rotation rotation_of(tc_sam3_scope scope) {
    const int width = scope.config->fusion.width;
    int32_t partners[TC_SAM3_MAX_WIDTH];
    for (int i = 0; i < width; i++) partners[i] = i ^ 1;
    return (rotation){turns(scope, COSINE_TWICE), turns(scope, SINE_SIGNED),
                      tc_compose_constant(scope.c, TC_I32, TC_SHAPE(width), partners)};
}

/* Projects and turns the cells of whole grids. `Attention` turns only where each query has a key, so here a second
 * projection, with its rows exchanged, gives each channel's partner. */
static tc_value *project_turned(tc_composer *c, tc_sam3_affine layer, const rotation *r, tc_value *cells) {
    if (!r->cosines) return NULL;
    const tc_shape grids = TC_SHAPE(-1, r->cosines->shape.dim[0], r->cosines->shape.dim[1]);
    const tc_sam3_affine exchanged = {TC_APPLY(c, TC_OP_GATHER, layer.weights, r->partners),
                                      TC_APPLY(c, TC_OP_GATHER, layer.bias, r->partners)};
    tc_value *own = TC_APPLY(c, TC_OP_MUL, tc_compose_reshape(c, tc_sam3_apply(c, layer, cells), grids), r->cosines);
    tc_value *other =
        TC_APPLY(c, TC_OP_MUL, tc_compose_reshape(c, tc_sam3_apply(c, exchanged, cells), grids), r->sines);
    return tc_compose_reshape(c, TC_APPLY(c, TC_OP_ADD, other, own), TC_SHAPE(1, -1, grids.dim[2]));
}

/* ---- Attention, with one head */

tc_value *tc_sam3_attend_to_self(tc_sam3_scope layer, tc_value *x) {
    tc_composer *c = layer.c;
    tc_value *normal = tc_sam3_norm(tc_sam3_in(layer, "layer_norm1"), x);
    tc_value *angles =
        tc_compose_reshape(c, turns(layer, COSINE_AND_SINE), TC_SHAPE(tc_sam3_cells(layer.config), -1, 2));
    const tc_sam3_memory self = {normal, normal, .turns = angles};
    return TC_APPLY(c, TC_OP_ADD, x, tc_sam3_attend(tc_sam3_in(layer, "self_attn"), normal, 1, self));
}

/* An object's past, in tokens of a memory's width. The first two have their positions added. */
typedef struct {
    tc_value *cells, *pointers, *values, *padding;
    rotation rotation;
} past;

/* The values are weighed before their projection, while they are a quarter as wide. That spares 37 % of the work. */
static tc_value *attend_to_past(tc_sam3_scope layer, tc_value *x, const past *p) {
    tc_composer *c = layer.c;
    const int width = layer.config->fusion.width;
    const tc_sam3_scope scope = tc_sam3_in(layer, "cross_attn_image");
    tc_value *normal = tc_sam3_norm(tc_sam3_in(layer, "layer_norm2"), x);
    tc_value *queries =
        project_turned(c, tc_sam3_read_linear(tc_sam3_in(scope, "q_proj"), width, width), &p->rotation, normal);
    const tc_sam3_affine key = tc_sam3_read_linear(tc_sam3_in(scope, "k_proj"), width, TC_SAM3_MEMORY_WIDTH);
    tc_value *keys = project_turned(c, key, &p->rotation, p->cells);
    keys = TC_CONCAT(c, 1, keys, tc_compose_reshape(c, tc_sam3_apply(c, key, p->pointers), TC_SHAPE(1, -1, width)));
    tc_value *mixed = TC_APPLY_WITH(c, TC_ATTRS(TC_FLOAT_ATTR("scale", 1 / sqrtf((float)width))), TC_OP_ATTENTION,
                                    queries, keys, p->values, p->padding);

    const tc_sam3_affine value = tc_sam3_read_linear(tc_sam3_in(scope, "v_proj"), width, TC_SAM3_MEMORY_WIDTH);
    const tc_sam3_affine output =
        tc_sam3_then(c, value, tc_sam3_read_linear(tc_sam3_in(scope, "o_proj"), width, width));
    return TC_APPLY(c, TC_OP_ADD, x,
                    tc_sam3_apply(c, output, tc_compose_reshape(c, mixed, TC_SHAPE(-1, TC_SAM3_MEMORY_WIDTH))));
}

static tc_value *feed_forward(tc_sam3_scope layer, tc_value *x) {
    tc_value *normal = tc_sam3_norm(tc_sam3_in(layer, "layer_norm3"), x);
    tc_value *wide = tc_sam3_linear(tc_sam3_in(layer, "linear1"), normal, tc_sam3_rows_of(layer, "linear1.bias", 1));
    wide = TC_APPLY(layer.c, TC_OP_RELU, wide);
    return TC_APPLY(layer.c, TC_OP_ADD, x, tc_sam3_linear(tc_sam3_in(layer, "linear2"), wide, tc_sam3_width_of(x)));
}

static tc_value *place_cells(tc_sam3_scope model, tc_value *memories, tc_value *times) {
    tc_composer *c = model.c;
    const int count = model.config->tracker.memory_frames;
    tc_value *table =
        tc_sam3_weight(model, "memory_temporal_positional_encoding", TC_SHAPE(count, 1, 1, TC_SAM3_MEMORY_WIDTH));
    table = tc_compose_reshape(c, table, TC_SHAPE(count, 1, TC_SAM3_MEMORY_WIDTH));
    tc_value *placed = TC_APPLY(c, TC_OP_ADD, memories, tc_sam3_grid_sines(model, TC_SAM3_MEMORY_WIDTH));
    return TC_APPLY(c, TC_OP_ADD, placed, TC_APPLY(c, TC_OP_GATHER, table, times));
}

/* A pointer is cut into tokens, which all have the position of its age: sines, and then cosines. */
static tc_value *place_pointers(tc_sam3_scope model, tc_value *pointers, tc_value *ages) {
    tc_composer *c = model.c;
    const int half = model.config->fusion.width / 2;
    float *speed;
    tc_value *speeds = tc_sam3_table(model, TC_SHAPE(half), &speed);
    for (int i = 0; speeds && i < half; i++) speed[i] = (float)pow(10000, -(double)(i - i % 2) / half);
    tc_value *angles = TC_APPLY(c, TC_OP_MUL, ages, speeds), *sines = TC_APPLY(c, TC_OP_SIN, angles);
    tc_value *positions = tc_sam3_linear(tc_sam3_in(model, "temporal_positional_encoding_projection_layer"),
                                         TC_CONCAT(c, 1, sines, TC_APPLY(c, TC_OP_COS, angles)), TC_SAM3_MEMORY_WIDTH);
    const tc_shape cut = TC_SHAPE(TC_SAM3_MAX_POINTERS, -1, TC_SAM3_MEMORY_WIDTH);
    return TC_APPLY(c, TC_OP_ADD, tc_compose_reshape(c, pointers, cut), tc_compose_reshape(c, positions, cut));
}

void tc_sam3_build_memory_attention(tc_sam3_scope root, int memory_count) {
    tc_composer *c = root.c;
    const int64_t cells = tc_sam3_cells(root.config), width = root.config->fusion.width;
    const int64_t keys = memory_count * cells + TC_SAM3_MAX_POINTERS * width / TC_SAM3_MEMORY_WIDTH;
    const tc_sam3_scope model = tc_sam3_in(root, "tracker_model"), scope = tc_sam3_in(model, "memory_attention");
    tc_value *x = tc_sam3_input(root, "queries", TC_F32, TC_SHAPE(cells, width));
    tc_value *memories = tc_sam3_input(root, "memories", TC_BF16, TC_SHAPE(memory_count, cells, TC_SAM3_MEMORY_WIDTH));
    tc_value *times = tc_sam3_input(root, "times", TC_I32, TC_SHAPE(memory_count));
    tc_value *pointers = tc_sam3_input(root, "pointers", TC_F32, TC_SHAPE(TC_SAM3_MAX_POINTERS, width));
    tc_value *ages = tc_sam3_input(root, "ages", TC_F32, TC_SHAPE(TC_SAM3_MAX_POINTERS, 1));
    past p = {.padding = tc_sam3_input(root, "padding", TC_F32, TC_SHAPE(1, keys)), .rotation = rotation_of(root)};

    const tc_shape tokens = TC_SHAPE(-1, TC_SAM3_MEMORY_WIDTH), batch = TC_SHAPE(1, -1, TC_SAM3_MEMORY_WIDTH);
    memories = tc_compose_cast(c, memories, TC_F32);
    p.cells = tc_compose_reshape(c, place_cells(model, memories, times), tokens);
    p.pointers = tc_compose_reshape(c, place_pointers(model, pointers, ages), tokens);
    p.values = TC_CONCAT(c, 1, tc_compose_reshape(c, memories, batch), tc_compose_reshape(c, pointers, batch));
    for (int i = 0; i < root.config->tracker.attention_layers; i++) {
        const tc_sam3_scope layer = tc_sam3_in(scope, "layers.%d", i);
        x = feed_forward(layer, attend_to_past(layer, i ? tc_sam3_attend_to_self(layer, x) : x, &p));
    }
    tc_compose_output(c, "image", tc_sam3_norm(tc_sam3_in(scope, "layer_norm"), x));
}
