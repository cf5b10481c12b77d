/* Pools and resizing, of maps in planes. Both are separable: the source's lines are folded into one, and then its
 * columns.
 *
 * For the second step four faces are transposed, quad by quad. A vector then holds one pixel of all four, so any pixel
 * can be added to any other. */
#include <string.h>

#include "devices/blackhole/kernels/sweep.h"

/* The block holds the result, and from LINE_ROW on a chunk of the folded line. Each further line passes through a third
 * place. If one chunk is all that the block needs, that is the result's own, and the chunk can be twice as wide. */
enum { FACES = 4, BLOCK_PIXELS = 32, LINE_ROW = FACES * BLOCK_PIXELS, NARROW_CHUNK = BLOCK_PIXELS / 2 };
enum { SOURCES_BYTES = 440 << 10, LARGEST_SOURCE = 64 << 10 };
enum { WEIGHT = 4, OTHER_WEIGHT };

/* The taps of one line or column of the result. A resize has two at most, and a pool's all weigh 1. */
typedef struct {
    int64_t first, count, gap;
    float weights[2], gain;
} span;

typedef struct {
    tc_bh_sweep base;
    tc_bh_map in, residual;
    const span *lines, *columns;
    bool keeps_greatest, of_magnitudes;
    int64_t source_pixels; /* The source is fetched in segments of so many; or with 0, as one chunk needs it. */
} resampling;

typedef struct {
    int64_t first, end;
} range;

static float weight_of(const span *s, int64_t tap) { return s->weights[tap > 0]; }

static range columns_read(const resampling *r, int64_t x, int64_t pixels) {
    range read = {INT64_MAX, 0};
    for (const span *s = r->columns + x; s < r->columns + x + pixels; s++)
        read = (range){tc_min(read.first, s->first), tc_max(read.end, s->first + (s->count - 1) * s->gap + 1)};
    return read;
}

static int64_t widest_read(const resampling *r, int64_t pixels, int64_t step) {
    int64_t most = 0;
    for (int64_t x = 0; x < r->base.out.width; x += step) {
        const range read = columns_read(r, x, tc_min(pixels, r->base.out.width - x));
        most = tc_max(most, read.end - read.first);
    }
    return most;
}

static int64_t source_bytes(const tc_bh_sweep *sweep, int64_t pixels, int64_t planes) {
    const resampling *r = (const resampling *)sweep;
    const int64_t bytes =
        tc_bh_slot_bytes(&r->in, r->source_pixels ? r->source_pixels : widest_read(r, pixels, pixels), planes);
    return r->residual.dtype ? tc_max(bytes, tc_bh_slot_bytes(&r->residual, pixels, planes)) : bytes;
}

/* A product makes every NaN positive, and so the greatest. Only float32 can hold one. */
static void get_term(const resampling *r, tc_bh_assembler *a, int reg, int64_t at) {
    tc_bh_get(a, reg, at);
    if (r->of_magnitudes) tc_bh_magnitude(a, reg, reg);
    if (r->keeps_greatest && r->in.dtype == TC_F32) tc_bh_times(a, reg, reg, REG_ONE);
}

/* Folds line `tap` into the chunk. The first is there already, and is taken up with the second. */
static void fold_line(const resampling *r, tc_bh_assembler *a, const span *line, int64_t tap, tc_bh_faces further) {
    if (tap == 1 && !r->keeps_greatest)
        tc_bh_set(a, WEIGHT, line->weights[0]), tc_bh_set(a, OTHER_WEIGHT, line->weights[1]);
    tc_bh_begin_loop(a);
    tap <= 1 ? get_term(r, a, 0, LINE_ROW) : tc_bh_get(a, 0, LINE_ROW);
    if (tap == 1 && line->weights[0] != 1) tc_bh_times(a, 0, 0, WEIGHT);
    if (tap) get_term(r, a, 1, further.first_row);
    if (tap) r->keeps_greatest ? tc_bh_sort(a, 1, 0) : tc_bh_multiply_add(a, 0, 1, OTHER_WEIGHT, 0, 0);
    tc_bh_put(a, 0, LINE_ROW);
    tc_bh_for_vectors(a, tc_bh_rows_of(&further));
}

