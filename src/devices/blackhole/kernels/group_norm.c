/* Group norm of a map in planes. The vector unit sums each channel over bands of lines, and a job makes the groups'
 * means of that. Then they do the same with the squares about the mean, and a sweep applies the gains. */
#include "devices/blackhole/kernels/sweep.h"

enum { SLOTS = 4, QUAD_BYTES = TC_BH_QUAD * TC_PLANE * sizeof(float), MOST_PIXELS = TC_BH_BLOCK_ROWS - TC_BH_OCTET };
enum { X, SPARE, TOTALS, MEANS = TOTALS + 2 }; /* The last two are pairs, for the even and the odd columns. */

typedef struct {
    tc_bh_map in, means; /* The second has no type in the first round. */
    tc_bh_address sums;
    int64_t bands;
} summing;

static void add_quad(tc_bh_assembler *a, const summing *s, int64_t at) {
    for (int odd = 0; odd < 2; odd++) tc_bh_get(a, X + odd, at + (int64_t)odd * TC_BH_ODD);
    for (int odd = 0; odd < 2 && s->means.dtype; odd++) tc_bh_minus(a, X + odd, X + odd, MEANS + odd);
    for (int odd = 0; odd < 2; odd++)
        tc_bh_multiply_add(a, TOTALS + odd, X + odd, s->means.dtype ? X + odd : REG_ONE, TOTALS + odd, 0);
}

static void add_piece(tc_bh_assembler *a, const summing *s, tc_bh_ring *sources, const tc_bh_piece *piece,
                      bool is_first) {
    const int64_t whole = piece->pixels / TC_BH_QUAD * TC_BH_QUAD;
    const tc_bh_patch source = tc_bh_fetch(a, sources, &s->in, *piece);
    tc_bh_open_block(a, false);
    tc_bh_load(a, &source, (tc_bh_faces){0, piece->pixels, 1});
    if (is_first && s->means.dtype) {
        const tc_bh_patch means = tc_bh_fetch_broadcast(a, sources, &s->means, *piece);
        tc_bh_load(a, &means, (tc_bh_faces){MOST_PIXELS, TC_BH_QUAD, 1});
    }
    tc_bh_hand_over(a);
    for (int odd = 0; odd < 2 && is_first; odd++) {
        tc_bh_move(a, TOTALS + odd, REG_ZERO);
        if (s->means.dtype) tc_bh_get(a, MEANS + odd, MOST_PIXELS + odd * TC_BH_ODD);
    }
    tc_bh_begin_loop(a);
    add_quad(a, s, 0);
    tc_bh_for_quads(a, whole);
    if (whole == piece->pixels) return;
    tc_bh_if_rows(a, piece->pixels - whole, SPARE);
    add_quad(a, s, whole);
    tc_bh_end_if(a);
}

/* An item is one band of one plane. Its totals stay in registers from block to block. */
static void assemble(tc_bh_assembler *a, const void *kernel, int64_t first, int64_t end) {
    const summing *s = kernel;
    const int64_t planes = tc_bh_planes_in(&s->in), pixels = tc_bh_even_part(s->in.width, MOST_PIXELS);
    tc_bh_ring sources, results;
    a->state.vector_core = TC_BH_T2;
    tc_bh_make_ring(a, &results, SLOTS, QUAD_BYTES);
    tc_bh_make_ring(a, &sources, SLOTS, tc_max(tc_bh_slot_bytes(&s->in, pixels, 1), 4 * (int64_t)QUAD_BYTES));
    tc_bh_take_share(a, &first, &end);
    for (int64_t item = first; item < end && !a->is_full; item++) {
        const int64_t top = tc_bh_share(s->in.height, item % s->bands, s->bands), image = item / s->bands / planes;
        for (int64_t y = top; y < tc_bh_share(s->in.height, item % s->bands + 1, s->bands); y++) {
            for (int64_t x = 0; x < s->in.width; x += pixels) {
                const tc_bh_piece piece = {image, y, x, tc_min(pixels, s->in.width - x), item / s->bands % planes, 1};
                if (y > top || x) tc_bh_close_block(a);
                add_piece(a, s, &sources, &piece, y == top && !x);
            }
        }
        tc_bh_slot *slot = tc_bh_next_slot(a, &results);
        for (int odd = 0; odd < 2; odd++) tc_bh_put(a, TOTALS + odd, (int64_t)odd * TC_BH_ODD);
        tc_bh_pack(a, (tc_bh_faces){0, TC_BH_QUAD, 1},
                   &(tc_bh_patch){slot, slot->address, TC_F32, QUAD_BYTES / TC_BH_QUAD}, TC_BH_AS_IT_IS);
        tc_bh_close_block(a);
        tc_bh_will_read(a, TC_BH_NC, slot);
        tc_bh_write_range(a, s->sums + item * QUAD_BYTES, slot->address, QUAD_BYTES);
    }
}

