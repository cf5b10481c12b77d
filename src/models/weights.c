#include "models/weights.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

static bool is_candidate(const char *name, const char *ending) {
    const char *dot = strrchr(name, '.');
    return *name != '.' && dot && !strcmp(dot, ending);
}

static tc_status search_folder(const char *folder, const char *released_name, tc_arena *arena, const char **path,
                               tc_error *err) {
    DIR *listing = opendir(folder);
    if (!listing) return tc_fail(err, TIERCEL_BAD_MODEL, "weights: cannot read '%s': %s", folder, strerror(errno));
    const char *ending = strrchr(released_name, '.'), *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    int count = 0;
    bool released = false;
    for (const struct dirent *entry; !released && (entry = readdir(listing));) {
        if (!is_candidate(entry->d_name, ending)) continue;
        released = !strcmp(entry->d_name, released_name);
        if (!count++ || released) *path = tc_arena_format(arena, "%s%s%s", folder, slash, entry->d_name);
    }
    closedir(listing);
    if (released || count == 1) return *path ? TIERCEL_OK : tc_out_of_memory(err);
    return tc_fail(err, TIERCEL_BAD_MODEL, "weights: '%s' holds no %s, and %d other %s files; name the file itself",
                   folder, released_name, count, ending);
}

tc_status tc_weights_find(const char *given, const char *released_name, tc_arena *arena, const char **path,
                          tc_error *err) {
    if (!given) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "weights: not set; give the path of %s or of its folder", released_name);
    }
    struct stat facts;
    if (stat(given, &facts)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "weights: cannot read '%s': %s", given, strerror(errno));
    }
    *path = given;
    return S_ISDIR(facts.st_mode) ? search_folder(given, released_name, arena, path, err) : TIERCEL_OK;
}
