/* Softmax, ArgMax and their kin, over the channels of a map in planes. A block holds all the planes of its pixels. They
 * are folded lane by lane, and then across each row. */
#include "devices/blackhole/kernels/sweep.h"

enum { MOST_PLANES = TC_BH_BLOCK_ROWS / TC_BH_OCTET, MOST_PAIRED_PLANES = MOST_PLANES / 2 - 1 };
enum { X, Y, Z, TOTAL = 4, BEST, KEPT };

/* Adding a small integer to these bits gives the float 2^23 plus that integer, whose last byte it is. */
enum { INTEGER_BITS = 0x4B000000 };

typedef struct {
    tc_bh_sweep base;
    tc_bh_map in, paired,
        scalar; /* The second lies in the block after the first. Both it and the third are optional. */
    tc_clamp_range clamp;
    tc_soft_arg_max_params soft;
} channel_sweep;

/* The vectors of a quad are numbered: first the even columns of the first plane, then its odd ones, and so on. */
typedef struct {
    tc_bh_assembler *a;
    int64_t rows, count, pixels;
} quad;

static int64_t place_of(const quad *q, int64_t vector) { return vector / 2 * q->rows + vector % 2 * TC_BH_ODD; }
static int64_t paired_place_of(const quad *q, int64_t vector) { return place_of(q, q->count + vector); }

static int64_t source_bytes(const tc_bh_sweep *sweep, int64_t pixels, TC_UNUSED int64_t planes) {
    const channel_sweep *s = (const channel_sweep *)sweep;
    const int64_t all = tc_bh_planes_in(&s->in), bytes = tc_bh_slot_bytes(&s->in, pixels, all);
    return s->paired.dtype ? tc_max(bytes, tc_bh_slot_bytes(&s->paired, tc_min(pixels, s->paired.width), all)) : bytes;
}

/* Columns past the last channel get `junk`. */
static void pad_channels(const quad *q, int64_t first_vector, int64_t channels, float junk) {
    const int64_t last = q->count / 2 - 1;
    tc_bh_fill_columns(q->a, place_of(q, first_vector + 2 * last), q->pixels, channels - last * TC_PLANE, junk);
}

static quad load_block(const channel_sweep *s, const tc_bh_turn *t) {
    const quad q = {t->a, tc_bh_face_rows(&t->faces), 2 * tc_bh_planes_in(&s->in), t->block.pixels};
    tc_bh_load_pixels(t, &s->in, 0);
    if (s->paired.dtype) tc_bh_load_pixels(t, &s->paired, paired_place_of(&q, 0));
    return q;
}

static void find_greatest(const quad *q) {
    for (int64_t vector = 0; vector < q->count; vector++) {
        tc_bh_get(q->a, vector ? X : BEST, place_of(q, vector));
        if (vector) tc_bh_fold_in(q->a, TC_BH_FOLD_GREATEST, BEST, X);
    }
    tc_bh_fold_across(q->a, TC_BH_FOLD_GREATEST, BEST);
}

/* Sums e^(x - the greatest) into TOTAL, and keeps each term or each difference in its place. */
static void exponentiate(const quad *q, bool keeps_terms) {
    find_greatest(q);
    tc_bh_move(q->a, TOTAL, REG_ZERO);
    for (int64_t vector = 0; vector < q->count; vector++) {
        tc_bh_get(q->a, X, place_of(q, vector));
        tc_bh_minus(q->a, X, X, BEST);
        if (!keeps_terms) tc_bh_put(q->a, X, place_of(q, vector));
        tc_bh_exponential(q->a);
        if (keeps_terms) tc_bh_put(q->a, X, place_of(q, vector));
        tc_bh_fold_in(q->a, TC_BH_FOLD_SUM, TOTAL, X);
    }
    tc_bh_fold_across(q->a, TC_BH_FOLD_SUM, TOTAL);
}

static void fill_softmax(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    const channel_sweep *s = (const channel_sweep *)sweep;
    const quad q = load_block(s, t);
    pad_channels(&q, 0, s->in.channels, -INFINITY);
    tc_bh_begin_loop(q.a);
    exponentiate(&q, true);
    tc_bh_invert(q.a, Z, TOTAL, Y);
    for (int64_t vector = 0; vector < q.count; vector++) {
        tc_bh_get(q.a, X, place_of(&q, vector));
        tc_bh_times(q.a, X, X, Z);
        tc_bh_put(q.a, X, place_of(&q, vector));
    }
    tc_bh_for_quads(q.a, q.pixels);
}