static tc_status add_round(tc_bh_build *build, const summing *s, const tc_bh_moments *p, tc_error *err) {
    const double channels = (double)p->channels / p->groups, quads = ceil(channels / TC_PLANE) * p->bands;
    TC_TRY(tc_bh_add_streams(build, assemble, s, s->in.images * tc_bh_planes_in(&s->in) * s->bands, err));
    return tc_bh_add_job(
        build, s->in.images * p->groups, (tc_bh_job){TC_BH_MOMENTS, .moments = *p},
        (tc_bh_item_cost){500 + channels * (120 + 130.0 * p->bands), quads * QUAD_BYTES, 8 * channels, 4}, err);
}

static tc_status compile(tc_bh_build *build, tc_error *err) {
    const tc_norm_params *norm = build->node->params;
    TC_TRY(tc_bh_view_operands(build, 3, err));
    summing s = {tc_bh_map_of(build, build->in)};
    const int64_t planes = s.in.images * tc_bh_planes_in(&s.in), bytes = s.in.channels * (int64_t)sizeof(float);
    s.bands = tc_clamp(TC_BH_TENSIX_CORES / planes, 1, s.in.height);
    tc_bh_moments p = {.scale = TC_BH_ABSENT,
                       tc_bh_input(build, 2),
                       s.in.channels,
                       norm->groups,
                       s.bands,
                       (float)(s.in.height * s.in.width * s.in.channels) / (float)norm->groups,
                       norm->epsilon};
    TC_TRY(tc_bh_table(build, NULL, planes * s.bands * QUAD_BYTES, &p.sums, err));
    TC_TRY(tc_bh_table(build, NULL, s.in.images * bytes, &p.gains, err));
    TC_TRY(tc_bh_table(build, NULL, s.in.images * bytes, &p.offsets, err));
    tc_bh_map in[] = {
        s.in,
        {p.gains, TC_F32, false, s.in.images, s.in.channels, 1, 1, bytes, bytes, bytes, TC_PLANE * sizeof(float)},
        {0}};
    in[2] = in[1], in[2].address = p.offsets;
    s.sums = p.sums;
    TC_TRY(add_round(build, &s, &p, err));
    s.means = in[2];
    p.scale = tc_bh_input(build, 1);
    TC_TRY(add_round(build, &s, &p, err));

    tc_chain_params chain = {2, {{TC_OP_MUL, 1}, {TC_OP_ADD, 2}}};
    if (norm->clamp.low > -INFINITY)
        chain.steps[chain.count++] = (tc_chain_step){TC_OP_MAX, TC_CHAIN_CONSTANT, norm->clamp.low};
    if (norm->clamp.high < INFINITY)
        chain.steps[chain.count++] = (tc_chain_step){TC_OP_MIN, TC_CHAIN_CONSTANT, norm->clamp.high};
    const tc_bh_map out = tc_bh_map_of(build, &build->out);
    return tc_bh_add_chain_sweep(build, &out, in, TC_COUNT(in), &chain, err);
}

/* Older files have a scale for each group, and not for each channel. */
static bool accepts(const tc_node *node) {
    return tc_is_spatial_group_norm(node) && tc_shape_count(&node->inputs[1]->shape) == node->inputs[0]->shape.dim[1];
}

const tc_bh_op_kernel tc_bh_group_norm_kernel = {{"group_norm", tc_bh_takes_planes, accepts}, compile};
