/* A GEMM on the matrix unit.
 *
 * Its filters are cut into slabs of up to four faces, which are dealt out to teams: rectangles of Tensix cores. One
 * core of a team multicasts the team's weights to the others. Each member takes its share of the items, which are the
 * segments of the result's lines. It fetches the source's lines with their halos, and reads each tap from there as an
 * address. */
#pragma once

#include "devices/blackhole/arithmetic/layer.h"
#include "devices/blackhole/kernels/matrices.h"

typedef struct {
    tc_layer layer;
    tc_bh_map source, residual, turns, out; /* The residual and the turns may have no type. */
    tc_dtype operand;                       /* of the weights, and of the source as the unit takes it */
    int64_t first_turned, end_turned;       /* columns */

    /* The plan */
    int64_t slabs, team_columns, team_rows;
    int64_t segment;    /* in pixels */
    int64_t pass_slabs; /* A pass over the items takes so many. */
    bool is_resident;   /* Their weights stay in L1. Otherwise their chunks take turns there, again for each item. */
    int64_t chunk_slots, source_slots;

    uint64_t weights; /* their address */
} tc_bh_gemm;

enum {
    TC_BH_SLAB_FACES = 4,
    TC_BH_GEMM_SLOTS = 2 /* for results, for residuals, and for sources yet to be converted */
};

enum { TC_BH_MOST_PLANS = 6 };

typedef struct {
    int count;
    tc_bh_gemm at[TC_BH_MOST_PLANS];
    double cycles[TC_BH_MOST_PLANS];
} tc_bh_gemm_plans;

/* Finds the plans that seem quickest, of those that fit the workspace. */
void tc_bh_plan_gemm(const tc_bh_gemm *g, int64_t workspace_bytes, tc_bh_gemm_plans *plans);

/* Puts the weights on the chip as the plan has them. */
tc_status tc_bh_load_weights(const tc_bh_build *build, tc_bh_gemm *g, tc_error *err);

static inline int64_t tc_bh_teams(const tc_bh_gemm *g) { return TC_BH_TENSIX_CORES / (g->team_columns * g->team_rows); }

/* A slab's faces lie so far apart. With turns they are the same plane of several heads, which one face of those serves.
 */
static inline int64_t tc_bh_face_step(const tc_bh_gemm *g) { return g->turns.dtype ? tc_bh_planes_in(&g->turns) : 1; }

static inline int64_t tc_bh_first_face(const tc_bh_gemm *g, int64_t slab) {
    const int64_t step = tc_bh_face_step(g), alike = g->slabs / step;
    return tc_bh_share(g->layer.faces / step, slab % alike, alike) * step + slab / alike;
}

/* The first slab is the largest. */
static inline int64_t tc_bh_slab_faces(const tc_bh_gemm *g, int64_t slab) {
    const int64_t faces = g->layer.faces / tc_bh_face_step(g), alike = g->slabs / tc_bh_face_step(g);
    return tc_bh_share(faces, slab % alike + 1, alike) - tc_bh_share(faces, slab % alike, alike);
}

static inline int64_t tc_bh_gemm_items(const tc_bh_gemm *g) {
    return g->out.images * g->out.height * tc_ceil_div(g->out.width, g->segment);
}

/* The packer adds a float32 residual that nothing follows, which then needs no room in Dst. */
static inline bool tc_bh_packer_adds_residual(const tc_bh_gemm *g) {
    const tc_epilogue *e = &g->layer.gemm.epilogue;
    return g->residual.dtype == TC_F32 && g->out.dtype == TC_F32 && g->residual.in_planes && g->out.in_planes &&
           tc_clamps_nothing(e->clamp) && !e->chain.count;
}

/* The vector unit adds any that neither it nor the matrix unit does, which takes half of the block's rows. */
static inline bool tc_bh_vector_adds_residual(const tc_bh_gemm *g) {
    return g->residual.dtype && !tc_unit_adds_residual(&g->layer, g->residual.dtype != TC_F32) &&
           !tc_bh_packer_adds_residual(g);
}

