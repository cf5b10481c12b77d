/* Finding a model's weights, and downloading them when they are nowhere else. Nothing here opens a device. */
#pragma once

#include "base/path.h"
#include "models/release.h"

typedef struct {
    tc_log log;
    void (*progress)(void *log_user, int64_t bytes, int64_t total); /* optional; of the file last named in the log */
} tc_hub_listener;

/* Makes the cache hold the release, checking the files already there and replacing a damaged one.
 * A file appears whole and checked or not at all; after a failure the next call resumes. */
tc_status tc_hub_pull(const tc_release *release, const tc_hub_listener *listener, tc_path *folder, tc_error *err);

typedef enum {
    TC_WEIGHTS_GIVEN,
    TC_WEIGHTS_DEMO,
    TC_WEIGHTS_CACHED,
    TC_WEIGHTS_MISSING, /* `path` is where a download would put them */
} tc_weights_source;

typedef struct {
    tc_weights_source source;
    tc_path path;
} tc_weights;

/* `given` is the setting `weights`: a path, "demo" for the shipped model, or NULL for the cache. Uses no network. */
tc_status tc_hub_find(const tc_release *release, const char *given, tc_weights *weights, tc_error *err);

/* Calls tc_hub_find(), and downloads the weights if they are missing. */
tc_status tc_hub_obtain(const tc_release *release, const char *given, const tc_hub_listener *listener,
                        tc_weights *weights, tc_error *err);
