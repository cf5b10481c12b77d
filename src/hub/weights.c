#include "hub/hub.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "hub/cache.h"

static tc_status find_demo(const tc_release *release, tc_path *path, tc_error *err) {
    if (!release->demo) return tc_fail(err, TIERCEL_BAD_INPUT, "%s has no demo weights", release->model);
    tc_path folder;
    if (!tc_path_own_folder(&folder)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "cannot find this program, nor the demo beside it: %s", strerror(errno));
    }
    /* share/ is beside this code in a build folder, and beside its bin/ or lib/ once installed. */
    for (int up = 0; up < 2; up++) {
        TC_TRY(tc_path_format(path, err, "%s/share/tiercel/%s", folder.text, release->demo));
        if (access(path->text, F_OK) == 0) return TIERCEL_OK;
        char *slash = strrchr(folder.text, '/');
        if (slash) *slash = '\0';
    }
    return tc_fail(err, TIERCEL_BAD_MODEL, "the demo weights are not installed: there is no '%s'", path->text);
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
