/* Layer norm on the vector unit. An item is a line of the matrix, whose planes pass through Dst twice: first to be
 * summed, and then to be scaled. The rows' statistics stay in the first half of Dst meanwhile.
 *
 * The sums are taken about the mean of the first plane, so that the variance loses little to cancellation. */
#include <string.h>

#include "devices/blackhole/kernels/matrices.h"

/* Each of the first two faces holds two numbers for each row, in its even and its odd columns. */
enum { CENTRE = 0, OFFSET = CENTRE, GAIN = OFFSET + TC_BH_ODD, SUM = TC_PANEL_ROWS, SQUARES = SUM + TC_BH_ODD };
enum { SUMMED_PLANES = 3, SCALED_PLANES = 2, DATA = 2 * TC_PANEL_ROWS, WEIGHTS = DATA + SUMMED_PLANES * TC_PANEL_ROWS };

/* The table has a quad for each block that is scaled: for each of its planes, a row of the scale and one of the shift.
 * Every Tensix core reads all of it, so it is kept small, and there is a copy that starts in each bank. */
enum { TABLE = DATA + SCALED_PLANES * TC_PANEL_ROWS, PIECE_PLANES = 9 * SCALED_PLANES, SLOTS = 2 };

typedef struct {
    tc_bh_map in, table, out;
    float epsilon;
    bool fits_fp16; /* whatever the rows hold, if it is finite */
} norm;

typedef struct {
    tc_bh_assembler *a;
    const norm *n;
    tc_bh_ring sources, tables, results;
} worker;

static void get_kept(tc_bh_assembler *a, int reg, int64_t row) { tc_bh_get(a, reg, tc_bh_kept_row(a, row)); }
static void put_kept(tc_bh_assembler *a, int reg, int64_t row) { tc_bh_put(a, reg, tc_bh_kept_row(a, row)); }

static void find_centre(tc_bh_assembler *a, const tc_bh_faces *faces, int64_t channels) {
    enum { X, SPARE, SHARE };
    tc_bh_fill_columns(a, DATA, faces->pixels, channels, 0);
    tc_bh_set(a, SHARE, 1 / (float)tc_min(channels, TC_PLANE));
    tc_bh_begin_loop(a);
    tc_bh_get(a, X, DATA);
    tc_bh_get(a, SPARE, DATA + TC_BH_ODD);
    tc_bh_plus(a, X, X, SPARE);
    tc_bh_fold_across(a, TC_BH_FOLD_SUM, X);
    tc_bh_times(a, X, X, SHARE);
    put_kept(a, REG_ZERO, SUM);
    put_kept(a, REG_ZERO, SQUARES);
    put_kept(a, X, CENTRE);
    tc_bh_for_quads(a, faces->pixels);
}

static void add_to_sums(tc_bh_assembler *a, const tc_bh_faces *faces, int64_t channels) {
    enum { EVEN, ODD, SPARE, MIDDLE, TOTAL, SECOND };
    tc_bh_begin_loop(a);
    get_kept(a, MIDDLE, CENTRE);
    get_kept(a, TOTAL, SUM);
    get_kept(a, SECOND, SQUARES);
    for (int64_t plane = 0, at = DATA; plane < faces->planes; plane++, at += tc_bh_face_rows(faces)) {
        const int64_t columns = channels - plane * TC_PLANE;
        for (int x = EVEN; x <= ODD; x++) tc_bh_get(a, x, at + (int64_t)x * TC_BH_ODD);
        for (int x = EVEN; x <= ODD; x++) tc_bh_minus(a, x, x, MIDDLE);
        for (int x = EVEN; x <= ODD; x++) {
            if (columns < TC_PLANE) tc_bh_if_columns(a, (int64_t)x * TC_BH_ODD, 0, columns, SPARE);
            tc_bh_plus(a, TOTAL, TOTAL, x);
            tc_bh_multiply_add(a, SECOND, x, x, SECOND, 0);
            if (columns < TC_PLANE) tc_bh_end_if(a);
        }
    }
    put_kept(a, TOTAL, SUM);
    put_kept(a, SECOND, SQUARES);
    tc_bh_for_quads(a, faces->pixels);
}