static void fold_lines(const resampling *r, const tc_bh_turn *t, range chunk, int64_t further_row) {
    const span *line = &r->lines[t->block.y];
    const int64_t segment = r->source_pixels ? chunk.first / r->source_pixels * r->source_pixels : 0;
    const range read = r->source_pixels ? (range){segment, tc_min(segment + r->source_pixels, r->in.width)}
                                        : columns_read(r, t->piece.x, t->piece.pixels);
    for (int64_t tap = 0; tap < line->count; tap++) {
        const tc_bh_piece piece = {t->piece.image, line->first + tap * line->gap,
                                   read.first,     read.end - read.first,
                                   t->piece.plane, t->piece.planes};
        const tc_bh_patch patch = tc_bh_patch_from(tc_bh_fetch(t->a, t->sources, &r->in, piece),
                                                   chunk.first - read.first, t->block.plane - t->piece.plane);
        const tc_bh_faces faces = {tap ? further_row : LINE_ROW, chunk.end - chunk.first, t->block.planes};
        tc_bh_load(t->a, &patch, faces);
        if (tap || (line->count == 1 && (r->of_magnitudes || r->keeps_greatest))) fold_line(r, t->a, line, tap, faces);
    }
    tc_bh_cut(t->a, TC_BH_T1);
}

/* SFPTRANSP also moves the upper four registers about, so each turn gives it twice. */
static void transpose(tc_bh_assembler *a, const tc_bh_faces *faces) {
    tc_bh_begin_loop(a);
    for (int64_t at = faces->first_row; at <= faces->first_row + TC_BH_ODD; at += TC_BH_ODD) {
        for (int face = 0; face < FACES; face++) tc_bh_get(a, face, at + face * tc_bh_face_rows(faces));
        tc_bh_vector(a, SFPTRANSP, 0, 0, 0, 0);
        for (int face = 0; face < FACES; face++) tc_bh_put(a, face, at + face * tc_bh_face_rows(faces));
    }
    tc_bh_for_quads(a, faces->pixels);
}

static int64_t transposed_place(const tc_bh_faces *faces, int64_t pixel) {
    return faces->first_row + pixel % TC_BH_QUAD * tc_bh_face_rows(faces) + pixel / TC_BH_QUAD * TC_BH_QUAD;
}

/* Registers 0 and 1 hold the even and the odd columns of the result's pixel, and 2 and 3 those of a tap. */
static void fold_tap(const resampling *r, tc_bh_assembler *a, int64_t at, float weight, bool is_first) {
    const bool is_result = is_first && weight == 1;
    for (int odd = 0; odd < 2; odd++) tc_bh_get(a, is_result ? odd : 2 + odd, at + odd * TC_BH_ODD);
    if (weight != 1) tc_bh_set(a, WEIGHT, weight);
    for (int odd = 0; !is_result && odd < 2; odd++) {
        r->keeps_greatest
            ? tc_bh_sort(a, 2 + odd, odd)
            : tc_bh_multiply_add(a, odd, 2 + odd, weight != 1 ? WEIGHT : REG_ONE, is_first ? REG_ZERO : odd, 0);
    }
}

static void fold_columns(const resampling *r, const tc_bh_turn *t, range chunk) {
    const tc_bh_faces line = {LINE_ROW, chunk.end - chunk.first};
    tc_bh_assembler *a = t->a;
    transpose(a, &line);
    for (int64_t pixel = 0; pixel < t->block.pixels; pixel++) {
        const span *s = &r->columns[t->block.x + pixel];
        const int64_t first = tc_ceil_div(tc_max(chunk.first - s->first, 0), s->gap),
                      at = transposed_place(&t->faces, pixel),
                      end = tc_min(tc_ceil_div(tc_max(chunk.end - s->first, 0), s->gap), s->count);
        if (first >= end) continue;
        for (int odd = 0; first && odd < 2; odd++) tc_bh_get(a, odd, at + odd * TC_BH_ODD);
        for (int64_t tap = first; tap < end; tap++)
            fold_tap(r, a, transposed_place(&line, s->first + tap * s->gap - chunk.first), weight_of(s, tap), !tap);
        const float gain = end == s->count ? s->gain * r->lines[t->block.y].gain : 1;
        if (gain != 1) tc_bh_set(a, WEIGHT, gain);
        for (int odd = 0; gain != 1 && odd < 2; odd++) tc_bh_times(a, odd, odd, WEIGHT);
        for (int odd = 0; odd < 2; odd++) tc_bh_put(a, odd, at + odd * TC_BH_ODD);
    }
    tc_bh_cut(a, TC_BH_T1);
}

