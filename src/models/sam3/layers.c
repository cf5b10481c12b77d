#include "models/sam3/layers.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const char *path_to(tc_sam3_scope scope, const char *name) {
    tc_composer *c = scope.c;
    const char *path =
        tc_arena_format(&c->graph->arena, "%s%s%s", scope.path ? scope.path : "", scope.path ? "." : "", name);
    if (!path && !c->status) c->status = tc_out_of_memory(c->err);
    return path;
}

tc_sam3_scope tc_sam3_in(tc_sam3_scope scope, const char *format, ...) {
    char name[96];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    scope.path = path_to(scope, name);
    return scope;
}

tc_value *tc_sam3_weight(tc_sam3_scope scope, const char *name, tc_shape shape) {
    tc_composer *c = scope.c;
    const char *path = path_to(scope, name);
    const float *values = NULL;
    tc_value *weight = NULL;
    if (!c->status) c->status = tc_sam3_tensor(scope.checkpoint, path, shape, &values, c->err);
    if (!c->status) c->status = tc_graph_add_constant(c->graph, path, TC_F32, shape, values, &weight, c->err);
    if (!c->status) c->name = scope.path;
    return weight;
}

tc_value *tc_sam3_table(tc_sam3_scope scope, tc_shape shape, float **values) {
    tc_composer *c = scope.c;
    tc_value *table = NULL;
    *values = c->status ? NULL : TC_NEW(&c->graph->constants, float, tc_shape_count(&shape));
    if (!*values && !c->status) c->status = tc_out_of_memory(c->err);
    if (!c->status) c->status = tc_graph_add_constant(c->graph, c->name, TC_F32, shape, *values, &table, c->err);
    return table;
}

tc_value *tc_sam3_product(tc_composer *c, tc_value *x, tc_value *weights, tc_value *bias) {
    return TC_APPLY_WITH(c, TC_ATTRS(TC_INT_ATTR("transB", 1)), TC_OP_GEMM, x, weights, bias);
}

tc_sam3_affine tc_sam3_read_linear(tc_sam3_scope scope, int64_t outputs, int64_t inputs) {
    tc_value *weights = tc_sam3_weight(scope, "weight", TC_SHAPE(outputs, inputs));
    return (tc_sam3_affine){weights, tc_sam3_weight(scope, "bias", TC_SHAPE(outputs))};
}

tc_sam3_affine tc_sam3_read_1x1(tc_sam3_scope scope, int64_t outputs, int64_t inputs) {
    tc_value *weights = tc_sam3_weight(scope, "weight", TC_SHAPE(outputs, inputs, 1, 1));
    weights = tc_compose_reshape(scope.c, weights, TC_SHAPE(outputs, inputs));
    return (tc_sam3_affine){weights, tc_sam3_weight(scope, "bias", TC_SHAPE(outputs))};
}

tc_sam3_affine tc_sam3_then(tc_composer *c, tc_sam3_affine first, tc_sam3_affine second) {
    tc_value *weights = TC_APPLY(c, TC_OP_MATMUL, second.weights, first.weights);
    tc_value *bias = tc_sam3_apply(c, second, tc_compose_reshape(c, first.bias, TC_SHAPE(1, -1)));
    return (tc_sam3_affine){weights, tc_compose_reshape(c, bias, TC_SHAPE(-1))};
}

tc_value *tc_sam3_linear(tc_sam3_scope scope, tc_value *x, int64_t width) {
    return tc_sam3_apply(scope.c, tc_sam3_read_linear(scope, width, tc_sam3_width_of(x)), x);
}

tc_value *tc_sam3_norm(tc_sam3_scope scope, tc_value *x) {
    const tc_shape row = TC_SHAPE(tc_sam3_width_of(x));
    tc_value *scale = tc_sam3_weight(scope, "weight", row), *shift = tc_sam3_weight(scope, "bias", row);
    return TC_APPLY_WITH(scope.c, TC_ATTRS(TC_FLOAT_ATTR("epsilon", scope.epsilon)), TC_OP_LAYER_NORM, x, scale, shift);
}

tc_value *tc_sam3_conv(tc_sam3_scope scope, tc_value *map, tc_sam3_filter filter) {
    const int64_t inputs = filter.is_depthwise ? 1 : tc_sam3_width_of(map), pad = (filter.side - 1) / 2;
    tc_value *weights = tc_sam3_weight(scope, "weight", TC_SHAPE(filter.channels, inputs, filter.side, filter.side));
    tc_value *bias = tc_sam3_weight(scope, "bias", TC_SHAPE(filter.channels));
    return TC_APPLY_WITH(scope.c,
                         TC_ATTRS(TC_INTS_ATTR("pads", pad, pad, pad, pad),
                                  TC_INTS_ATTR("strides", filter.stride, filter.stride),
                                  TC_INT_ATTR("group", filter.is_depthwise ? filter.channels : 1)),
                         TC_OP_CONV, map, weights, bias);
}

tc_value *tc_sam3_conv_3x3(tc_sam3_scope scope, tc_value *map) {
    return tc_sam3_conv(scope, map, (tc_sam3_filter){tc_sam3_width_of(map), 3, 1});
}

tc_value *tc_sam3_mlp(tc_sam3_scope scope, tc_value *x, tc_shape widths) {
    for (int i = 0; i < widths.rank; i++) {
        if (i) x = TC_APPLY(scope.c, TC_OP_RELU, x);
        x = tc_sam3_linear(tc_sam3_in(scope, "layer%d", i + 1), x, widths.dim[i]);
    }
    return x;
}

