/* What one device and precision made of some frames, as far as the gates look at it. */
#pragma once

#include "formats/json.h"
#include "passes/policy.h"

typedef struct {
    const char *name;
    tc_tensor tensor;
} tc_entry;

typedef TC_LIST(tc_entry) tc_entries;

typedef struct {
    const char *name;
    const char *fingerprint; /* of what went in */
    tc_entries outputs;
    tc_entries probes; /* in the order of the graph: see passes/probes.h */
} tc_record;

/* A zeroed struct is an empty recording. */
typedef struct {
    tc_arena arena;
    json_t *about; /* the model, graph_hash, device, precision and regions, and the settings that shape a result */
    tc_policy policy;
    tc_record *frames;
    int frame_count;
    const char *fault; /* if the last frame gave infinity or NaN; that frame then has only probes */
} tc_recording;

void tc_recording_release(tc_recording *recording);

/* A member of `about` that is text; "" if there is none. */
const char *tc_recording_fact(const tc_recording *recording, const char *key);

static inline bool tc_recording_is_emulated(const tc_recording *recording) {
    return json_is_true(json_object_get(recording->about, "emulated"));
}

/* Adds a zeroed tensor and gives its data, which has room for one element more; NULL without memory. */
void *tc_entries_add(tc_entries *entries, tc_arena *arena, const char *name, tc_dtype dtype, tc_shape shape);
tc_status tc_entries_copy(tc_entries *entries, tc_arena *arena, const char *name, const tc_tensor *tensor,
                          tc_error *err);

const tc_tensor *tc_entries_find(const tc_entries *entries, const char *name); /* NULL if there is none */