/* The paired map is the history, and the scalar its decay. */
static void fill_accumulation(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    const channel_sweep *s = (const channel_sweep *)sweep;
    const quad q = load_block(s, t);
    tc_bh_turn first = *t;
    first.block.pixels = TC_BH_QUAD;
    tc_bh_load_pixels(&first, &s->scalar, paired_place_of(&q, q.count));
    tc_bh_get(q.a, KEPT, paired_place_of(&q, q.count));
    tc_bh_spread(q.a, KEPT, Y);
    pad_channels(&q, 0, s->in.channels, -INFINITY);
    tc_bh_begin_loop(q.a);
    exponentiate(&q, false);
    tc_bh_move(q.a, X, TOTAL);
    tc_bh_logarithm(q.a);
    for (int64_t vector = 0; vector < q.count; vector++) {
        tc_bh_get(q.a, Y, place_of(&q, vector));
        tc_bh_get(q.a, Z, paired_place_of(&q, vector));
        tc_bh_minus(q.a, Y, Y, X);
        tc_bh_multiply_add(q.a, Y, Z, KEPT, Y, 0);
        tc_bh_put(q.a, Y, place_of(&q, vector));
    }
    tc_bh_for_quads(q.a, q.pixels);
}

static int first_channel_of(int64_t vector) { return (int)(vector / 2 * TC_PLANE + vector % 2); }

/* Leaves the first greatest channel in TOTAL, as an integer. All NaNs must be alike, and so must the two zeros. */
static void find_best_channel(const quad *q) {
    enum { ADDS_CONSTANT = 5 };
    find_greatest(q);
    tc_bh_columns(q->a, Z);
    tc_bh_set_bits(q->a, TOTAL, MOST_PLANES * TC_PLANE);
    for (int64_t vector = q->count - 1; vector >= 0; vector--) {
        tc_bh_get(q->a, X, place_of(q, vector));
        tc_bh_if_at_most(q->a, BEST, X);
        tc_bh_vector(q->a, SFPIADD, TOTAL, Z, ADDS_CONSTANT, first_channel_of(vector));
        tc_bh_end_if(q->a);
    }
    tc_bh_fold_across(q->a, TC_BH_FOLD_LEAST, TOTAL);
}

static quad load_scores(const channel_sweep *s, const tc_bh_turn *t) {
    const quad q = load_block(s, t);
    tc_bh_begin_loop(q.a);
    tc_bh_get(q.a, X, 0);
    tc_bh_times(q.a, X, X, REG_ONE);
    tc_bh_clamp(q.a, s->clamp);
    tc_bh_put(q.a, X, 0);
    tc_bh_for_vectors(q.a, q.count / 2 * q.rows);
    pad_channels(&q, 0, s->in.channels, -INFINITY);
    return q;
}

static void fill_arg_max(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    const quad q = load_scores((const channel_sweep *)sweep, t);
    tc_bh_set_bits(q.a, KEPT, INTEGER_BITS);
    tc_bh_begin_loop(q.a);
    find_best_channel(&q);
    tc_bh_add_bits(q.a, TOTAL, KEPT);
    tc_bh_put(q.a, TOTAL, 0);
    tc_bh_for_quads(q.a, q.pixels);
}

static void fill_greatest(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    const quad q = load_scores((const channel_sweep *)sweep, t);
    tc_bh_begin_loop(q.a);
    find_greatest(&q);
    tc_bh_put(q.a, BEST, 0);
    tc_bh_for_quads(q.a, q.pixels);
}

/* The packer sends ties away from zero, where a Cast sends them to even. */
static void round_to_float16(tc_bh_assembler *a) {
    tc_bh_move(a, Y, X);
    tc_bh_vector(a, SFPSHFT, Y, 0, 1, -13);
    tc_bh_set_bits(a, Z, 1);
    tc_bh_vector(a, SFPAND, Y, Z, 0, 0);
    tc_bh_vector(a, SFPIADD, Y, Y, 5, -1);
    tc_bh_add_bits(a, X, Y);
}

