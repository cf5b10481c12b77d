/* This file writes the streams of a GEMM on the matrix unit: see gemm.h. */
#include "devices/blackhole/kernels/gemm.h"

#include "base/fnv.h"

typedef struct {
    tc_bh_assembler *a;
    const tc_bh_gemm *g;
    tc_bh_delivery weights;
    tc_bh_sources sources;
    tc_bh_ring results, terms;
    tc_bh_patch window[TC_BH_MOST_SLOTS]; /* the item's source for each chunk; without a slot in the padding */
} member;

/* Lines are innermost, so that each needs only one new line of the source. */
static tc_bh_piece item_at(const tc_bh_gemm *g, int64_t item) {
    const int64_t lines = g->out.images * g->out.height, x = item / lines * g->segment;
    const int64_t y = item % g->out.height;
    return (tc_bh_piece){item % lines / g->out.height, y, x, tc_bh_pixels_from(&g->out, y, x, g->segment)};
}

/* Line by line, so that the pieces which the next item no longer needs are those used longest ago. */
static void get_window(member *m, const tc_bh_piece *item) {
    const tc_layer *l = &m->g->layer;
    const tc_window *w = &l->gemm.window;
    for (int64_t row = 0; row < w->size[0]; row++) {
        const int64_t y = item->y * w->stride[0] - w->pad_before[0] + row * w->dilation[0];
        for (int64_t group = 0; group < l->groups; group++) {
            const tc_bh_piece piece = {item->image,
                                       y,
                                       item->x * w->stride[1] - w->pad_before[1],
                                       tc_bh_columns_read(m->g, item->pixels),
                                       group * l->group_planes,
                                       tc_group_size(l, group)};
            const bool is_real = y >= 0 && y < m->g->source.height;
            m->window[group * w->size[0] + row] =
                is_real ? tc_bh_get_source(m->a, m->g, &m->sources, piece) : (tc_bh_patch){0};
        }
    }
}

/* Returns the number of steps. */
static int64_t unpack_chunk(member *m, int64_t chunk, int64_t number, int64_t x, const tc_bh_faces *sums) {
    const tc_bh_gemm *g = m->g;
    const tc_bh_patch *source = &m->window[chunk];
    const int64_t *size = g->layer.gemm.window.size, planes = tc_group_size(&g->layer, chunk / size[0]);
    const bool has_bias = !chunk && g->layer.gemm.epilogue.bias;
    if (!source->slot && !has_bias) return 0;
    const tc_bh_patch ones = {NULL, tc_bh_take_delivery(&m->weights, number), g->operand, tc_bh_row_bytes(g)};
    if (source->slot) tc_bh_will_read(m->a, TC_BH_T0, source->slot);
    tc_bh_aim_at_weights(m->a, tc_bh_patch_from(ones, has_bias ? TC_BH_SOURCE_ROWS : 0, 0).address, g->operand,
                         sums->planes);
    if (has_bias) tc_bh_unpack_steps(m->a, &ones, tc_bh_face_rows(sums), 1);
    if (!source->slot) return 1;
    for (int64_t column = 0; column < size[1]; column++) {
        for (int term = 0; term < g->layer.terms; term++) {
            const tc_bh_patch tap = tc_bh_patch_from(tc_bh_tap_of(g, source, column, term), x, 0);
            tc_bh_unpack_steps(m->a, &tap, tc_bh_face_rows(sums), planes);
        }
    }
    return has_bias + size[1] * g->layer.terms * planes;
}

static bool reads_sums_again(const tc_chain_params *chain) { return chain->count > (chain->steps->code == TC_OP_GELU); }

/* T2 has the vector unit, while T1 sums the next block. Returns true if all that is left is the packer's Relu. */
static bool finish_sums(const member *m, const tc_bh_faces *sums) {
    tc_bh_assembler *a = m->a;
    const tc_epilogue *e = &m->g->layer.gemm.epilogue;
    const bool adds = tc_bh_vector_adds_residual(m->g),
               is_relu = e->clamp.low == 0 && e->clamp.high == INFINITY && !e->chain.count;
    if (!m->g->layer.scale && !adds && !e->chain.count && (is_relu || tc_clamps_nothing(e->clamp))) return is_relu;
    enum { GAIN = 6 };
    tc_bh_set(a, GAIN, ldexpf(1, -m->g->layer.scale));
    tc_bh_begin_loop(a);
    tc_bh_get(a, 0, 0);
    if (adds) tc_bh_get(a, 1, tc_bh_rows_of(sums));
    if (adds || m->g->layer.scale) tc_bh_multiply_add(a, 0, 0, GAIN, adds ? 1 : REG_ZERO, 0);
    if (!is_relu) tc_bh_clamp(a, e->clamp);
    if (reads_sums_again(&e->chain)) tc_bh_put(a, 0, 0);
    tc_bh_apply_chain(a, &e->chain, 0);
    tc_bh_put(a, 0, 0);
    tc_bh_for_vectors(a, tc_bh_rows_of(sums));
    return is_relu;
}

