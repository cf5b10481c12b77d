/* These kernels sample maps at places that the data gives: they lift into the bird's-eye view, and move its history.
 * Unless they say otherwise, an item is a cell. */
#include "devices/blackhole/firmware/sampling.h"

static bool is_entry(uint32_t entry, uint32_t entries) {
    if (entry >= entries) report_failure(&noc_0, TC_BH_REFUSED);
    return entry < entries;
}

/* There is an item for each Tensix core. */
void store_entry(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_store *p = &job->store;
    const uint32_t entry = load_word(p->entry, 0);
    (void)first, (void)end;
    if (is_entry(entry, p->entries))
        run_transfer(&(tc_bh_transfer){p->state + entry * p->bytes, p->value, p->bytes, TC_BH_ON_CHIP},
                     workspace.slots);
}

/* The slots' entries and transforms lie here, so that the loop need not look them up. */
static bool load_slots(const tc_bh_warp *p) {
    for (uint32_t slot = 0; slot < p->slots; slot++) {
        workspace.warps[slot].entry =
            p->entries == TC_BH_ABSENT ? slot : load_index(p->entries, slot, 4, p->history.images);
        if (!is_entry(workspace.warps[slot].entry, p->history.images)) return false;
        load_words(workspace.warps[slot].transform, p->transforms, slot, sizeof workspace.warps->transform);
    }
    return true;
}

/* The current map comes first, and stands for every slot until there is a history. */
void warp_history(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_warp *p = &job->warp;
    const uint32_t channels = p->current.channels, height = p->out.height, width = p->out.width, slots = p->slots;
    const uint32_t copies = load_word(p->flag, 0) ? 1 : slots + 1;
    sampler c;
    if (!load_slots(p)) return;
    for (uint32_t channel = 0; channel < channels; channel += TC_BH_BLEND_CHANNELS) {
        samples_begin(&c, channels, channel);
        const blend_source sources[] = {blend_source_of(&c.blender, &p->current, TC_BH_GRANULE),
                                        blend_source_of(&c.blender, &p->history, TC_BH_GRANULE)},
                           history = sources[1];
        for (uint32_t cell = first; cell < end; cell++) {
            const uint32_t row = cell / width, own = find_pixel(&c, sources, SETS - 1, 0, cell);
            const float y = (float)row, x = (float)(cell - row * width);
            tc_bh_address to = pixel_at(&p->out, cell);
            await_pixels(&c);
            for (uint32_t copy = 0; copy < copies; copy++, to += 4 * channels)
                blend_out(&c.blender, blend_in(&c.blender, c.blender.weights, own, 1), to, 1);
            for (uint32_t slot = copies - 1; slot < slots; slot++, to += 4 * channels) {
                const float *t = workspace.warps[slot].transform;
                const sample s = sample_at(height, width, t[3] * x + t[4] * y + t[5], t[0] * x + t[1] * y + t[2]);
                const uint32_t first_pixel = workspace.warps[slot].entry * height * width;
                blend_out(&c.blender,
                          blend_sample(&c, c.blender.weights, &history, slot % (SETS - 1), first_pixel, width, &s), to,
                          1);
            }
        }
        blends_end(&c.blender);
    }
}

/* A run is cells whose sources are neighbours in one line, or that all have none. */
static void read_run(const tc_bh_shift *p, tc_bh_address source, uint32_t x, uint32_t count) {
    char *to = (char *)workspace.rows + 64 * x;
    for (uint32_t plane = 0; plane < parts_of(p->out.channels, 16); plane++, to += p->out.plane_step) {
        if (source != TC_BH_ABSENT) read_range(to, source + plane * p->history.plane_step, 64 * count);
        for (uint32_t i = 0; source == TC_BH_ABSENT && i < 16 * count; i++) ((volatile uint32_t *)to)[i] = 0;
    }
}

static tc_bh_address source_of(const tc_bh_shift *p, uint32_t entry, const int32_t of_line[2], uint32_t x) {
    enum { FRACTION_BITS = 10 };
    const uint32_t at = 2 * (p->out.height + x);
    const uint32_t row = ((int64_t)of_line[0] + (int32_t)load_word(p->warp, at)) >> FRACTION_BITS,
                   column = ((int64_t)of_line[1] + (int32_t)load_word(p->warp, at + 1)) >> FRACTION_BITS;
    if (row >= p->out.height || column >= p->out.width) return TC_BH_ABSENT;
    return number_at(&p->history, entry * p->out.height + row, column, 0);
}

