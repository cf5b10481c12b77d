#include "models/weights.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

enum { UNRELATED = INT_MAX, SAME_ENDING = INT_MAX - 1 };

/* The lower the better: a released name has its place in the list. */
static int rank(const char *name, const char *released_names) {
    const char *ending = *name == '.' ? NULL : strrchr(name, '.');
    int found = UNRELATED, place = 0;
    for (char released[NAME_MAX]; ending && tc_next_item(&released_names, ',', released, sizeof released); place++) {
        if (!strcmp(name, released)) return place;
        if (!strcmp(ending, strrchr(released, '.'))) found = SAME_ENDING;
    }
    return found;
}

static tc_status search_folder(const char *folder, const char *released_names, tc_arena *arena, const char **path,
                               tc_error *err) {
    DIR *listing = opendir(folder);
    if (!listing && errno == ENOMEM) return tc_out_of_memory(err);
    if (!listing) return tc_fail(err, TIERCEL_BAD_MODEL, "weights: cannot read '%s': %s", folder, strerror(errno));
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    int best = UNRELATED, others = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const int found = rank(entry->d_name, released_names);
        others += found == SAME_ENDING;
        if (found >= best) continue;
        best = found;
        *path = tc_arena_format(arena, "%s%s%s", folder, slash, entry->d_name);
    }
    closedir(listing);
    if (best < SAME_ENDING || others == 1) return *path ? TIERCEL_OK : tc_out_of_memory(err);
    return tc_fail(err, TIERCEL_BAD_MODEL,
                   "weights: '%s' holds no %s, and %d other files of the kind; name the file itself", folder,
                   released_names, others);
}

tc_status tc_weights_find(const char *given, const char *released_names, tc_arena *arena, const char **path,
                          tc_error *err) {
    if (!given) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "weights: not set; give the path of %s or of its folder",
                       released_names);
    }
    struct stat facts;
    if (stat(given, &facts)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "weights: cannot read '%s': %s", given, strerror(errno));
    }
    *path = given;
    return S_ISDIR(facts.st_mode) ? search_folder(given, released_names, arena, path, err) : TIERCEL_OK;
}

tc_status tc_weights_beside(const char *weights, const char *name, tc_path *path, tc_error *err) {
    const char *slash = strrchr(weights, '/');
    return tc_path_format(path, err, "%.*s%s", slash ? (int)(slash + 1 - weights) : 0, weights, name);
}
