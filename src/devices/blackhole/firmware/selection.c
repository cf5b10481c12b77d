/* TopK, Peaks and CenterLookup. In the first two an item is a band of a line, and a line of Peaks is an image.
 *
 * A rough key orders the numbers, and costs little. A whole key also orders equals, and for a peak holds its score. */
#include "devices/blackhole/firmware/kernels.h"

typedef struct {
    const tc_bh_selection *p;
    uint32_t line, band;
    uint32_t group, bar;       /* Only a number whose rough key reaches the bar is looked at again. */
    uint32_t rough, score_key; /* of the last peak: a flat map has many alike, and a score takes thousands of cycles */
    uint32_t kept;
} search;

static void keep(search *s, uint64_t key) {
    if (s->kept < s->p->chosen) workspace.keys[s->kept++] = 0;
    tc_keep_best(workspace.keys, s->kept, key);
}

static uint32_t *bar_of(search *s) { return s->p->round == TC_BH_FIND_MAXIMA ? &workspace.maxima[s->group] : &s->bar; }

static void next_group(search *s) { s->group = s->group + 1 < s->p->groups ? s->group + 1 : 0; }

static void scan_numbers(search *s) {
    const tc_bh_lines *p = &s->p->lines;
    const uint32_t share = parts_of(p->size, s->p->bands), start = line_start(p, s->line, p->size);
    for (uint32_t i = s->band * share; i < least((s->band + 1) * share, p->size); i++, next_group(s)) {
        const uint32_t rough = key_of(p, start + i * p->inner);
        if (rough < *bar_of(s)) continue;
        if (s->p->round == TC_BH_FIND_MAXIMA) *bar_of(s) = rough;
        if (s->p->round == TC_BH_KEEP_BEST) keep(s, (uint64_t)rough << 32 | ~i);
    }
}

/* What is not finite scores NaN, and so ranks first. */
static inline uint32_t rough_key(float logit) { return logit * 0 == 0 ? key_of_bits(bits_of(logit)) : UINT32_MAX; }

/* With a bar there are enough peaks that score, so no other place can be chosen. */
static __attribute__((noinline)) void take_place(search *s, float logit, bool peaks, uint32_t place) {
    const uint32_t rough = rough_key(logit);
    if (rough < *bar_of(s)) return;
    if (s->p->round == TC_BH_FIND_MAXIMA) return (void)(*bar_of(s) = rough);
    if (peaks && rough != s->rough) {
        float alone[TC_AROUND];
        for (int i = 0; i < TC_AROUND; i++) ((volatile float *)alone)[i] = logit;
        s->score_key = tc_peak_key(alone, s->p->limit, 0) >> 32;
        s->rough = rough;
    }
    keep(s, (uint64_t)(peaks ? s->score_key : 0) << 32 | ~place);
}

/* The window holds one plane of three lines, from the column before `x` on. Past an edge, a neighbour is the edge's
 * own. */
static void load_window(const search *s, uint32_t y, uint32_t x, uint32_t count, uint32_t channel) {
    const tc_bh_planes *in = &s->p->logits;
    const uint32_t first = tc_neighbour(x, 0, in->width), last = tc_neighbour(x + count - 1, 2, in->width);
    fence();
    for (int row = 0; row < 3; row++) {
        const uint32_t line = s->line * in->height + tc_neighbour(y, row, in->height);
        read_range(workspace.window[row][first == x], number_at(in, line, first, channel), (last + 1 - first) * 64);
        if (first == x) read_range(workspace.window[row][0], number_at(in, line, first, channel), 64);
        if (last < x + count) read_range(workspace.window[row][count + 1], number_at(in, line, last, channel), 64);
    }
    await_network(&noc_0);
}

static inline bool has_greater_neighbour(const float *own, float logit) {
    const float *above = own - sizeof *workspace.window / sizeof *own, *below = own + (own - above);
    return own[-16] > logit || own[16] > logit || *above > logit || *below > logit || above[-16] > logit ||
           above[16] > logit || below[-16] > logit || below[16] > logit;
}