static inline int64_t tc_bh_block_pixels(const tc_bh_gemm *g, int64_t faces) {
    return tc_min(tc_bh_pixels_for(faces * (1 + tc_bh_vector_adds_residual(g)) + !!g->turns.dtype), TC_BH_SOURCE_ROWS);
}

/* The slots from which residuals or turns are loaded into Dst, or 0 if there are none. */
static inline int64_t tc_bh_term_bytes(const tc_bh_gemm *g) {
    if (g->turns.dtype) return tc_bh_slot_bytes(&g->turns, g->segment, 1);
    if (!g->residual.dtype || tc_bh_packer_adds_residual(g)) return 0;
    return tc_bh_slot_bytes(&g->residual, g->segment, tc_bh_slab_faces(g, 0));
}

/* ---- Weights. A chunk is the steps of one group of planes along one line of the window. A slab's first chunk starts
 * with the bias's step, and before that with the rows by which it is multiplied. */

static inline int64_t tc_bh_chunks(const tc_bh_gemm *g) { return g->layer.groups * g->layer.gemm.window.size[0]; }
static inline int64_t tc_bh_row_bytes(const tc_bh_gemm *g) { return TC_PLANE * (int64_t)tc_dtype_size(g->operand); }

/* Within a slab of so many faces. One past the last chunk gives the slab's size. */
int64_t tc_bh_chunk_offset(const tc_bh_gemm *g, int64_t faces, int64_t chunk);

/* Weights come to a Tensix core as a sequence of chunks, which take its slots in turn. */
typedef struct {
    tc_bh_assembler *a;
    const tc_bh_gemm *g;
    tc_bh_ring slots;
    uint32_t rectangle, sender, receivers;
    bool sends;
    int count; /* of the chunks so far */
} tc_bh_delivery;

/* Returns the Tensix core's team, and gives its place in that. The last member sends. */
int64_t tc_bh_begin_delivery(tc_bh_delivery *d, tc_bh_assembler *a, const tc_bh_gemm *g, int64_t *member);

/* Every member must ask for the same chunks in the same order, whether it has work or not. */
void tc_bh_deliver(tc_bh_delivery *d, int64_t slab, int64_t chunk);

/* T0 will read the chunk of this number in the sequence. Returns its address. */
uint32_t tc_bh_take_delivery(tc_bh_delivery *d, int64_t number);
void tc_bh_end_delivery(const tc_bh_delivery *d);

/* ---- The source. The unit reads planes of its own type, in which a tap's pixels are neighbours. Any other source is
 * converted piece by piece: rounded or split, and with its columns sorted by their remainder modulo the stride. */

bool tc_bh_converts_source(const tc_bh_gemm *g);

/* The packer can sort even from odd columns. For a longer stride, the unpacker picks each column by itself. */
static inline bool tc_bh_packer_sorts(const tc_bh_gemm *g) { return g->layer.gemm.window.stride[1] == 2; }

/* The columns of the source that so many pixels read. */
static inline int64_t tc_bh_columns_read(const tc_bh_gemm *g, int64_t pixels) {
    const tc_window *w = &g->layer.gemm.window;
    return (pixels - 1) * w->stride[1] + (w->size[1] - 1) * w->dilation[1] + 1;
}

/* The slots that hold one group of one line of a segment: as it is fetched, and as the unit reads it. */
int64_t tc_bh_fetched_bytes(const tc_bh_gemm *g);
int64_t tc_bh_source_bytes(const tc_bh_gemm *g);

typedef struct {
    tc_bh_ring ready, fetched;
} tc_bh_sources;

/* No block may be open. */
tc_bh_patch tc_bh_get_source(tc_bh_assembler *a, const tc_bh_gemm *g, tc_bh_sources *sources, tc_bh_piece piece);

/* What a column of the window reads of that patch, in one of the terms. */
tc_bh_patch tc_bh_tap_of(const tc_bh_gemm *g, const tc_bh_patch *source, int64_t column, int term);
