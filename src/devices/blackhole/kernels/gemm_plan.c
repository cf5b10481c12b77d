/* This file proposes how a GEMM is cut up. Its costs are rough, in cycles, and serve only to find the few plans whose
 * programs are worth counting. */
#include "devices/blackhole/kernels/gemm.h"

static const double widest_margin = 1.3; /* by which a plan that seems slower may yet be the quickest */

enum { REQUEST = 190, ROUND_TRIP = 550, BLOCK_SETUP = 120 };
enum { LINK_BYTES = 64, NETWORK_BYTES = 1100, DRAM_BYTES = 300 }; /* in a cycle; the last two are the whole chip's */

static int64_t team_slabs(const tc_bh_gemm *g) { return tc_ceil_div(g->slabs, tc_bh_teams(g)); }

/* One line of the result reads so many pieces, and the next line so many new ones. */
static int64_t window_pieces(const tc_bh_gemm *g) { return tc_bh_chunks(g); }

static int64_t new_pieces(const tc_bh_gemm *g) {
    const tc_window *w = &g->layer.gemm.window;
    return g->layer.groups * (w->dilation[0] > 1 ? w->size[0] : tc_min(w->stride[0], w->size[0]));
}

/* The sources of one line must all be in L1. Then come a slab's weights, room to fetch ahead, and further slabs. */
static bool share_workspace(tc_bh_gemm *g, int64_t left, int64_t least_ahead) {
    const int64_t faces = tc_bh_slab_faces(g, 0), chunk = tc_bh_chunk_offset(g, faces, 1),
                  source = tc_bh_source_bytes(g);
    const int64_t slab = tc_bh_chunks(g) * chunk, ahead = tc_min(new_pieces(g), TC_BH_MOST_SLOTS - window_pieces(g));
    left -= TC_BH_GEMM_SLOTS * (tc_bh_slot_bytes(&g->out, g->segment, faces) + tc_bh_term_bytes(g) +
                                (tc_bh_converts_source(g) ? tc_bh_fetched_bytes(g) : 0));
    left -= window_pieces(g) * source;
    if (ahead < 0 || left < chunk) return false;
    const int64_t most_slabs = tc_min(team_slabs(g), TC_BH_MOST_SLOTS / tc_bh_chunks(g));
    g->pass_slabs =
        g->is_resident ? tc_clamp((left - tc_min(ahead, least_ahead) * source) / slab, 1, most_slabs) : most_slabs;
    if (g->is_resident ? left < slab : g->segment > tc_bh_block_pixels(g, faces)) return false;
    g->chunk_slots = g->is_resident ? g->pass_slabs * tc_bh_chunks(g) : tc_min(left / chunk, 3);
    left -= g->chunk_slots * chunk;
    g->source_slots = tc_min(window_pieces(g) + tc_min(left / source, tc_max(ahead, 2)), TC_BH_MOST_SLOTS);
    return true;
}

static double transfer_cycles(const tc_bh_gemm *g, const tc_bh_map *map, int64_t pixels, int64_t planes) {
    const double bytes = (double)(pixels * planes * TC_PLANE * (int64_t)tc_dtype_size(map->dtype));
    const bool in_strips = g->segment < g->out.width || g->layer.gemm.window.pad_before[1] > TC_BH_QUAD;
    const int64_t runs = !map->in_planes ? (planes < tc_bh_planes_in(map) ? pixels : 1) : in_strips ? planes : 1;
    return (double)runs * REQUEST + bytes / LINK_BYTES + ROUND_TRIP;
}

/* Of one slab and one segment. */
static double multiplying_cycles(const tc_bh_gemm *g, int64_t faces) {
    const int64_t most = tc_bh_even_part(g->segment, tc_bh_block_pixels(g, faces));
    double sum = 0;
    for (int64_t left = g->segment; left > 0; left -= most) {
        const int64_t rows = tc_round_up(tc_min(left, most), TC_BH_OCTET);
        const int64_t step =
            tc_max(rows / TC_BH_OCTET * faces * g->layer.phases, (faces * TC_PLANE + rows) * tc_bh_row_bytes(g) / 64);
        sum += (double)(tc_max(step * g->layer.steps, rows * faces * 3) + BLOCK_SETUP +
                        g->layer.gemm.taps * g->layer.groups * 10);
    }
    return sum;
}

/* Of all the slabs of the team that has most to do. */
static double team_cycles(const tc_bh_gemm *g) {
    const int64_t faces = tc_bh_slab_faces(g, 0), teams = tc_bh_teams(g);
    const double large = multiplying_cycles(g, faces), small = multiplying_cycles(g, tc_max(faces - 1, 1));
    double most = 0;
    for (int64_t team = 0, slab = 0; team < teams; team++) {
        double sum = 0;
        for (; slab < tc_bh_share(g->slabs, team + 1, teams); slab++)
            sum += tc_bh_slab_faces(g, slab) == faces ? large : small;
        most = fmax(most, sum);
    }
    return most;
}

static double converting_cycles(const tc_bh_gemm *g, int64_t columns) {
    if (!tc_bh_converts_source(g)) return 0;
    const bool together = g->source.in_planes && g->layer.gemm.window.stride[1] <= 2;
    return (double)(g->layer.group_planes * ((together ? columns * g->source.pixel_step / 64 : 2 * columns) + 40));
}