/* A pair's two channels are the even and the odd vector, and so are its cosine and sine, in the face after the sums. */
static void turn_pairs(const member *m, int64_t first_face, const tc_bh_faces *sums) {
    enum { EVEN, ODD, COSINE, SINE, NEW_EVEN, NEW_ODD };
    tc_bh_assembler *a = m->a;
    tc_bh_begin_loop(a);
    tc_bh_get(a, COSINE, tc_bh_rows_of(sums));
    tc_bh_get(a, SINE, tc_bh_rows_of(sums) + TC_BH_ODD);
    for (int64_t i = 0, at = 0; i < sums->planes; i++, at += tc_bh_face_rows(sums)) {
        const int64_t column = (first_face + i * tc_bh_face_step(m->g)) * TC_PLANE;
        if (column < m->g->first_turned || column >= m->g->end_turned) continue;
        tc_bh_get(a, EVEN, at);
        tc_bh_get(a, ODD, at + TC_BH_ODD);
        tc_bh_times(a, NEW_EVEN, EVEN, COSINE);
        tc_bh_times(a, NEW_ODD, EVEN, SINE);
        tc_bh_multiply_add(a, NEW_EVEN, ODD, SINE, NEW_EVEN, TC_BH_MINUS_PRODUCT);
        tc_bh_multiply_add(a, NEW_ODD, ODD, COSINE, NEW_ODD, 0);
        tc_bh_put(a, NEW_EVEN, at);
        tc_bh_put(a, NEW_ODD, at + TC_BH_ODD);
    }
    tc_bh_for_quads(a, sums->pixels);
}

static void load_terms(member *m, const tc_bh_piece *piece, int64_t x, tc_bh_faces sums, bool turns) {
    const tc_bh_gemm *g = m->g;
    if (turns) {
        const tc_bh_piece plane = {0, piece->y, piece->x, piece->pixels, piece->plane % tc_bh_face_step(g), 1};
        const tc_bh_patch own = tc_bh_patch_from(tc_bh_fetch(m->a, &m->terms, &g->turns, plane), x, 0);
        tc_bh_load(m->a, &own, (tc_bh_faces){tc_bh_rows_of(&sums), sums.pixels, 1});
    } else if (g->residual.dtype && !tc_bh_packer_adds_residual(g)) {
        const tc_bh_patch residual = tc_bh_patch_from(tc_bh_fetch(m->a, &m->terms, &g->residual, *piece), x, 0);
        tc_bh_vector_adds_residual(g)
            ? tc_bh_load(m->a, &residual, (tc_bh_faces){tc_bh_rows_of(&sums), sums.pixels, sums.planes})
            : tc_bh_load_and_add(m->a, &residual, sums);
    }
}

/* `number` is that of the slab's first chunk, in the sequence that is delivered. */
static void make_block(member *m, int64_t slab, int64_t number, const tc_bh_piece *piece, int64_t x, tc_bh_faces sums,
                       const tc_bh_patch *staged) {
    const tc_bh_gemm *g = m->g;
    int64_t steps = 0;
    tc_bh_open_block(m->a, true);
    for (int64_t chunk = 0; chunk < tc_bh_chunks(g); chunk++) {
        if (number + chunk == m->weights.count) tc_bh_deliver(&m->weights, slab, chunk);
        steps += unpack_chunk(m, chunk, number + chunk, x, &sums);
    }
    steps ? tc_bh_multiply(m->a, sums, g->layer.phases, steps, g->layer.gemm.epilogue.bias)
          : tc_bh_load_zeros(m->a, sums);
    const bool turns = piece->plane * TC_PLANE < g->end_turned;
    load_terms(m, piece, x, sums, turns);
    tc_bh_hand_over(m->a);
    const bool applies_relu = finish_sums(m, &sums);
    if (turns) turn_pairs(m, piece->plane, &sums);
    if (!x && tc_bh_packer_adds_residual(g)) tc_bh_prefill(m->a, staged, &g->residual, piece);
    const tc_bh_patch to = tc_bh_patch_from(*staged, x, 0);
    if (g->out.dtype == TC_F16) tc_bh_watch_overflow(m->a, sums, tc_bh_channels_in(&g->out, piece), applies_relu);
    tc_bh_pack(m->a, sums, &to,
               tc_bh_packer_adds_residual(g) ? TC_BH_ADDED
               : applies_relu                ? TC_BH_WITH_RELU
                                             : TC_BH_AS_IT_IS);
    tc_bh_close_block(m->a);
}