static void add_residual(const resampling *r, const tc_bh_turn *t) {
    tc_bh_load_like(t, &r->residual, LINE_ROW);
    tc_bh_begin_loop(t->a);
    tc_bh_get(t->a, 0, 0);
    tc_bh_get(t->a, 1, LINE_ROW);
    tc_bh_plus(t->a, 0, 0, 1);
    tc_bh_put(t->a, 0, 0);
    tc_bh_for_vectors(t->a, tc_bh_rows_of(&t->faces));
}

static void fill(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    const resampling *r = (const resampling *)sweep;
    const range read = columns_read(r, t->block.x, t->block.pixels);
    for (range chunk = {read.first, read.end}; chunk.first < read.end; chunk.first = chunk.end) {
        if (r->source_pixels) chunk.end = tc_min(tc_round_up(chunk.first + 1, NARROW_CHUNK), read.end);
        fold_lines(r, t, chunk, r->source_pixels ? LINE_ROW + FACES * NARROW_CHUNK : 0);
        fold_columns(r, t, chunk);
    }
    transpose(t->a, &t->faces);
    if (r->residual.dtype) add_residual(r, t);
}

/* All the lines that one line of the result reads should stay fetched, as each chunk goes through them. */
static tc_status add_resampling(tc_bh_build *build, resampling *r, tc_error *err) {
    r->base = (tc_bh_sweep){r->base.out, BLOCK_PIXELS, FACES, source_bytes, fill};
    r->base.may_overflow = r->residual.dtype || r->in.dtype != TC_F16;
    int64_t lines = 0;
    for (const span *s = r->lines; s < r->lines + r->base.out.height; s++) lines = tc_max(lines, s->count);
    const int64_t pixel = tc_min(FACES, tc_bh_planes_in(&r->in)) * r->in.pixel_step;
    const int64_t most = tc_min(SOURCES_BYTES / (lines + 2), LARGEST_SOURCE) / pixel - TC_BH_OCTET;
    if (lines > 2 || widest_read(r, BLOCK_PIXELS, TC_BH_OCTET) > BLOCK_PIXELS) {
        const int64_t pixels =
            lines > TC_BH_MOST_SOURCES ? NARROW_CHUNK : tc_min(most, tc_round_up(r->in.width, NARROW_CHUNK));
        r->source_pixels = tc_max(pixels / NARROW_CHUNK, 1) * NARROW_CHUNK;
    }
    return tc_bh_add_sweep(build, &r->base, err);
}

static span *new_spans(const tc_bh_build *build, resampling *r) {
    span *spans = TC_CAPTURE_NEW(build->capture, span, r->base.out.height + r->base.out.width);
    r->lines = spans;
    r->columns = spans ? spans + r->base.out.height : NULL;
    return spans;
}

static tc_status new_map(const tc_bh_build *build, const tc_bh_map *like, int64_t height, int64_t width, tc_bh_map *map,
                         tc_error *err) {
    tc_view view = {TC_F32, TC_SHAPE(like->images, like->channels, height, width), .in_planes = true};
    tc_dense_strides(&view.shape, TC_LAYOUT_PLANES, view.stride);
    TC_TRY(tc_capture_weights(build->capture, tc_stored_count(&view.shape, TC_LAYOUT_PLANES) * sizeof(float),
                              &view.data, err));
    *map = tc_bh_map_of(build, &view);
    return TIERCEL_OK;
}

/* A result of few lines would leave most Tensix cores idle, so the columns are folded first, in every line. If it has
 * one line, then so are runs of lines, since one Tensix core must fetch all that are left. */
