/* A call's intervals, summed by phase. */
#include <stdio.h>

#include "base/numbers.h"
#include "models/profile_parts.h"

typedef struct {
    const char *name, *where;
    bool always_listed;
} phase_def;

static phase_def define_phase(tc_phase phase) {
    static const phase_def defs[TC_PHASES] = {
        [TC_PHASE_DECODE] = {"decode", "host", true},           [TC_PHASE_PREPARE] = {"prepare", "host", true},
        [TC_PHASE_UPLOAD] = {"upload", "transfer", true},       [TC_PHASE_DEVICE_COPY] = {"device copy", "transfer"},
        [TC_PHASE_SAMPLE] = {"resize on device", "device"},     [TC_PHASE_READBACK] = {"readback", "transfer", true},
        [TC_PHASE_POSTPROCESS] = {"postprocess", "host", true}, [TC_PHASE_PROFILER] = {"profiler", "host"},
    };
    return defs[phase].name ? defs[phase] : (phase_def){"stage", "device"};
}

tc_phase_name tc_name_phase(tc_phase phase) {
    static const char *const rate_names[] = {"rig", "prompt", "frame", "choice", "deferred"};
    _Static_assert(TC_RATE_ALL < 1 << TC_COUNT(rate_names), "each rate has a name");
    const unsigned rates = phase >= TC_PHASE_STAGE && phase < TC_PHASE_READBACK ? phase - TC_PHASE_STAGE : 0;
    tc_phase_name name;
    size_t length = snprintf(name.text, sizeof name.text, "%s", define_phase(phase).name);
    for (int bit = 0; bit < TC_COUNT(rate_names); bit++) {
        if (!(rates >> bit & 1)) continue;
        const char separator = rates & ((1U << bit) - 1) ? '+' : ' ';
        length += snprintf(name.text + length, sizeof name.text - length, "%c%s", separator, rate_names[bit]);
    }
    return name;
}

static json_t *interval_json(const tc_interval *interval) {
    return json_pack("{s:s, s:s, s:o, s:i}", "name", tc_name_phase(interval->phase).text, "where",
                     define_phase(interval->phase).where, "ms", tc_json_ms(interval->ms), "launches",
                     interval->launches);
}

static json_t *transfer_json(const tc_interval *interval) {
    return json_pack("{s:o, s:s, s:I, s:o}", "name", tc_json_text(interval->what), "phase",
                     tc_name_phase(interval->phase).text, "bytes", (json_int_t)interval->bytes, "ms",
                     tc_json_ms(interval->ms));
}

typedef struct {
    tc_interval sums[TC_PHASES], total; /* a sum has its `phase` once it has a part */
    json_t *transfers, *timeline;
} tally;

static void add_to(tc_interval *sum, const tc_interval *part) {
    sum->phase = part->phase;
    sum->ms += part->ms;
    sum->launches += part->launches;
}

static void count(tally *t, const tc_interval *interval, double origin_ms) {
    add_to(&t->sums[interval->phase], interval);
    add_to(&t->total, interval);
    json_t *entry = tc_json_put(interval_json(interval), "start_ms", tc_json_ms(interval->start_ms - origin_ms));
    if (interval->what) {
        t->transfers = tc_json_append(t->transfers, transfer_json(interval));
        entry = tc_json_put(entry, "transfer", tc_json_text(interval->what));
    }
    t->timeline = tc_json_append(t->timeline, entry);
}

json_t *tc_profile_phases_json(const tc_timeline *timeline, double decode_ms, double start_ms, double call_ms) {
    const double origin_ms = start_ms - decode_ms, wall_ms = decode_ms + call_ms;
    tally t = {.transfers = json_array(), .timeline = json_array()};
    if (decode_ms > 0) count(&t, &(tc_interval){TC_PHASE_DECODE, .start_ms = origin_ms, .ms = decode_ms}, origin_ms);
    for (int i = 0; i < timeline->intervals.count; i++) count(&t, &timeline->intervals.at[i], origin_ms);

    json_t *phases = json_array();
    for (tc_phase phase = TC_PHASE_DECODE; phase < TC_PHASES; phase++) {
        if (!t.sums[phase].phase && !define_phase(phase).always_listed) continue;
        t.sums[phase].phase = phase;
        phases = tc_json_append(phases, interval_json(&t.sums[phase]));
    }
    return json_pack("{s:o, s:o, s:o, s:i, s:o, s:o}", "wall_ms", tc_json_ms(wall_ms), "phases", phases,
                     "unaccounted_ms", tc_json_ms(wall_ms - t.total.ms), "launches", t.total.launches, "transfers",
                     t.transfers, "timeline", t.timeline);
}