/* An item is a line. */
void shift_history(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_shift *p = &job->shift;
    const uint32_t entry = load_word(p->entry, 0), width = p->out.width;
    const bool remembers = load(p->decay, 0) != 0;
    if (!is_entry(entry, p->history.images)) return;
    for (uint32_t line = first; line < end; line++) {
        const int32_t of_line[] = {(int32_t)load_word(p->warp, 2 * line), (int32_t)load_word(p->warp, 2 * line + 1)};
        for (uint32_t x = 0, count; x < width; x += count) {
            const tc_bh_address source = remembers ? source_of(p, entry, of_line, x) : TC_BH_ABSENT;
            for (count = 1; x + count < width; count++) {
                const tc_bh_address wanted = source == TC_BH_ABSENT ? source : source + 64 * count;
                if (remembers && source_of(p, entry, of_line, x + count) != wanted) break;
            }
            read_run(p, source, x, count);
        }
        await_network(&noc_0);
        publish();
        write_range(number_at(&p->out, line, 0, 0), workspace.rows, parts_of(p->out.channels, 16) * p->out.plane_step);
        await_network(&noc_0);
    }
}

static float grid_to_pixels(float at, uint32_t size) { return ((at + 1) * (float)size - 1) * 0.5F; }

/* Blends in what one camera sees of a cell, and returns its weight. */
static float lift_pair(sampler *c, const tc_bh_lift *p, const blend_source *features, uint32_t camera, uint32_t pair) {
    const uint32_t height = p->depth.height, width = p->depth.width, first_pixel = camera * height * width;
    float weight = 0;
    sample s = sample_at(height, width, grid_to_pixels(load(p->grid, 2 * pair + 1), height),
                         grid_to_pixels(load(p->grid, 2 * pair), width));
    for (uint32_t side = 0; side < 2; side++) {
        const uint32_t bin = load_index(p->bins[side], pair, 8, p->depth.channels);
        if (!is_entry(bin, p->depth.channels)) return 0;
        weight += load(p->bin_weights[side], pair) *
                  number_sampled(pixel_at(&p->depth, first_pixel) + 4 * bin, 4 * p->depth.pitch, width, &s);
    }
    weight = (weight + p->base_weight) * load(p->seen, pair);
    for (uint32_t corner = 0; corner < 4; corner++) s.weight[corner] *= s.weight[corner] != 0 ? weight : 0;
    add_terms(&c->blender, blend_sample(c, c->blender.weights, features, camera % SETS, first_pixel, width, &s));
    return weight;
}

void lift(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_lift *p = &job->lift;
    sampler c;
    for (uint32_t channel = 0; channel < p->out.channels; channel += TC_BH_BLEND_CHANNELS) {
        samples_begin(&c, p->out.channels, channel);
        const blend_source features = blend_source_of(&c.blender, &p->features, TC_BH_GRANULE);
        for (uint32_t cell = first; cell < end; cell++) {
            float total = 0;
            for (uint32_t camera = 0, pair = cell; camera < p->features.images; camera++, pair += p->out.width) {
                if (load(p->seen, pair) != 0) total += lift_pair(&c, p, &features, camera, pair);
            }
            blend_out(&c.blender, c.blender.weights, pixel_at(&p->out, cell), 1 / greater(total, p->least_total));
        }
        blends_end(&c.blender);
    }
}

static float grid_position(const tc_bh_grid_sample *p, float at, uint32_t size) {
    const float last = (float)(size - 1), place = p->aligns_corners ? (at + 1) * 0.5F * last : grid_to_pixels(at, size);
    return !p->repeats_border ? place : place > last ? last : place > 0 ? place : 0;
}

/* An item is an element of the output. */
void grid_sample(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_grid_sample *p = &job->grid_sample;
    for (uint32_t item = first; item < end; item++) {
        const uint32_t plane = item / p->points, point = plane / p->channels * p->points + item % p->points;
        const sample s = sample_at(p->height, p->width, grid_position(p, load(p->grid, 2 * point + 1), p->height),
                                   grid_position(p, load(p->grid, 2 * point), p->width));
        store(p->out, item, number_sampled(p->in + 4 * plane * p->height * p->width, 4, p->width, &s));
    }
}