/* The input holds the sums of the pooled blocks, and the paired map each channel's value. */
static void fill_soft_arg_max(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    const channel_sweep *s = (const channel_sweep *)sweep;
    const quad q = load_scores(s, t);
    tc_bh_assembler *a = q.a;
    pad_channels(&q, q.count, s->in.channels, 0);
    tc_bh_begin_loop(a);
    find_best_channel(&q);
    tc_bh_columns(a, KEPT);
    tc_bh_vector(a, SFPIADD, TOTAL, KEPT, 6, 0); /* each lane's column, less the best channel */
    for (int64_t vector = 0; vector < q.count; vector++) {
        tc_bh_get(a, X, place_of(&q, vector));
        tc_bh_minus(a, X, X, BEST);
        tc_bh_set(a, Y, 1 / (float)(s->soft.pool[0] * s->soft.pool[1]));
        tc_bh_times(a, X, X, Y);
        tc_bh_exponential(a);
        tc_bh_put(a, REG_ZERO, place_of(&q, vector));
        tc_bh_vector(a, SFPIADD, Y, TOTAL, 9, first_channel_of(vector) + (int)s->soft.radius);
        tc_bh_vector(a, SFPIADD, Y, TOTAL, 1, first_channel_of(vector) - (int)s->soft.radius - 1);
        tc_bh_put(a, X, place_of(&q, vector));
        tc_bh_end_if(a);
    }
    for (int64_t vector = 0; vector < q.count; vector++) {
        tc_bh_get(a, X, place_of(&q, vector));
        tc_bh_get(a, Y, paired_place_of(&q, vector));
        tc_bh_multiply_add(a, TOTAL, X, REG_ONE, vector ? TOTAL : REG_ZERO, 0);
        tc_bh_multiply_add(a, KEPT, X, Y, vector ? KEPT : REG_ZERO, 0);
    }
    tc_bh_fold_across(a, TC_BH_FOLD_SUM, TOTAL);
    tc_bh_fold_across(a, TC_BH_FOLD_SUM, KEPT);
    tc_bh_invert(a, Z, TOTAL, Y);
    tc_bh_times(a, X, KEPT, Z);
    if (s->soft.to_float16) round_to_float16(a);
    tc_bh_put(a, X, 0);
    tc_bh_for_quads(a, q.pixels);
}

static tc_status add_sweep(tc_bh_build *build, channel_sweep *s, void (*fill)(const tc_bh_sweep *, const tc_bh_turn *),
                           tc_error *err) {
    const int64_t planes = tc_bh_planes_in(&s->in), faces = s->paired.dtype ? 2 * planes : planes;
    const int64_t rows = TC_BH_BLOCK_ROWS - (s->scalar.dtype ? TC_BH_OCTET : 0);
    s->base = (tc_bh_sweep){tc_bh_map_of(build, &build->out), rows / faces / TC_BH_OCTET * TC_BH_OCTET, planes,
                            source_bytes, fill};
    s->base.may_overflow = s->scalar.dtype;
    return tc_bh_add_sweep(build, &s->base, err);
}

static tc_status compile_softmax(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    return add_sweep(build, &(channel_sweep){.in = tc_bh_map_of(build, build->in)}, fill_softmax, err);
}

static tc_status compile_arg_max(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    channel_sweep s = {.in = tc_bh_map_of(build, build->in), .clamp = *(const tc_clamp_range *)build->node->params};
    return add_sweep(build, &s, fill_arg_max, err);
}

static tc_status compile_greatest(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    const int64_t *dim = build->in->shape.dim;
    build->out.shape = TC_SHAPE(dim[0], 1, dim[2], dim[3]);
    tc_dense_strides(&build->out.shape, TC_LAYOUT_NCHW, build->out.stride);
    return add_sweep(build, &(channel_sweep){.in = tc_bh_map_of(build, build->in), .clamp = {-INFINITY, INFINITY}},
                     fill_greatest, err);
}

static tc_bh_map one_pixel(const tc_bh_build *build, const tc_view *view) {
    return tc_bh_map_of(build, &(tc_view){TC_F32, TC_SHAPE(tc_shape_count(&view->shape), 1, 1), {1}, view->data});
}

