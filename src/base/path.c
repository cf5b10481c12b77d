#include "base/path.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

tc_status tc_path_format(tc_path *path, tc_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(path->text, sizeof path->text, format, args);
    va_end(args);
    if (length >= 0 && length < (int)sizeof path->text) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the path '%.80s...' is too long", path->text);
}

bool tc_is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool tc_has_ending(const char *text, const char *ending) {
    const size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && !strcasecmp(text + length - tail, ending);
}

static tc_status make_folder(const char *folder, tc_error *err) {
    if (mkdir(folder, 0777) == 0) return TIERCEL_OK;
    const int cause = errno;
    if (tc_is_folder(folder)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot create the folder '%s': %s", folder,
                   cause == EEXIST ? "a file has that name" : strerror(cause));
}

tc_status tc_path_make_parents(const tc_path *path, tc_error *err) {
    tc_path folder = *path;
    for (char *slash = folder.text; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        TC_TRY(make_folder(folder.text, err));
        *slash = '/';
    }
    return TIERCEL_OK;
}

bool tc_path_own_folder(tc_path *folder) {
    static const char marker = 0;
    Dl_info facts;
    struct link_map *object = NULL;
    if (!dladdr1(&marker, &facts, (void **)&object, RTLD_DL_LINKMAP)) return false;
    if (!realpath(*object->l_name ? object->l_name : "/proc/self/exe", folder->text)) return false;
    *strrchr(folder->text, '/') = '\0';
    return true;
}

/* share/ is beside this code in a build folder, and beside its bin/ or lib/ once installed. */
bool tc_path_find_installed(const char *name, tc_path *path) {
    tc_path folder;
    if (!tc_path_own_folder(&folder)) return false;
    for (int up = 0; up < 2; up++) {
        const int length = snprintf(path->text, sizeof path->text, "%s/share/tiercel/%s", folder.text, name);
        if (length < (int)sizeof path->text && !access(path->text, F_OK)) return true;
        char *slash = strrchr(folder.text, '/');
        if (slash) *slash = '\0';
    }
    return false;
}
