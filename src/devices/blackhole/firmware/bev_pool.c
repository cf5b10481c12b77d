/* An item is a list of the table, which the host has checked: see jobs.h. */
#include <stddef.h>

#include "devices/blackhole/firmware/blend.h"

typedef struct {
    tc_bh_bev_pool p;
    blender blender;
    blend_source features;
    uint32_t places[TC_BH_POOL_SLOTS];
    float *depths;
} pooling;

/* The unpacker may still be reading the granules that are replaced. */
static void load_batch(pooling *w, tc_bh_address batch) {
    await_coprocessor(TC_BH_T0);
    for (uint32_t slot = 0, granule; slot < TC_BH_POOL_SLOTS && (granule = load_word(batch, slot)) != TC_BH_ABSENT;
         slot++)
        w->places[slot] = start_granule(&w->blender, &w->features, granule, slot);
    batch += offsetof(tc_bh_pool_batch, depth_lines);
    for (uint32_t slot = 0, line; slot < TC_BH_POOL_SLOTS && (line = load_word(batch, slot)) != TC_BH_ABSENT; slot++)
        read_range(w->depths + slot * TC_BH_DEPTH_LINE, w->p.depth + 4 * TC_BH_DEPTH_LINE * line, 4 * TC_BH_DEPTH_LINE);
    await_network(&noc_0);
}

static float *blend_points(pooling *w, const uint32_t *point, uint32_t count) {
    const uint32_t step = w->features.near_bytes;
    const float *depths = w->depths;
    float *next = w->blender.weights;
    for (const uint32_t *end = point + count; point < end; point++) {
        const uint32_t word = *point;
        next = blend_in(&w->blender, next, w->places[word >> 24] + (word >> 16 & 0xFF) * step, depths[word & 0xFFFF]);
    }
    return next;
}

void bev_pool(const tc_bh_job *job, uint32_t first, uint32_t end) {
    pooling w;
    w.p = job->bev_pool;
    w.depths = (float *)&workspace.depths[w.p.depth % TC_BH_LINE];
    for (uint32_t channel = 0; channel < w.p.out.channels; channel += TC_BH_BLEND_CHANNELS) {
        blends_begin(&w.blender, w.p.out.channels, channel);
        w.features = blend_source_of(&w.blender, &w.p.features, TC_BH_POOL_GRANULE);
        for (uint32_t at = load_word(w.p.table, first), last = load_word(w.p.table, end); at < last;) {
            const uint32_t word = load_word(w.p.table, at++), count = word / TC_BH_POOL_CODES;
            const tc_bh_address more = w.p.table + 4 * at;
            if (word % TC_BH_POOL_CODES == TC_BH_POOL_BATCH) load_batch(&w, more), at += sizeof(tc_bh_pool_batch) / 4;
            if (word % TC_BH_POOL_CODES == TC_BH_POOL_CELL)
                blend_out(&w.blender, w.blender.weights, pixel_at(&w.p.out, count), 1);
            if (word % TC_BH_POOL_CODES != TC_BH_POOL_POINTS) continue;
            const uint32_t in_line = least(count, (LINE_BYTES - more % LINE_BYTES) / 4);
            add_terms(&w.blender, blend_points(&w, &line_at(more)->words[more % LINE_BYTES / 4], in_line));
            if (in_line < count)
                add_terms(&w.blender, blend_points(&w, line_at(more + 4 * in_line)->words, count - in_line));
            at += count;
        }
        blends_end(&w.blender);
    }
}