static void make_piece(member *m, tc_bh_piece piece, int64_t slab, int64_t number) {
    piece.plane = tc_bh_first_face(m->g, slab);
    piece.planes = tc_bh_slab_faces(m->g, slab);
    const tc_bh_patch staged = tc_bh_stage(m->a, &m->results, &m->g->out, &piece);
    const int64_t pixels = tc_bh_even_part(piece.pixels, tc_bh_block_pixels(m->g, piece.planes));
    for (int64_t x = 0; x < piece.pixels; x += pixels)
        make_block(m, slab, number, &piece, x, (tc_bh_faces){0, tc_min(pixels, piece.pixels - x), piece.planes},
                   &staged);
    const int64_t step = tc_bh_face_step(m->g), runs = step > 1 ? piece.planes : 1;
    piece.planes /= runs;
    for (int64_t i = 0; i < runs; i++, piece.plane += step) {
        const tc_bh_patch run = tc_bh_patch_from(staged, 0, i);
        tc_bh_send(m->a, &run, &m->g->out, &piece);
    }
}

static void deliver_up_to(member *m, int64_t first_slab, int64_t number, int64_t end) {
    const int64_t chunks = tc_bh_chunks(m->g);
    while (m->weights.count < end)
        tc_bh_deliver(&m->weights, first_slab + (m->weights.count - number) / chunks,
                      (m->weights.count - number) % chunks);
}

/* The sender fetches its own first sources between the first chunk and the rest. Weights that do not stay in L1 come
 * again for each of the `rounds`, which is the most items that a member has. */
static void make_pass(member *m, int64_t first_slab, int64_t slabs, int64_t first, int64_t end, int64_t rounds) {
    const int64_t chunks = tc_bh_chunks(m->g);
    int64_t number = m->weights.count;
    for (int64_t item = first; item < first + rounds && !m->a->is_full; item++) {
        const tc_bh_piece piece = item_at(m->g, item);
        if (!m->g->is_resident) number = m->weights.count;
        deliver_up_to(m, first_slab, number, number + 1);
        const bool works = item < end && piece.pixels;
        if (works) get_window(m, &piece);
        if (m->g->is_resident || !works) deliver_up_to(m, first_slab, number, number + slabs * chunks);
        for (int64_t i = 0; works && i < slabs; i++) make_piece(m, piece, first_slab + i, number + i * chunks);
    }
}

/* `first` and `end` count on through the passes. */
static void assemble(tc_bh_assembler *a, const void *kernel, int64_t first, int64_t end) {
    const tc_bh_gemm *g = kernel;
    const int64_t faces = tc_bh_slab_faces(g, 0), members = g->team_columns * g->team_rows, items = tc_bh_gemm_items(g);
    member m;
    int64_t place;
    m.a = a, m.g = g;
    a->state.vector_core = TC_BH_T2;
    const int64_t team = tc_bh_begin_delivery(&m.weights, a, g, &place);
    tc_bh_make_ring(a, &m.sources.ready, g->source_slots, tc_bh_source_bytes(g));
    if (tc_bh_converts_source(g)) tc_bh_make_ring(a, &m.sources.fetched, TC_BH_GEMM_SLOTS, tc_bh_fetched_bytes(g));
    tc_bh_make_ring(a, &m.results, TC_BH_GEMM_SLOTS, tc_bh_slot_bytes(&g->out, g->segment, faces));
    if (tc_bh_term_bytes(g)) tc_bh_make_ring(a, &m.terms, TC_BH_GEMM_SLOTS, tc_bh_term_bytes(g));
    const int64_t last_slab = tc_bh_share(g->slabs, team + 1, tc_bh_teams(g)), pass = g->pass_slabs;
    for (int64_t count; first < end; first += count) {
        const int64_t slab = tc_bh_share(g->slabs, team, tc_bh_teams(g)) + first / items * pass, item = first % items;
        count = tc_min(end - first, items - item);
        if (slab >= last_slab) break;
        make_pass(&m, slab, tc_min(pass, last_slab - slab), item + tc_bh_share(count, place, members),
                  item + tc_bh_share(count, place + 1, members), tc_ceil_div(count, members));
    }
    tc_bh_end_delivery(&m.weights);
}

