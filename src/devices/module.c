#include "devices/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"

static tc_status find_module(const char *kind, tc_path *path, tc_error *err) {
    static const char *const folders[] = {".",
                                          "../" TIERCEL_LIBRARY_FOLDER}; /* the second is for an installed command */
    tc_path own;
    const bool known = tc_path_own_folder(&own);
    for (size_t i = 0; known && i < sizeof folders / sizeof *folders; i++) {
        TC_TRY(tc_path_format(path, err, "%s/%s/libtiercel_%s.so", own.text, folders[i], kind));
        if (!access(path->text, F_OK)) return TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_UNSUPPORTED,
                   "this build has no libtiercel_%s.so; it is made where its toolkit is installed", kind);
}

tc_status tc_module_open(const char *kind, const char *override, const char *symbol, const void **table,
                         tc_error *err) {
    const char *named = secure_getenv(override);
    tc_path path;
    TC_TRY(named && *named ? tc_path_format(&path, err, "%s", named) : find_module(kind, &path, err));
    errno = 0;
    void *library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    const char *const *version = *table = library ? dlsym(library, symbol) : NULL;
    if (!version && errno == ENOMEM) return tc_out_of_memory(err);
    if (!version) return tc_fail(err, TIERCEL_UNSUPPORTED, "%s", dlerror());
    if (!strcmp(*version, TIERCEL_VERSION_TEXT)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_UNSUPPORTED, "'%s' is of version %s, not %s", path.text, *version,
                   TIERCEL_VERSION_TEXT);
}

tc_status tc_module_load(const char *kind, const char *override, const tc_module **module, tc_error *err) {
    const void *table;
    TC_TRY(tc_module_open(kind, override, "tc_device_module", &table, err));
    *module = table;
    return TIERCEL_OK;
}