/* As in the estimate, the slowest stage counts whole, and each other with one piece. */
static double cycles_of(const tc_bh_gemm *g) {
    const tc_layer *l = &g->layer;
    const int64_t faces = tc_bh_slab_faces(g, 0), columns = tc_bh_columns_read(g, g->segment),
                  members = g->team_columns * g->team_rows;
    const double items = (double)tc_ceil_div(tc_bh_gemm_items(g), members), slabs = (double)team_slabs(g);
    const double passes = (double)tc_ceil_div(team_slabs(g), g->pass_slabs),
                 repeats = slabs * (g->is_resident ? 1 : items);
    const double pieces = passes * ((double)window_pieces(g) + (items - 1) * (double)new_pieces(g));
    const double multiplies = items * team_cycles(g) + pieces * converting_cycles(g, columns);

    const double weights = repeats * (double)tc_bh_chunk_offset(g, faces, tc_bh_chunks(g));
    const double sends = weights / LINK_BYTES + repeats * (double)tc_bh_chunks(g) * (REQUEST + ROUND_TRIP);
    const double result = transfer_cycles(g, &g->out, g->segment, faces),
                 source = transfer_cycles(g, &g->source, columns, l->group_planes);
    const double reads = pieces * source + (g->residual.dtype ? items * slabs * result : 0) + sends;

    const double busy = (double)(tc_min(tc_bh_gemm_items(g), members) * tc_bh_teams(g));
    const double fetched =
        busy * pieces * (double)(l->group_planes * columns * TC_PLANE * (int64_t)tc_dtype_size(g->source.dtype));
    const bool is_in_dram =
        g->source.address + g->source.images * g->source.image_step / 2 > (uint64_t)TC_BH_L1_PAGES * TC_BH_PAGE;
    const double network =
        fetched / (is_in_dram ? DRAM_BYTES : NETWORK_BYTES) + weights * (double)tc_bh_teams(g) / DRAM_BYTES;

    const double most = fmax(fmax(multiplies, network), fmax(reads, items * slabs * result + sends));
    const double stalls = g->source_slots < window_pieces(g) + tc_ceil_div(new_pieces(g), 2) ? 0.2 : 0.05;
    return most + source + result + stalls * (reads + network) + 0.1 * sends * passes;
}

/* The plans are in the order of their costs. Each differs from the others in its teams or its slabs. */
static void offer(tc_bh_gemm_plans *plans, const tc_bh_gemm *plan, double cycles) {
    int at = (int)tc_min(plans->count, TC_BH_MOST_PLANS - 1);
    if (plans->count == TC_BH_MOST_PLANS && cycles >= plans->cycles[at]) return;
    plans->count = at + 1;
    for (; at && cycles < plans->cycles[at - 1]; at--)
        plans->at[at] = plans->at[at - 1], plans->cycles[at] = plans->cycles[at - 1];
    plans->at[at] = *plan, plans->cycles[at] = cycles;
}

static void try_segments(tc_bh_gemm trial, int64_t workspace_bytes, tc_bh_gemm_plans *plans) {
    tc_bh_gemm best;
    double least = INFINITY;
    for (int64_t parts = 1, last = INT64_MAX; last > TC_BH_OCTET; parts += 1 + parts / 4, last = trial.segment) {
        trial.segment = parts == 1 ? trial.out.width : tc_round_up(tc_ceil_div(trial.out.width, parts), TC_BH_OCTET);
        const bool is_one_block = trial.segment <= tc_bh_block_pixels(&trial, tc_bh_slab_faces(&trial, 0));
        if (trial.segment >= last || trial.segment > 2048 || (!trial.out.in_planes && !is_one_block)) continue;
        /* The weights take turns, or stay with little room to fetch sources ahead, or with all that is needed. */
        for (int use = 0; use < 3; use++) {
            trial.is_resident = use > 0;
            const bool fits = share_workspace(&trial, workspace_bytes, use < 2 ? 1 : TC_BH_MOST_SLOTS);
            const double cycles = fits ? cycles_of(&trial) : INFINITY;
            if (cycles <= least && fits) best = trial, least = cycles;
        }
    }
    if (least < INFINITY) offer(plans, &best, least);
}

void tc_bh_plan_gemm(const tc_bh_gemm *g, int64_t workspace_bytes, tc_bh_gemm_plans *plans) {
    static const uint8_t teams[][2] = {{12, 10}, {6, 10}, {4, 10}, {6, 5}, {12, 2}, {4, 5}, {3, 5}, {6, 2},
                                       {2, 5},   {4, 2},  {3, 2},  {1, 5}, {2, 2},  {3, 1}, {2, 1}, {1, 1}};
    tc_bh_gemm trial = *g;
    plans->count = 0;
    for (int i = 0; i < TC_COUNT(teams); i++) {
        trial.team_columns = teams[i][0], trial.team_rows = teams[i][1];
        const int64_t count = tc_bh_teams(&trial);
        for (int64_t faces = TC_BH_SLAB_FACES, last = 0; faces > 0; faces--, last = trial.slabs) {
            const int64_t step = tc_bh_face_step(g), slabs = tc_ceil_div(g->layer.faces / step, faces) * step;
            trial.slabs = tc_min(tc_round_up(tc_round_up(slabs, count), step), g->layer.faces);
            if (trial.slabs >= count && trial.slabs != last) try_segments(trial, workspace_bytes, plans);
        }
    }
    while (plans->count && plans->cycles[plans->count - 1] > widest_margin * plans->cycles[0]) plans->count--;
}