static tc_status map_of(const tc_bh_build *build, const tc_gemm *gemm, const tc_value *value, tc_bh_map *map,
                        tc_error *err) {
    tc_view view;
    if (!value) return TIERCEL_OK;
    TC_TRY(tc_capture_view(build->capture, value, &view, err));
    *map = (gemm->is_conv ? tc_bh_map_of : tc_bh_matrix_of)(build, &view);
    return TIERCEL_OK;
}

static int64_t items_in_all_passes(const tc_bh_gemm *g) {
    return tc_ceil_div(tc_ceil_div(g->slabs, tc_bh_teams(g)), g->pass_slabs) * tc_bh_gemm_items(g);
}

/* The plan with the least estimate wins. Layers that are alike take the same, since counting is slow. */
static tc_status choose_plan(tc_bh_build *build, tc_bh_gemm *g, tc_error *err) {
    tc_bh_gemm_plans plans;
    g->weights = (uint64_t)TC_BH_L1_PAGES * TC_BH_PAGE; /* somewhere in DRAM */
    tc_bh_plan_gemm(g, tc_bh_workspace_end(build) - TC_BH_WORKSPACE, &plans);
    if (!plans.count) return tc_fail(err, TIERCEL_UNSUPPORTED, "its window does not fit a Tensix core's memory");
    const uint64_t key = tc_digest(TC_EMPTY_DIGEST, plans.cycles, plans.count * sizeof *plans.cycles) | 1;
    struct tc_bh_choice *choice = &build->device->choices[key / 2 % TC_COUNT(build->device->choices)];
    if (choice->key != key) {
        double least = INFINITY;
        *choice = (struct tc_bh_choice){key};
        for (int i = 0; plans.count > 1 && i < plans.count; i++) {
            const double ms = tc_bh_estimate_streams(build, assemble, &plans.at[i], items_in_all_passes(&plans.at[i]));
            if (ms < least) least = ms, choice->index = i;
        }
    }
    *g = plans.at[tc_min(choice->index, plans.count - 1)];
    return TIERCEL_OK;
}

static tc_status compile_with(tc_bh_build *build, tc_arena *weights, tc_error *err) {
    tc_bh_gemm g = {tc_layer_of(build->node, build->device->base.target.fidelity),
                    .operand = tc_bh_operand_type(build->node->precision)};
    const tc_gemm *gemm = &g.layer.gemm;
    TC_TRY(tc_round_layer(&g.layer, weights, err));
    TC_TRY(map_of(build, gemm, gemm->source, &g.source, err));
    TC_TRY(map_of(build, gemm, gemm->epilogue.residual, &g.residual, err));
    if (gemm->epilogue.turns) {
        TC_TRY(tc_bh_upload_panels(build, gemm->epilogue.turns, &g.turns, err));
        const tc_linear_params *params = build->node->params;
        g.first_turned = params->first_turned, g.end_turned = params->end_turned;
    }
    TC_TRY(map_of(build, gemm, build->node->outputs[0], &g.out, err));
    TC_TRY(choose_plan(build, &g, err));
    TC_TRY(tc_bh_load_weights(build, &g, err));
    return tc_bh_add_streams(build, assemble, &g, items_in_all_passes(&g), err);
}

static tc_status compile(tc_bh_build *build, tc_error *err) {
    tc_arena weights = {0};
    const tc_status status = compile_with(build, &weights, err);
    tc_arena_release(&weights);
    return status;
}

/* There must be a plan for an octet of pixels in the least workspace, whatever the storage turns out to be. */
static bool accepts(const tc_node *node) {
    if (!tc_matrix_unit_takes(node)) return false;
    tc_bh_gemm g = {tc_layer_of(node, 1), .operand = tc_bh_operand_type(node->precision)};
    const tc_gemm *gemm = &g.layer.gemm;
    g.source = g.residual = g.out = (tc_bh_map){0, TC_F32, gemm->is_conv, 1, TC_PLANE, 1, TC_BH_OCTET};
    g.layer.faces = 1;
    tc_bh_gemm_plans plans;
    tc_bh_plan_gemm(&g, TC_BH_POOL - TC_BH_WORKSPACE, &plans);
    return plans.count && tc_bh_has_functions_for(&gemm->epilogue.chain, node->precision);
}

/* Only in panels can a slab's faces go to planes that lie apart. */
static tc_storage storage(const tc_node *node, int operand) {
    if (node->op->code == TC_OP_CONV) return tc_bh_takes_planes(node, operand);
    if (operand == TC_RESULTS && node->input_count > TC_LINEAR_TURNS) return tc_bh_in_panels;
    return tc_bh_takes_matrix(node, operand);
}

const tc_bh_op_kernel tc_bh_gemm_kernel = {{"matrix_unit", storage, accepts}, compile};
