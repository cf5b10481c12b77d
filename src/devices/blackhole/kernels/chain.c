/* Element-wise work on the vector unit, of maps in planes and of matrices, and the normalisation of an image. */
#include "graph/chain.h"

#include "devices/blackhole/kernels/matrices.h"

typedef struct {
    tc_bh_sweep base;
    tc_bh_map inputs[TC_CHAIN_INPUTS];
    int input_count;
    tc_chain_params params;
} chain_sweep;

static int64_t source_bytes(const tc_bh_sweep *sweep, int64_t pixels, int64_t planes) {
    const chain_sweep *s = (const chain_sweep *)sweep;
    int64_t most = 0;
    for (const tc_bh_map *map = s->inputs; map < s->inputs + s->input_count; map++)
        most = tc_max(most, tc_bh_slot_bytes(map, tc_min(pixels, map->width), tc_min(planes, tc_bh_planes_in(map))));
    return most;
}

static void fill(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    const chain_sweep *s = (const chain_sweep *)sweep;
    const int64_t rows = tc_bh_rows_of(&t->faces);
    for (int i = 0; i < s->input_count; i++) {
        tc_bh_load_like(t, &s->inputs[i], i * rows);
        if (s->inputs[i].channels == sweep->out.channels) continue;
        tc_bh_begin_loop(t->a);
        tc_bh_get(t->a, 0, i * rows);
        tc_bh_spread(t->a, 0, 1);
        tc_bh_put(t->a, 0, i * rows);
        tc_bh_put(t->a, 0, i * rows + TC_BH_ODD);
        tc_bh_for_quads(t->a, rows);
    }
    /* The first input is read again by later steps, so the result replaces it only at the end. */
    tc_bh_begin_loop(t->a);
    tc_bh_get(t->a, 0, 0);
    tc_bh_apply_chain(t->a, &s->params, rows);
    tc_bh_put(t->a, 0, 0);
    tc_bh_for_vectors(t->a, rows);
}

tc_status tc_bh_add_chain_sweep(tc_bh_build *build, const tc_bh_map *out, const tc_bh_map *inputs, int input_count,
                                const tc_chain_params *params, tc_error *err) {
    const int64_t most_rows = tc_bh_pixels_for(input_count), line = tc_round_up(out->width, TC_BH_OCTET);
    chain_sweep s = {
        {*out, .source_bytes = source_bytes, fill, .may_overflow = true}, .input_count = input_count, *params};
    s.base.block_planes =
        out->in_planes ? tc_max(most_rows / line, 1) : tc_min(most_rows / TC_BH_OCTET, tc_bh_planes_in(out));
    s.base.block_pixels = tc_min(tc_bh_pixels_for(input_count * s.base.block_planes), line);
    for (int i = 0; i < input_count; i++) {
        s.inputs[i] = inputs[i];
        s.base.takes_whole_pixels |= out->in_planes && !inputs[i].in_planes && inputs[i].width > 1;
    }
    return tc_bh_add_sweep(build, &s.base, err);
}

/* Each input must be a map, or have one pixel. With more than one axis of images, none may be broadcast alone. */
bool tc_bh_chain_suits_planes(const tc_node *node) {
    const tc_shape *out = &node->outputs[0]->shape;
    tc_chain chain;
    if (out->rank < 4 || !tc_chain_of(node, &chain) || !tc_bh_has_functions_for(&chain.params, node->precision))
        return false;
    bool follows = false;
    for (int i = 0; i < chain.input_count; i++) {
        const tc_shape *in = &chain.inputs[i]->shape;
        const int64_t images = tc_shape_product(in, 0, (int)tc_max(in->rank - 3, 0));
        if ((in->rank != out->rank && !tc_bh_has_one_pixel(in)) ||
            (images > 1 && images != tc_shape_product(out, 0, out->rank - 3)))
            return false;
        follows |= tc_bh_is_in_planes(chain.inputs[i]) && tc_shape_equal(in, out);
    }
    return follows;
}

/* Each input has the result's rows or one row. */
static bool is_of_matrices(const tc_chain *chain, const tc_shape *out) {
    for (int i = 0; i < chain->input_count; i++) {
        const tc_shape *in = &chain->inputs[i]->shape;
        if (tc_rows_of(in) != 1 && tc_rows_of(in) != tc_rows_of(out)) return false;
    }
    return true;
}

/* Nothing is broadcast, so rows that do not fill their planes, or a single row, can be cut anew. */
static bool is_flat(const tc_chain *chain, const tc_shape *out) {
    for (int i = 0; i < chain->input_count; i++) {
        if (tc_shape_count(&chain->inputs[i]->shape) != tc_shape_count(out)) return false;
    }
    return tc_shape_count(out) % TC_PLANE == 0 && (out->rank < 2 || tc_columns_of(out) % TC_PLANE);
}

/* A job is as quick over a few numbers, and is exact for every sine. */
bool tc_bh_chain_suits_rows(const tc_node *node) {
    enum { FEWEST_NUMBERS = 2048 };
    const tc_shape *out = &node->outputs[0]->shape;
    tc_chain chain;
    if (!tc_is_16_bit(node->precision) || tc_shape_count(out) < FEWEST_NUMBERS) return false;
    if (!tc_chain_of(node, &chain) || !tc_bh_has_functions_for(&chain.params, node->precision)) return false;
    for (int i = 0; i < chain.input_count; i++) {
        const tc_layout layout = chain.inputs[i]->storage.layout;
        if (layout == TC_LAYOUT_NHWC || layout == TC_LAYOUT_PLANES) return false;
    }
    return is_flat(&chain, out) || (out->rank > 1 && (out->rank <= 4 || is_of_matrices(&chain, out)));
}

