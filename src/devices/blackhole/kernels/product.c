/* A product of two features on the matrix unit. An item is a block of the result. */
#include "devices/blackhole/arithmetic/products.h"
#include "devices/blackhole/kernels/matrices.h"

enum { FACES = 4, COLUMNS = FACES * TC_PLANE, DEPTH = 256, TERMS = 2, SLOTS = 2 };

typedef struct {
    tc_gemm gemm;
    tc_bh_map left, right, terms[TERMS], out; /* The terms are the bias and the residual, as far as it has them. */
    int term_count, phases;
    float gain;
    int64_t rows, block_rows; /* of one matrix */
} product;

typedef struct {
    tc_bh_ring operands, terms, results;
} rings;

static int64_t slot_bytes(const tc_bh_map *map) { return tc_bh_slot_bytes(map, TC_BH_SOURCE_ROWS, FACES); }

/* The left operand's last plane may end in junk, which meets zeros. */
static void sum_part(tc_bh_assembler *a, const product *p, tc_bh_ring *ring, const tc_bh_piece *block, int64_t k) {
    const tc_bh_faces sums = {0, block->pixels, block->planes};
    const int64_t matrix = block->x / p->rows, depth = tc_min(DEPTH, p->gemm.depth - k),
                  steps = tc_ceil_div(depth, TC_PLANE);
    const int64_t left_rows = p->left.height * p->left.width - p->left.missing;
    const tc_bh_patch left =
        tc_bh_fetch_run(a, ring, &p->left,
                        (tc_bh_piece){0, 0, block->x % left_rows, block->pixels, k / TC_PLANE, steps}, block->pixels);
    const int64_t columns = tc_bh_channels_in(&p->out, block);
    const tc_bh_piece run =
        p->gemm.transposed
            ? (tc_bh_piece){0, 0, matrix * p->gemm.columns + block->plane * TC_PLANE, columns, k / TC_PLANE, steps}
            : (tc_bh_piece){0, 0, matrix * p->gemm.depth + k, depth, block->plane, block->planes};
    const tc_bh_patch right = tc_bh_fetch_run(a, ring, &p->right, run, p->gemm.transposed ? columns : steps * TC_PLANE);
    tc_bh_will_read(a, TC_BH_T0, left.slot);
    tc_bh_will_read(a, TC_BH_T0, right.slot);
    if (p->gemm.transposed) {
        tc_bh_aim_at_transposed(a, &right, block->planes);
        tc_bh_unpack_steps(a, &left, tc_bh_face_rows(&sums), steps);
    } else {
        tc_bh_unpack_pairs(a, &left, &right, sums, steps);
    }
    tc_bh_multiply(a, sums, p->phases, steps, false);
}

static void make_block(tc_bh_assembler *a, const product *p, rings *r, const tc_bh_piece *block) {
    enum { SUM, TERM, GAIN = 6 };
    const tc_bh_faces sums = {0, block->pixels, block->planes};
    const int64_t rows = tc_bh_rows_of(&sums);
    tc_bh_open_block(a, true);
    for (int64_t k = 0; k < p->gemm.depth; k += DEPTH) sum_part(a, p, &r->operands, block, k);
    for (int i = 0; i < p->term_count; i++) {
        const tc_bh_patch term = tc_bh_fetch_broadcast(a, &r->terms, &p->terms[i], *block);
        tc_bh_load(a, &term, (tc_bh_faces){(1 + i) * rows, sums.pixels, sums.planes});
    }
    tc_bh_hand_over(a);
    tc_bh_set(a, GAIN, p->gain);
    tc_bh_begin_loop(a);
    tc_bh_get(a, SUM, 0);
    tc_bh_times(a, SUM, SUM, GAIN);
    for (int i = 0; i < p->term_count; i++) tc_bh_get(a, TERM, (1 + i) * rows), tc_bh_plus(a, SUM, SUM, TERM);
    tc_bh_clamp(a, p->gemm.epilogue.clamp);
    tc_bh_put(a, SUM, 0);
    tc_bh_for_vectors(a, rows);
    if (p->out.dtype == TC_F16) tc_bh_watch_overflow(a, sums, tc_bh_channels_in(&p->out, block), false);
    const tc_bh_patch staged = tc_bh_stage(a, &r->results, &p->out, block);
    tc_bh_pack(a, sums, &staged, TC_BH_AS_IT_IS);
    tc_bh_close_block(a);
    tc_bh_send_run(a, &staged, &p->out, *block);
}

static void assemble(tc_bh_assembler *a, const void *kernel, int64_t first, int64_t end) {
    const product *p = kernel;
    const int64_t down = tc_ceil_div(p->rows, p->block_rows), across = tc_ceil_div(p->out.channels, COLUMNS);
    rings r;
    a->state.vector_core = TC_BH_T2;
    tc_bh_make_ring(a, &r.results, SLOTS, slot_bytes(&p->out));
    if (p->term_count)
        tc_bh_make_ring(a, &r.terms, SLOTS + TERMS, tc_bh_slot_bytes(p->terms, p->block_rows, 3 * FACES));
    tc_bh_make_ring(a, &r.operands, 0, tc_bh_run_bytes(&p->left, DEPTH, FACES));
    tc_bh_take_share(a, &first, &end);
    for (int64_t item = first; item < end && !a->is_full; item++) {
        const int64_t row = item % down * p->block_rows, plane = item / down % across * FACES;
        const tc_bh_piece block = {0,
                                   0,
                                   item / down / across * p->rows + row,
                                   tc_min(p->block_rows, p->rows - row),
                                   plane,
                                   tc_min(FACES, tc_bh_planes_in(&p->out) - plane)};
        make_block(a, p, &r, &block);
    }
}

static tc_status compile(tc_bh_build *build, tc_error *err) {
    const tc_node *node = build->node;
    product p = {tc_gemm_of(node), .phases = build->device->base.target.fidelity};
    const tc_value *terms[TERMS] = {p.gemm.epilogue.bias, p.gemm.epilogue.residual};
    for (int i = 0; i < TERMS; i++) {
        if (!terms[i]) continue;
        tc_bh_map *term = &p.terms[p.term_count++];
        TC_TRY(tc_bh_capture_matrix(build, terms[i], term, err));
        term->width = tc_rows_of(&terms[i]->shape), term->height = 1, term->missing = 0;
    }
    TC_TRY(tc_bh_capture_matrix(build, p.gemm.source, &p.left, err));
    TC_TRY(tc_bh_capture_matrix(build, p.gemm.weights, &p.right, err));
    TC_TRY(tc_bh_capture_matrix(build, node->outputs[0], &p.out, err));
    TC_TRY(tc_bh_make_operand(build, &p.left, err));
    TC_TRY(tc_bh_make_operand(build, &p.right, err));
    p.gain = tc_product_gain(node->precision, p.phases);
    p.rows = tc_rows_of(&node->outputs[0]->shape) / p.gemm.matrices;
    p.block_rows = tc_bh_pixels_for((int64_t)FACES * (1 + p.term_count));
    const int64_t blocks = tc_ceil_div(p.rows, p.block_rows) * tc_ceil_div(p.out.channels, COLUMNS);
    return tc_bh_add_streams(build, assemble, &p, p.gemm.matrices * blocks, err);
}

static tc_storage storage(const tc_node *node, int operand) {
    return (operand <= TC_LINEAR_WEIGHTS ? tc_bh_takes_matrix : tc_takes_nchw)(node, operand);
}

const tc_bh_op_kernel tc_bh_product_kernel = {{"product", storage, tc_unit_takes_product}, compile};
