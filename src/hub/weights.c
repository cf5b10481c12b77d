#include "hub/hub.h"

#include <string.h>

#include "hub/cache.h"

static tc_status find_demo(const tc_release *release, tc_path *path, tc_error *err) {
    if (!release->demo) return tc_fail(err, TIERCEL_BAD_INPUT, "%s has no demo weights", release->model);
    if (tc_path_find_installed(release->demo, path)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL,
                   "the demo weights are not installed: there is no share/tiercel/%s beside this program or its folder",
                   release->demo);
}

tc_status tc_hub_find(const tc_release *release, const char *given, tc_weights *weights, tc_error *err) {
    if (given && strcmp(given, "demo") == 0) {
        weights->source = TC_WEIGHTS_DEMO;
        return find_demo(release, &weights->path, err);
    }
    if (given) {
        weights->source = TC_WEIGHTS_GIVEN;
        return tc_path_format(&weights->path, err, "%s", given);
    }

    tc_cache cache;
    TC_TRY(tc_cache_locate(release, &cache, err));
    *weights = (tc_weights){TC_WEIGHTS_CACHED, cache.snapshot};
    for (const tc_release_file *file = release->files; file < release->files + release->file_count; file++) {
        if (!file->optional && !tc_cache_has(&cache, file->name)) weights->source = TC_WEIGHTS_MISSING;
    }
    return TIERCEL_OK;
}

tc_status tc_hub_obtain(const tc_release *release, const char *given, const tc_hub_listener *listener,
                        tc_weights *weights, tc_error *err) {
    TC_TRY(tc_hub_find(release, given, weights, err));
    if (weights->source != TC_WEIGHTS_MISSING) return TIERCEL_OK;
    TC_TRY(tc_hub_pull(release, listener, &weights->path, err));
    weights->source = TC_WEIGHTS_CACHED;
    return TIERCEL_OK;
}
