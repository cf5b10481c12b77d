/* The layers that SAM 3 is made of. Tokens are matrices of [count, width]. Like the composer's calls, each gives NULL
 * after a failure. */
#pragma once

#include "models/composer.h"
#include "models/sam3/config.h"

#define TC_SAM3_EPSILON 1e-5F /* of a norm, unless its part says otherwise */

/* A place in the checkpoint's tree of names. */
typedef struct {
    tc_composer *c;
    const tc_sam3_checkpoint *checkpoint;
    const tc_sam3_config *config;
    tc_sam3_reference reference;
    float epsilon;    /* of the norms below it */
    const char *path; /* NULL at the root */
} tc_sam3_scope;

tc_sam3_scope tc_sam3_in(tc_sam3_scope scope, const char *format, ...) TC_PRINTF(2);

/* A tensor of the scope. The nodes that follow are named after the scope. */
tc_value *tc_sam3_weight(tc_sam3_scope scope, const char *name, tc_shape shape);

/* A constant of zeros, for the caller to fill through `*values` before any node uses it. */
tc_value *tc_sam3_table(tc_sam3_scope scope, tc_shape shape, float **values);

static inline int64_t tc_sam3_width_of(const tc_value *tokens) { return tokens ? tokens->shape.dim[1] : 0; }

/* x weights' + bias. The bias may be NULL. */
tc_value *tc_sam3_product(tc_composer *c, tc_value *x, tc_value *weights, tc_value *bias);

tc_value *tc_sam3_linear(tc_sam3_scope scope, tc_value *x, int64_t width);
tc_value *tc_sam3_norm(tc_sam3_scope scope, tc_value *x);

/* A convolution. `side` is the kernel's, and an odd one is padded by half. */
typedef struct {
    int64_t channels;
    int side, stride;
    bool is_depthwise;
} tc_sam3_filter;

tc_value *tc_sam3_conv(tc_sam3_scope scope, tc_value *map, tc_sam3_filter filter);

/* Of a map, padded to keep its size, and to as many channels. */
tc_value *tc_sam3_conv_3x3(tc_sam3_scope scope, tc_value *map);

/* "layer1" and on, to these widths, with Relu between them. */
tc_value *tc_sam3_mlp(tc_sam3_scope scope, tc_value *x, tc_shape widths);

/* "mlp.fc1", the activation and "mlp.fc2". */
tc_value *tc_sam3_feed_forward(tc_sam3_scope scope, tc_value *x, int64_t hidden, tc_opcode activation);

/* For each of a row's numbers, which run from 0 to 1, half of `width` in sines and cosines. */
tc_value *tc_sam3_sines(tc_sam3_scope scope, tc_value *rows, int width);

/* Those of each cell of the grid: a constant. */
tc_value *tc_sam3_grid_sines(tc_sam3_scope scope, int width);

/* A linear layer's weights [outputs, inputs] and bias [outputs]. */
typedef struct {
    tc_value *weights, *bias;
} tc_sam3_affine;

tc_sam3_affine tc_sam3_read_linear(tc_sam3_scope scope, int64_t outputs, int64_t inputs);
tc_sam3_affine tc_sam3_read_1x1(tc_sam3_scope scope, int64_t outputs, int64_t inputs);

/* The one layer that does both, computed at load. */
tc_sam3_affine tc_sam3_then(tc_composer *c, tc_sam3_affine first, tc_sam3_affine second);

static inline tc_value *tc_sam3_apply(tc_composer *c, tc_sam3_affine layer, tc_value *x) {
    return tc_sam3_product(c, x, layer.weights, layer.bias);
}

/* What queries attend to. All but the first two are optional; see the operator in graph/params.h. */
typedef struct {
    tc_value *keys, *values; /* before their projections */
    tc_value *bias, *row_bias, *column_bias, *turns;
    int windows; /* equal runs of tokens that do not see each other */
    int inner;   /* the width of all heads, if not the queries' */
    bool causal;
    const char *output; /* the last projection's name, if not "o_proj" */
} tc_sam3_memory;

tc_value *tc_sam3_attend(tc_sam3_scope scope, tc_value *queries, int heads, tc_sam3_memory memory);

/* A layer that normalises before each of its steps: attention to itself, perhaps to a memory, and feed-forward. */
typedef struct {
    tc_sam3_stack sizes;
    tc_opcode activation;
    const char *self_name;
    tc_sam3_memory self;  /* but for its keys and values */
    tc_value *positions;  /* optional: added to its own queries and keys */
    tc_sam3_memory cross; /* optional */
} tc_sam3_encoder;

tc_value *tc_sam3_encoder_layer(tc_sam3_scope scope, const tc_sam3_encoder *encoder, tc_value *x);

/* All of "layers.0" and on. */
tc_value *tc_sam3_encode(tc_sam3_scope scope, const tc_sam3_encoder *encoder, tc_value *x);