tc_storage tc_bh_rows_chain_storage(const tc_node *node, int operand) {
    tc_chain chain;
    tc_chain_of(node, &chain);
    const bool is_broadcast = operand != TC_RESULTS && node->inputs[operand] &&
                              !tc_shape_equal(&node->inputs[operand]->shape, &node->outputs[0]->shape);
    return (is_broadcast || !is_of_matrices(&chain, &node->outputs[0]->shape) ? tc_takes_nchw
                                                                              : tc_bh_takes_matrix)(node, operand);
}

/* The last axis of a row-major tensor is taken for the channels. */
static tc_bh_map rows_map_of(const tc_bh_build *build, const tc_view *view) {
    const tc_view v = tc_view_at_rank(view, 4);
    const int64_t *dim = v.shape.dim, line = dim[2] * dim[3];
    return tc_bh_map_of(
        build,
        &(tc_view){TC_F32, TC_SHAPE(dim[0], dim[3], dim[1], dim[2]), {dim[1] * line, 1, line, dim[3]}, view->data});
}

tc_status tc_bh_compile_vector_chain(tc_bh_build *build, tc_error *err) {
    tc_chain chain;
    tc_chain_of(build->node, &chain);
    TC_TRY(tc_bh_view_operands(build, 0, err));
    const bool flat = !build->out.in_planes && is_flat(&chain, &build->out.shape);
    const bool of_matrices = flat || (!build->out.in_planes && is_of_matrices(&chain, &build->out.shape));
    if (flat) build->out.shape = TC_SHAPE(tc_shape_count(&build->out.shape) / TC_PLANE, TC_PLANE);
    tc_bh_map (*map_of)(const tc_bh_build *, const tc_view *) = build->out.in_planes ? tc_bh_map_of
                                                                : of_matrices        ? tc_bh_matrix_of
                                                                                     : rows_map_of;
    tc_bh_map out = map_of(build, &build->out), inputs[TC_CHAIN_INPUTS];
    for (int i = 0; i < chain.input_count; i++) {
        TC_TRY(tc_capture_view(build->capture, chain.inputs[i], &build->in[i], err));
        if (flat) build->in[i].shape = build->out.shape;
        inputs[i] = map_of(build, &build->in[i]);
        if (of_matrices && tc_rows_of(&build->in[i].shape) == 1) inputs[i].width = 1, inputs[i].missing = 0;
    }
    return tc_bh_add_chain_sweep(build, &out, inputs, chain.input_count, &chain.params, err);
}

/* ---- NormalizeImage. Its inputs are the pixels, the mean and the deviation. */

enum { IMAGE_ROWS = TC_BH_BLOCK_ROWS - 2 * TC_BH_OCTET, MEAN_ROW = IMAGE_ROWS, DEVIATION_ROW = MEAN_ROW + TC_BH_OCTET };

static void fill_image(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    enum { X, GAIN, OFFSET, SPARE, OTHER_SPARE };
    const chain_sweep *s = (const chain_sweep *)sweep;
    tc_bh_assembler *a = t->a;
    tc_bh_turn quad = *t;
    quad.block.pixels = TC_BH_QUAD;
    tc_bh_load_like(t, &s->inputs[0], 0);
    tc_bh_load_like(&quad, &s->inputs[1], MEAN_ROW);
    tc_bh_load_like(&quad, &s->inputs[2], DEVIATION_ROW);
    for (int64_t at = 0; at <= TC_BH_ODD; at += TC_BH_ODD) {
        tc_bh_get(a, X, DEVIATION_ROW + at);
        tc_bh_reciprocal(a, GAIN, X, SPARE, OTHER_SPARE);
        tc_bh_get(a, OFFSET, MEAN_ROW + at);
        tc_bh_times(a, OFFSET, OFFSET, GAIN);
        tc_bh_begin_loop(a);
        tc_bh_get(a, X, at);
        tc_bh_vector(a, SFPCAST, X, X, 0, 0);
        tc_bh_multiply_add(a, X, X, GAIN, OFFSET, TC_BH_MINUS_TERM);
        tc_bh_put(a, X, at);
        tc_bh_for_quads(a, t->block.pixels);
    }
}

static tc_status compile_image(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 3, err));
    chain_sweep s = {{tc_bh_map_of(build, &build->out), IMAGE_ROWS, 1, source_bytes, fill_image, true, true},
                     .input_count = 3};
    const int64_t *dim = build->out.shape.dim, line = dim[3] * dim[1];
    s.inputs[0] =
        tc_bh_map_of(build, &(tc_view){TC_U8, build->out.shape, {dim[2] * line, 1, line, dim[1]}, build->in->data});
    for (int i = 1; i < s.input_count; i++)
        s.inputs[i] = tc_bh_map_of(build, &(tc_view){TC_F32, TC_SHAPE(dim[1], 1, 1), {1}, build->in[i].data});
    return tc_bh_add_sweep(build, &s.base, err);
}

static tc_storage image_storage(const tc_node *node, int operand) {
    return operand == TC_RESULTS ? tc_bh_in_planes : tc_takes_nchw(node, operand);
}

const tc_bh_op_kernel tc_bh_image_kernel = {{"normalize", image_storage, tc_is_normalize_image}, compile_image};
