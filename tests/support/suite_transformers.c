/* Whole layers of a transformer, as SAM 3 has them, in which each operator reads what another has stored. */
#include <math.h>

#include "graph/params.h"
#include "support/suite_parts.h"

static tc_value *linear(sketch *s, tc_value *x, int64_t width) {
    const float size = sqrtf(3 / (float)x->shape.dim[1]);
    return APPLY_WITH(s, TC_OP_GEMM, TC_ATTRS(TC_INT_ATTR("transB", 1)), x,
                      constant(s, TC_SHAPE(width, x->shape.dim[1]), -size, size),
                      constant(s, TC_SHAPE(width), -0.2F, 0.2F));
}

static tc_value *norm(sketch *s, tc_value *x) {
    const tc_shape row = TC_SHAPE(x->shape.dim[1]);
    return APPLY(s, TC_OP_LAYER_NORM, x, constant(s, row, 0.5F, 1.5F), constant(s, row, -0.2F, 0.2F));
}

static tc_value *feed_forward(sketch *s, tc_value *x, int64_t hidden, tc_opcode activation) {
    return linear(s, APPLY(s, activation, linear(s, x, hidden)), x->shape.dim[1]);
}

/* The first three operands are yet to be projected. */
static tc_value *attend(sketch *s, const layer_sizes *sizes, int64_t windows, tc_value *operands[TC_ATTENTION_INPUTS]) {
    const int64_t width = sizes->heads * sizes->depth;
    for (int i = TC_ATTENTION_QUERIES; i <= TC_ATTENTION_VALUES; i++)
        operands[i] = APPLY(s, TC_OP_RESHAPE, linear(s, operands[i], width), INTEGERS(s, windows, -1, width));
    const tc_node_spec spec = {
        tc_op_get(TC_OP_ATTENTION), "attention", .inputs = operands, TC_ATTENTION_INPUTS,
        TC_ATTRS(TC_INT_ATTR("heads", sizes->heads), TC_FLOAT_ATTR("scale", 2 / sqrtf((float)sizes->depth)))};
    return linear(s, APPLY(s, TC_OP_RESHAPE, add_node(s, &spec), INTEGERS(s, -1, width)), width);
}

void vit_block(sketch *s, const layer_sizes *sizes, int64_t windows, int64_t tokens) {
    tc_value *x = norm(s, input(s, TC_SHAPE(windows * tokens, sizes->heads * sizes->depth))), *normal = norm(s, x);
    tc_value *turns = constant(s, TC_SHAPE(tokens, sizes->depth / 2, 2), -1, 1);
    tc_value *operands[TC_ATTENTION_INPUTS] = {normal, normal, normal, [TC_ATTENTION_TURNS] = turns};
    x = APPLY(s, TC_OP_ADD, x, attend(s, sizes, windows, operands));
    output(s, norm(s, APPLY(s, TC_OP_ADD, x, feed_forward(s, norm(s, x), sizes->hidden, TC_OP_GELU))));
}

void decoder_layer(sketch *s, const layer_sizes *sizes, int64_t queries, int64_t words, int64_t grid) {
    const int64_t width = sizes->heads * sizes->depth;
    tc_value *x = input(s, TC_SHAPE(queries, width)), *places = input(s, x->shape);
    tc_value *text = input(s, TC_SHAPE(words, width)), *image = input(s, TC_SHAPE(grid * grid, width));
    float padding[64];
    for (int i = 0; i < TC_COUNT(padding); i++) padding[i] = i % 3 == 1 ? -INFINITY : 0;
    tc_value *memories[][TC_ATTENTION_INPUTS] = {{0},
                                                 {NULL, text, text, input_of(s, TC_F32, TC_SHAPE(1, words), padding)},
                                                 {NULL, APPLY(s, TC_OP_ADD, image, constant(s, image->shape, -1, 1)),
                                                  image, NULL, input(s, TC_SHAPE(1, sizes->heads, queries, grid)),
                                                  input(s, TC_SHAPE(1, sizes->heads, queries, grid))}};
    for (int i = 0; i < TC_COUNT(memories); i++) {
        memories[i][TC_ATTENTION_QUERIES] = APPLY(s, TC_OP_ADD, x, places);
        if (!i)
            memories[i][TC_ATTENTION_KEYS] = memories[i][TC_ATTENTION_QUERIES], memories[i][TC_ATTENTION_VALUES] = x;
        x = norm(s, APPLY(s, TC_OP_ADD, x, attend(s, sizes, 1, memories[i])));
    }
    output(s, norm(s, APPLY(s, TC_OP_ADD, x, feed_forward(s, x, sizes->hidden, TC_OP_RELU))));
}

static layer_sizes any_sizes(sketch *s) {
    const int unit = pick(s, 0, 3) ? 16 : 8;
    return (layer_sizes){pick(s, 1, 3), (int64_t)unit * pick(s, 1, 4), (int64_t)unit * pick(s, 1, 5)};
}

void draw_vit_block(sketch *s) {
    const layer_sizes sizes = any_sizes(s);
    vit_block(s, &sizes, pick(s, 1, 3), pick(s, 1, 70));
}

void draw_decoder_layer(sketch *s) {
    const layer_sizes sizes = any_sizes(s);
    decoder_layer(s, &sizes, pick(s, 1, 60), pick(s, 1, 40), pick(s, 1, 9));
}

/* The positions and the distances of a decoder's boxes. */
void draw_box_features(sketch *s) {
    const int64_t boxes = pick(s, 30, 70), count = pick(s, 20, 70);
    tc_value *angles = APPLY(s, TC_OP_MUL, input(s, TC_SHAPE(boxes, 4, 1)), constant(s, TC_SHAPE(count), -40, 40));
    output(s, APPLY(s, TC_OP_SIN, APPLY(s, TC_OP_ADD, angles, constant(s, TC_SHAPE(count), 0, 2))));
    tc_value *distances =
        APPLY(s, TC_OP_SUB, constant(s, TC_SHAPE(count + 20, 1), -9, 9), input(s, TC_SHAPE(boxes, 1, 2)));
    output(s, APPLY(s, TC_OP_LOG, APPLY(s, TC_OP_ADD, APPLY(s, TC_OP_ABS, distances), scalar(s, 0.01F))));
}