tc_value *tc_sam3_feed_forward(tc_sam3_scope scope, tc_value *x, int64_t hidden, tc_opcode activation) {
    tc_value *wide = tc_sam3_linear(tc_sam3_in(scope, "mlp.fc1"), x, hidden);
    return tc_sam3_linear(tc_sam3_in(scope, "mlp.fc2"), TC_APPLY(scope.c, activation, wide), tc_sam3_width_of(x));
}

/* A cosine is the sine of a quarter turn more, which makes all of it one chain. */
tc_value *tc_sam3_sines(tc_sam3_scope scope, tc_value *rows, int width) {
    tc_composer *c = scope.c;
    const int count = width / 2;
    float *speed, *phase;
    tc_value *speeds = tc_sam3_table(scope, TC_SHAPE(count), &speed);
    tc_value *phases = tc_sam3_table(scope, TC_SHAPE(count), &phase);
    if (!rows || c->status) return NULL;
    for (int i = 0; i < count; i++) {
        speed[i] = (float)(2 * M_PI * pow(10000, -(double)(i - i % 2) / count));
        phase[i] = i % 2 ? (float)M_PI_2 : 0;
    }
    tc_value *angles = TC_APPLY(c, TC_OP_MUL, tc_compose_reshape(c, rows, TC_SHAPE(rows->shape.dim[0], -1, 1)), speeds);
    tc_value *sines = TC_APPLY(c, TC_OP_SIN, TC_APPLY(c, TC_OP_ADD, angles, phases));
    return tc_compose_reshape(c, sines, TC_SHAPE(rows->shape.dim[0], -1));
}

tc_value *tc_sam3_grid_sines(tc_sam3_scope scope, int width) {
    const int grid = scope.config->grid;
    float *place;
    tc_value *places = tc_sam3_table(scope, TC_SHAPE((int64_t)grid * grid, 2), &place);
    for (int row = 1; places && row <= grid; row++) {
        for (int column = 1; column <= grid; column++) {
            *place++ = (float)(row / (grid + 1e-6));
            *place++ = (float)(column / (grid + 1e-6));
        }
    }
    return tc_sam3_sines(scope, places, width);
}

tc_value *tc_sam3_attend(tc_sam3_scope scope, tc_value *queries, int heads, tc_sam3_memory memory) {
    tc_composer *c = scope.c;
    const int64_t width = memory.inner ? memory.inner : tc_sam3_width_of(queries);
    tc_value *operands[] = {queries, memory.keys, memory.values};
    for (int i = 0; i < 3; i++) {
        tc_value *projected = tc_sam3_linear(tc_sam3_in(scope, "%c_proj", "qkv"[i]), operands[i], width);
        operands[i] = tc_compose_reshape(c, projected, TC_SHAPE(memory.windows ? memory.windows : 1, -1, width));
    }
    const tc_node_spec spec = {TC_NODE(TC_OP_ATTENTION, scope.path, operands[0], operands[1], operands[2], memory.bias,
                                       memory.row_bias, memory.column_bias, memory.turns),
                               TC_ATTRS(TC_INT_ATTR("heads", heads),
                                        TC_FLOAT_ATTR("scale", sqrtf((float)heads / (float)width)),
                                        TC_INT_ATTR("causal", memory.causal))};
    tc_value *mixed = tc_compose_reshape(c, tc_compose(c, &spec), TC_SHAPE(-1, width));
    return tc_sam3_linear(tc_sam3_in(scope, "%s", memory.output ? memory.output : "o_proj"), mixed,
                          tc_sam3_width_of(queries));
}

tc_value *tc_sam3_encoder_layer(tc_sam3_scope scope, const tc_sam3_encoder *encoder, tc_value *x) {
    tc_composer *c = scope.c;
    const int heads = encoder->sizes.heads;
    int norms = 0;
    tc_sam3_memory self = encoder->self;
    self.values = tc_sam3_norm(tc_sam3_in(scope, "layer_norm%d", ++norms), x);
    self.keys = encoder->positions ? TC_APPLY(c, TC_OP_ADD, self.values, encoder->positions) : self.values;
    tc_value *change = tc_sam3_attend(tc_sam3_in(scope, "%s", encoder->self_name), self.keys, heads, self);
    x = TC_APPLY(c, TC_OP_ADD, x, change);
    if (encoder->cross.keys) {
        tc_value *queries = tc_sam3_norm(tc_sam3_in(scope, "layer_norm%d", ++norms), x);
        change = tc_sam3_attend(tc_sam3_in(scope, "cross_attn"), queries, heads, encoder->cross);
        x = TC_APPLY(c, TC_OP_ADD, x, change);
    }
    tc_value *normal = tc_sam3_norm(tc_sam3_in(scope, "layer_norm%d", ++norms), x);
    change = tc_sam3_feed_forward(scope, normal, encoder->sizes.mlp_width, encoder->activation);
    return TC_APPLY(c, TC_OP_ADD, x, change);
}

tc_value *tc_sam3_encode(tc_sam3_scope scope, const tc_sam3_encoder *encoder, tc_value *x) {
    for (int i = 0; i < encoder->sizes.layers; i++)
        x = tc_sam3_encoder_layer(tc_sam3_in(scope, "layers.%d", i), encoder, x);
    return x;
}