static tc_status add_pool(tc_bh_build *build, resampling *r, tc_error *err) {
    const tc_bh_map *out = &r->base.out;
    const int64_t pieces = out->images * out->height * tc_ceil_div(tc_bh_planes_in(out), FACES),
                  longest = tc_max(r->in.height, out->width);
    if (4 * pieces > TC_BH_TENSIX_CORES || r->in.height < 8 * out->height || r->in.width < 8 * out->width)
        return add_resampling(build, r, err);
    span *same = TC_CAPTURE_NEW(build->capture, span, 2 * longest + 1), *runs = same + longest, all = *r->lines;
    if (!same) return tc_out_of_memory(err);
    const bool is_whole = out->height == 1 && all.count == r->in.height;
    const int64_t run =
        is_whole ? (int64_t)fmax(sqrt((double)all.count / (1 + (double)r->in.width / BLOCK_PIXELS)), 1) : 1;
    for (int64_t i = 0; i < longest; i++) {
        same[i] = (span){i, 1, 1, {1}, 1};
        runs[i] = (span){i * run, tc_min(run, r->in.height - i * run), 1, {1, 1}, 1};
    }
    resampling across = *r;
    TC_TRY(new_map(build, out, tc_ceil_div(r->in.height, run), out->width, &across.base.out, err));
    across.lines = runs;
    r->columns = same;
    r->in = across.base.out;
    all.count = r->in.height;
    if (is_whole) r->lines = memcpy(runs + longest, &all, sizeof all);
    TC_TRY(add_resampling(build, &across, err));
    return add_resampling(build, r, err);
}

static tc_status compile_pool(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    const tc_pool_params pool = tc_pool_params_of(build->node);
    resampling r = {{tc_bh_map_of(build, &build->out)},
                    tc_bh_map_of(build, build->in),
                    .keeps_greatest = build->node->op->code == TC_OP_MAX_POOL,
                    .of_magnitudes = pool.of_magnitudes};
    span *next = new_spans(build, &r);
    if (!next) return tc_out_of_memory(err);
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t i = 0; i < build->out.shape.dim[2 + axis]; i++) {
            const tc_window_span taps = tc_window_span_at(&pool, axis, i, build->in->shape.dim[2 + axis]);
            const int64_t divisor = r.keeps_greatest ? 1 : pool.count_padding ? taps.padded : taps.count;
            *next++ = (span){
                taps.first, taps.count, pool.parts[axis] ? 1 : pool.window.dilation[axis], {1, 1}, 1 / (float)divisor};
        }
    }
    return add_pool(build, &r, err);
}

/* A tap of weight 0 is left out, since it may be infinite. */
static span span_of(tc_resize_tap tap) {
    if (tap.weight == 0 || tap.weight == 1 || tap.low == tap.high)
        return (span){tap.weight == 1 ? tap.high : tap.low, 1, 1, {1}, 1};
    return (span){tap.low, 2, tap.high - tap.low, {1 - tap.weight, tap.weight}, 1};
}

static tc_status compile_resize(tc_bh_build *build, tc_error *err) {
    const bool adds = tc_resize_residual(build->node);
    TC_TRY(tc_bh_view_operands(build, 1 + adds, err));
    resampling r = {{tc_bh_map_of(build, &build->out)}, tc_bh_map_of(build, build->in)};
    if (adds) r.residual = tc_bh_map_of(build, &build->in[1]);
    const tc_resize_tap *taps = tc_spatial_resize_taps(build->node, &build->capture->graph->arena);
    span *spans = new_spans(build, &r);
    if (!taps || !spans) return tc_out_of_memory(err);
    for (int64_t i = 0; i < r.base.out.height + r.base.out.width; i++) spans[i] = span_of(taps[i]);
    return add_resampling(build, &r, err);
}

tc_status tc_bh_add_block_sums(tc_bh_build *build, const uint32_t size[2], tc_bh_map *map, tc_error *err) {
    const int64_t counts[] = {map->height / size[0], map->width / size[1]};
    resampling r = {.in = *map};
    TC_TRY(new_map(build, map, counts[0], counts[1], &r.base.out, err));
    span *next = new_spans(build, &r);
    if (!next) return tc_out_of_memory(err);
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t i = 0; i < counts[axis]; i++) *next++ = (span){i * size[axis], size[axis], 1, {1, 1}, 1};
    }
    *map = r.base.out;
    return add_resampling(build, &r, err);
}

const tc_bh_op_kernel tc_bh_pool_kernel = {{"pool", tc_bh_takes_planes, tc_is_spatial_pool}, compile_pool};
const tc_bh_op_kernel tc_bh_resize_kernel = {{"resize", tc_bh_takes_planes, tc_is_spatial_resize}, compile_resize};