/* The block's first face gets NaN for each row that is not finite, and else 0. */
static void find_gains(tc_bh_assembler *a, const norm *n, int64_t pixels) {
    enum { X, SPARE, SHARE, MEAN = 5 };
    tc_bh_begin_loop(a);
    get_kept(a, MEAN, SUM);
    get_kept(a, X, SQUARES);
    tc_bh_fold_across(a, TC_BH_FOLD_SUM, MEAN);
    tc_bh_fold_across(a, TC_BH_FOLD_SUM, X);
    tc_bh_set(a, SHARE, 1 / (float)n->in.channels);
    tc_bh_times(a, MEAN, MEAN, SHARE);
    tc_bh_times(a, X, X, SHARE);
    tc_bh_multiply_add(a, X, MEAN, MEAN, X, TC_BH_MINUS_PRODUCT);
    tc_bh_magnitude(a, X, X);
    tc_bh_set(a, SPARE, n->epsilon);
    tc_bh_plus(a, X, X, SPARE);
    tc_bh_inverse_root(a);
    get_kept(a, SPARE, CENTRE);
    tc_bh_plus(a, MEAN, MEAN, SPARE);
    tc_bh_multiply_add(a, MEAN, MEAN, X, REG_ZERO, TC_BH_MINUS_PRODUCT);
    put_kept(a, X, GAIN);
    put_kept(a, MEAN, OFFSET);
    tc_bh_times(a, MEAN, MEAN, REG_ZERO);
    tc_bh_put(a, MEAN, DATA);
    tc_bh_for_quads(a, pixels);
    if (n->out.dtype == TC_F16) tc_bh_watch_overflow(a, (tc_bh_faces){DATA, pixels, 1}, 1, false);
}

/* Each row of the table becomes a quad of its own. A transposition also moves the last register, so a second undoes it.
 */
static void spread_table(tc_bh_assembler *a) {
    for (int64_t odd = 0; odd <= TC_BH_ODD; odd += TC_BH_ODD) {
        for (int row = 0; row < TC_BH_QUAD; row++) tc_bh_get(a, row, TABLE + odd);
        tc_bh_vector(a, SFPTRANSP, 0, 0, 0, 0);
        for (int row = 0; row < TC_BH_QUAD; row++) tc_bh_put(a, row, WEIGHTS + odd + (int64_t)row * TC_BH_QUAD);
        tc_bh_vector(a, SFPTRANSP, 0, 0, 0, 0);
    }
}

static void scale_faces(tc_bh_assembler *a, const tc_bh_faces *faces) {
    enum { FIRST, SECOND, FACTOR, TERM, SCALE, SHIFT };
    for (int64_t vector = 0; vector < 2 * faces->planes; vector++) {
        const int64_t odd = vector % 2 * TC_BH_ODD, at = DATA + vector / 2 * tc_bh_face_rows(faces) + odd;
        tc_bh_get(a, SCALE, WEIGHTS + vector / 2 * TC_BH_OCTET + odd);
        tc_bh_get(a, SHIFT, WEIGHTS + vector / 2 * TC_BH_OCTET + odd + TC_BH_QUAD);
        tc_bh_begin_loop(a);
        for (int x = FIRST; x <= SECOND; x++) {
            get_kept(a, FACTOR, GAIN + x * TC_BH_QUAD);
            get_kept(a, TERM, OFFSET + x * TC_BH_QUAD);
            tc_bh_get(a, x, at + (int64_t)x * TC_BH_QUAD);
            tc_bh_multiply_add(a, x, x, FACTOR, TERM, 0);
        }
        for (int x = FIRST; x <= SECOND; x++) tc_bh_multiply_add(a, x, x, SCALE, SHIFT, 0);
        for (int x = FIRST; x <= SECOND; x++) tc_bh_put(a, x, at + (int64_t)x * TC_BH_QUAD);
        tc_bh_for_octets(a, faces->pixels);
    }
}

static tc_bh_faces open_faces(worker *w, const tc_bh_piece *piece, int64_t plane, int64_t most) {
    const tc_bh_patch source = tc_bh_patch_from(tc_bh_fetch(w->a, &w->sources, &w->n->in, *piece), 0, plane);
    const tc_bh_faces faces = {DATA, piece->pixels, tc_min(most, piece->planes - plane)};
    tc_bh_open_block(w->a, false);
    tc_bh_load(w->a, &source, faces);
    return faces;
}

static void sum_piece(worker *w, const tc_bh_piece *piece) {
    for (int64_t plane = 0; plane < piece->planes; plane += SUMMED_PLANES) {
        const int64_t channels = w->n->in.channels - (piece->plane + plane) * TC_PLANE;
        const tc_bh_faces faces = open_faces(w, piece, plane, SUMMED_PLANES);
        tc_bh_hand_over(w->a);
        if (!piece->plane && !plane) find_centre(w->a, &faces, channels);
        add_to_sums(w->a, &faces, channels);
        if (channels <= (int64_t)SUMMED_PLANES * TC_PLANE) find_gains(w->a, w->n, piece->pixels);
        tc_bh_close_block(w->a);
    }
}