/* A group is some pixels. Most numbers are under its bar, or have a greater neighbour, and cost no more than that. */
static void scan_window(search *s, uint32_t count, uint32_t channels, uint32_t first_place) {
    const float limit = s->p->limit;
    const uint32_t area = s->p->logits.height * s->p->logits.width, middle = 1U << 31;
    const bool wants_all = s->p->round == TC_BH_KEEP_BEST && !s->bar;
    for (uint32_t i = 0; i < count; i++, next_group(s)) {
        const uint32_t key = least(*bar_of(s), middle + bits_of(INFINITE));
        const float *pixel = workspace.window[1][i + 1], bar = !key            ? -INFINITE
                                                               : key >= middle ? float_of(key - middle)
                                                                               : -float_of(middle - key);
        const float least_logit = bar > -limit ? bar : -INFINITE;
        for (const float *own = pixel; own < pixel + channels; own++) {
            if (*own<least_logit && * own> - INFINITE) continue;
            const float logit = tc_within_limit(*own, limit);
            const bool peaks = logit == limit || !has_greater_neighbour(own, logit);
            if (peaks || wants_all) take_place(s, logit, peaks, first_place + i + (own - pixel) * area);
        }
    }
}

/* Peaks cluster, and each takes long to score. So the bands take short runs of pixels in turn. */
static void scan_peaks(search *s) {
    const tc_bh_planes *in = &s->p->logits;
    const uint32_t area = in->height * in->width;
    for (uint32_t run = s->band * TC_BH_PEAK_RUN; run < area; run += s->p->bands * TC_BH_PEAK_RUN) {
        for (uint32_t pixel = run, end = least(run + TC_BH_PEAK_RUN, area), count; pixel < end; pixel += count) {
            count = least(end - pixel, in->width - pixel % in->width);
            for (uint32_t channel = 0; channel < in->channels; channel += 16) {
                load_window(s, pixel / in->width, pixel % in->width, count, channel);
                scan_window(s, count, least(in->channels - channel, 16), channel * area + pixel);
            }
        }
    }
}

/* Returns the key that would be at `rank` if they were in descending order. It moves them about. */
static uint32_t key_at_rank(uint32_t *keys, int32_t count, int32_t rank) {
    for (int32_t low = 0, high = count - 1; low < high;) {
        const uint32_t pivot = keys[rank];
        int32_t i = low, j = high;
        while (i <= j) {
            while (keys[i] > pivot) i++;
            while (keys[j] < pivot) j--;
            if (i > j) break;
            const uint32_t other = keys[i];
            keys[i++] = keys[j];
            keys[j--] = other;
        }
        if (j < rank) low = i;
        if (rank < i) high = j;
    }
    return keys[rank];
}

/* Logits that differ may have the same score, and then the earlier place wins. No lesser logit than the result has the
 * score of the one with this key. */
static uint32_t with_ties(uint32_t key) {
    const uint32_t middle = 1U << 31;
    if (key == UINT32_MAX) return key;
    const float logit = lesser(key >= middle ? float_of(key - middle) : -float_of(middle - key), 14);
    return key && logit > -80 ? key_of_bits(bits_of(logit - 1e-5F - 4e-7F * exponential(logit))) : 0;
}

/* At least as many numbers as are wanted reach this. */
static uint32_t bar_for(const search *s) {
    const uint32_t count = s->p->bands * s->p->groups;
    if (count < s->p->chosen) return 0;
    const tc_bh_address first = s->p->maxima + 4 * s->line * count;
    uint32_t *maxima = workspace.maxima + first % TC_BH_LINE / 4;
    publish();
    read_range(maxima, first, 4 * count);
    await_network(&noc_0);
    const uint32_t key = key_at_rank(maxima, (int32_t)count, (int32_t)s->p->chosen - 1);
    return s->p->finds_peaks ? with_ties(key) : key;
}

static tc_bh_address listed_at(const search *s, uint32_t band, uint32_t index) {
    const uint32_t runs = parts_of(s->p->chosen, TC_BH_KEY_RUN), run = s->line * runs + index / TC_BH_KEY_RUN;
    return s->p->lists + 8 * ((run * s->p->bands + band) * TC_BH_KEY_RUN + index % TC_BH_KEY_RUN);
}

static void find_maxima(search *s) {
    const uint32_t groups = s->p->groups;
    for (uint32_t i = 0; i < groups; i++) ((volatile uint32_t *)workspace.maxima)[i] = 0;
    (s->p->finds_peaks ? scan_peaks : scan_numbers)(s);
    for (uint32_t i = 0; i < groups; i++)
        store_word(s->p->maxima, (s->line * s->p->bands + s->band) * groups + i, workspace.maxima[i]);
}