static tc_status compile_soft_arg_max(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 2, err));
    channel_sweep s = {.in = tc_bh_map_of(build, build->in),
                       .paired = one_pixel(build, &build->in[TC_SOFT_ARG_MAX_VALUES]),
                       .clamp = {-INFINITY, INFINITY},
                       .soft = *(const tc_soft_arg_max_params *)build->node->params};
    s.soft.radius = tc_min(s.soft.radius, s.in.channels);
    if (s.soft.pool[0] * s.soft.pool[1] > 1) TC_TRY(tc_bh_add_block_sums(build, s.soft.pool, &s.in, err));
    return add_sweep(build, &s, fill_soft_arg_max, err);
}

/* A job first moves the history into the result's place. */
static tc_status compile_accumulation(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, TC_ACCUMULATE_WARP + 1, err));
    const tc_bh_shift p = {tc_bh_planes_of(build, &build->in[TC_ACCUMULATE_HISTORY]),
                           tc_bh_planes_of(build, &build->out), tc_bh_input(build, TC_ACCUMULATE_ENTRY),
                           tc_bh_input(build, TC_ACCUMULATE_DECAY), tc_bh_input(build, TC_ACCUMULATE_WARP)};
    /* A turn of a tenth of a radian breaks a line every ten cells. */
    const double planes = (double)tc_ceil_div(p.out.channels, TC_PLANE), bytes = planes * p.out.plane_step;
    const tc_bh_item_cost cost = {75.0 * p.out.width, bytes, bytes, planes * p.out.width / 10};
    TC_TRY(tc_bh_add_job(build, p.out.height, (tc_bh_job){TC_BH_SHIFT, .shift = p}, cost, err));
    channel_sweep s = {.in = tc_bh_map_of(build, &build->in[TC_ACCUMULATE_LOGITS]),
                       .paired = tc_bh_map_of(build, &build->out),
                       .scalar = one_pixel(build, &build->in[TC_ACCUMULATE_DECAY])};
    return add_sweep(build, &s, fill_accumulation, err);
}

static int64_t planes_of(const tc_value *map) { return tc_ceil_div(map->shape.dim[map->shape.rank - 3], TC_PLANE); }

static bool is_softmax(const tc_node *node) {
    return tc_is_channel_softmax(node) && planes_of(node->inputs[0]) <= MOST_PLANES;
}

static bool is_greatest(const tc_node *node) {
    return node->op->code == TC_OP_REDUCE_MAX && tc_is_feature_map(node->inputs[0]) &&
           ((const tc_reduce_params *)node->params)->axes == 1 << 1 && planes_of(node->inputs[0]) <= MOST_PLANES;
}

static bool is_soft_arg_max(const tc_node *node) {
    return tc_is_local_soft_arg_max(node) && planes_of(node->inputs[0]) <= MOST_PAIRED_PLANES;
}

static bool is_accumulation(const tc_node *node) {
    if (!tc_is_accumulate(node)) return false;
    const tc_value *out = node->outputs[0];
    return planes_of(out) <= MOST_PAIRED_PLANES &&
           tc_bh_row_fits(planes_of(out) * TC_PLANE * tc_strip_pixels(out->shape.dim[3]));
}

/* The result is one number for each pixel, in a row-major tensor. */
static tc_storage gives_numbers(const tc_node *node, int operand) {
    return operand ? tc_takes_nchw(node, operand) : tc_bh_in_planes;
}

static tc_storage accumulation_storage(const tc_node *node, int operand) {
    const bool is_history = operand == TC_ACCUMULATE_HISTORY || operand == TC_RESULTS;
    return is_history ? tc_bh_in_float_planes : tc_bh_takes_planes(node, operand);
}

const tc_bh_op_kernel tc_bh_channel_softmax_kernel = {{"channel_softmax", tc_bh_takes_planes, is_softmax},
                                                      compile_softmax};
const tc_bh_op_kernel tc_bh_channel_arg_max_kernel = {{"channel_arg_max", gives_numbers, tc_is_channel_arg_max},
                                                      compile_arg_max};
const tc_bh_op_kernel tc_bh_channel_max_kernel = {{"channel_max", gives_numbers, is_greatest}, compile_greatest};
const tc_bh_op_kernel tc_bh_soft_arg_max_kernel = {{"soft_arg_max", gives_numbers, is_soft_arg_max},
                                                   compile_soft_arg_max};
const tc_bh_op_kernel tc_bh_accumulate_kernel = {{"accumulate", accumulation_storage, is_accumulation},
                                                 compile_accumulation};