static void scale_piece(worker *w, const tc_bh_piece *piece) {
    const norm *n = w->n;
    const tc_bh_patch staged = tc_bh_stage(w->a, &w->results, &n->out, piece);
    const tc_bh_piece quads = {w->a->tensix % TC_BH_BANKS, .pixels = TC_BH_QUAD, piece->plane / SCALED_PLANES,
                               tc_ceil_div(piece->planes, SCALED_PLANES)};
    const tc_bh_patch table = tc_bh_fetch(w->a, &w->tables, &n->table, quads);
    for (int64_t plane = 0; plane < piece->planes; plane += SCALED_PLANES) {
        const tc_bh_faces faces = open_faces(w, piece, plane, SCALED_PLANES);
        const tc_bh_patch weights = tc_bh_patch_from(table, 0, plane / SCALED_PLANES),
                          to = tc_bh_patch_from(staged, 0, plane);
        tc_bh_load(w->a, &weights, (tc_bh_faces){TABLE, TC_BH_QUAD, 1});
        tc_bh_hand_over(w->a);
        spread_table(w->a);
        scale_faces(w->a, &faces);
        if (n->out.dtype == TC_F16 && !n->fits_fp16) tc_bh_watch_overflow(w->a, faces, faces.planes * TC_PLANE, false);
        tc_bh_cut(w->a, TC_BH_T2); /* Only the packer's address differs from block to block. */
        tc_bh_pack(w->a, faces, &to, TC_BH_AS_IT_IS);
        tc_bh_close_block(w->a);
    }
    tc_bh_send(w->a, &staged, &n->out, piece);
}

static void assemble(tc_bh_assembler *a, const void *kernel, int64_t first, int64_t end) {
    const norm *n = kernel;
    const int64_t planes = tc_bh_planes_in(&n->in), most = tc_min(planes, PIECE_PLANES);
    worker w;
    w.a = a, w.n = n;
    a->state.vector_core = TC_BH_T2;
    tc_bh_make_ring(a, &w.results, SLOTS, tc_bh_slot_bytes(&n->out, TC_PANEL_ROWS, most));
    tc_bh_make_ring(a, &w.tables, SLOTS, tc_bh_slot_bytes(&n->table, TC_BH_QUAD, tc_ceil_div(most, SCALED_PLANES)));
    tc_bh_make_ring(a, &w.sources, 0, tc_bh_slot_bytes(&n->in, TC_PANEL_ROWS, most));
    tc_bh_take_share(a, &first, &end);
    for (int64_t y = first; y < end && !a->is_full; y++) {
        for (int pass = 0; pass < 2; pass++) {
            for (int64_t plane = 0; plane < planes; plane += most) {
                const tc_bh_piece piece = {
                    0, y, 0, tc_bh_pixels_from(&n->in, y, 0, TC_PANEL_ROWS), plane, tc_min(most, planes - plane)};
                (pass ? scale_piece : sum_piece)(&w, &piece);
            }
        }
    }
}

/* No number lies further from its row's mean than the root of their count, in deviations. */
static tc_status load_table(const tc_bh_build *build, norm *n, tc_error *err) {
    const int64_t quads = tc_ceil_div(tc_bh_planes_in(&n->in), SCALED_PLANES), row = TC_PLANE * sizeof(float);
    const int64_t step = (tc_ceil_div(quads * TC_BH_QUAD * row, TC_BH_PAGE) | 1) * TC_BH_PAGE;
    float(*table)[2][TC_PLANE] = tc_alloc(TC_BH_BANKS, step);
    if (!table) return tc_out_of_memory(err);
    n->fits_fp16 = true;
    for (int64_t c = 0; c < n->in.channels; c++) {
        float weights[2] = {0};
        for (int i = 0; i < 2 && build->node->inputs[1 + i]; i++)
            memcpy(&weights[i], (const char *)build->node->inputs[1 + i]->constant + c * sizeof(float), sizeof(float));
        for (int i = 0; i < 2; i++) table[c / TC_PLANE][i][c % TC_PLANE] = weights[i];
        n->fits_fp16 &=
            sqrtf((float)n->in.channels) * fabsf(weights[0]) + fabsf(weights[1]) < TC_LEAST_FP16_OVERFLOW / 2;
    }
    for (int copy = 1; copy < TC_BH_BANKS; copy++) memcpy((char *)table + copy * step, table, step);
    n->table =
        (tc_bh_map){0, TC_F32, true, TC_BH_BANKS, quads * TC_PLANE, 1, TC_BH_QUAD, step, 0, row, TC_BH_QUAD * row};
    const tc_status status = tc_bh_upload(build, table, TC_BH_BANKS * step, &n->table.address, err);
    tc_free(table);
    return status;
}

static tc_status compile(tc_bh_build *build, tc_error *err) {
    norm n = {.epsilon = ((const tc_norm_params *)build->node->params)->epsilon};
    TC_TRY(tc_bh_capture_matrix(build, build->node->inputs[0], &n.in, err));
    TC_TRY(tc_bh_capture_matrix(build, build->node->outputs[0], &n.out, err));
    TC_TRY(load_table(build, &n, err));
    return tc_bh_add_streams(build, assemble, &n, n.in.height, err);
}

const tc_bh_op_kernel tc_bh_layer_norm_kernel = {{"layer_norm", tc_bh_takes_matrix, tc_is_row_norm}, compile};