static void keep_best(search *s) {
    s->bar = bar_for(s);
    (s->p->finds_peaks ? scan_peaks : scan_numbers)(s);
    keep(s, 0); /* This ends a list that is not full. */
    for (uint32_t i = 0; i < s->kept; i++) {
        store_word(listed_at(s, s->band, i), 0, (uint32_t)workspace.keys[i]);
        store_word(listed_at(s, s->band, i), 1, workspace.keys[i] >> 32);
    }
}

static uint64_t listed(const search *s, uint32_t band, uint32_t index) {
    if (index == s->p->chosen) return 0;
    const tc_bh_address at = listed_at(s, band, index);
    return (uint64_t)load_word(at, 1) << 32 | load_word(at, 0);
}

/* Writes a cell's features as column `k` of a matrix that is `count` wide. */
static void pick(const tc_bh_planes *features, uint32_t line, uint32_t x, uint32_t k, uint32_t count,
                 tc_bh_address matrix) {
    for (uint32_t f = 0; f < features->channels; f++)
        store_word(matrix, f * count + k, load_word(number_at(features, line, x, f), 0));
}

static void give(const search *s, uint64_t key, uint32_t rank) {
    const tc_bh_selection *p = s->p;
    const uint32_t place = tc_peak_place(key);
    if (!p->finds_peaks) {
        const tc_bh_lines *lines = &p->lines;
        const uint32_t to = line_start(lines, s->line, p->chosen) + rank * lines->inner;
        store_word(lines->out, to,
                   load_word(lines->in, line_start(lines, s->line, lines->size) + place * lines->inner));
        store_int64(lines->indices, to, (int32_t)place);
        return;
    }
    const tc_bh_planes *features = &p->features;
    store(p->out[TC_PEAKS_SCORES], s->line * p->chosen + rank, tc_peak_score(key));
    store_int64(p->out[TC_PEAKS_PLACES], s->line * p->chosen + rank, (int32_t)place);
    pick(features, s->line * features->height + place / features->width % features->height, place % features->width,
         rank, p->chosen, p->out[TC_PEAKS_PICKED] + 4 * s->line * features->channels * p->chosen);
}

/* The band's keys descend, and so does each other list. `before[i]` counts the keys that come between its keys i - 1
 * and i, so that one pass over the lists ranks them all. */
static void rank_best(search *s) {
    uint64_t *own = workspace.keys;
    uint32_t *before = workspace.maxima, count = 0;
    for (uint64_t key; (key = listed(s, s->band, count));) before[count] = 0, own[count++] = key;
    for (uint32_t band = 0; count && band < s->p->bands; band++) {
        uint64_t key;
        for (uint32_t index = 0, i = 0; (key = listed(s, band, index)) > own[count - 1]; index++) {
            while (own[i] >= key) i++;
            before[i]++;
        }
    }
    for (uint32_t i = 0, rank = 0; i < count && (rank += before[i]) < s->p->chosen; i++) give(s, own[i], rank);
}

void select_best(const tc_bh_job *job, uint32_t first, uint32_t end) {
    static void (*const rounds[])(search *) = {
        [TC_BH_FIND_MAXIMA] = find_maxima, [TC_BH_KEEP_BEST] = keep_best, [TC_BH_RANK_BEST] = rank_best};
    const tc_bh_selection *p = &job->selection;
    for (uint32_t item = first; item < end; item++)
        rounds[p->round](&(search){p, item / p->bands, item % p->bands, 0, 0, 0, 0, 0});
}

/* An item is a place. */
void center_lookup(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_lookup *p = &job->lookup;
    const uint32_t size[] = {p->features.height, p->features.width};
    for (uint32_t k = first; k < end; k++) {
        const uint32_t place = load_word(p->places, 2 * k), index[] = {place / size[1] % size[0], place % size[1]};
        uint32_t nearest_cell[2];
        for (uint32_t axis = 0, at = k; axis < 2; axis++, at += job->items) {
            const tc_lookup found = tc_look_up(&p->params.axes[axis], index[axis], load(p->offsets, at), size[axis]);
            store(p->out[TC_LOOKUP_CENTERS], at, found.center);
            store_int64(p->out[TC_LOOKUP_CELLS], at, found.cell);
            nearest_cell[axis] = found.nearest;
        }
        pick(&p->features, nearest_cell[0], nearest_cell[1], k, job->items, p->out[TC_LOOKUP_PICKED]);
    }
}
