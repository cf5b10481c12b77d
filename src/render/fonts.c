#include "render/fonts.h"

#include <fontconfig/fontconfig.h>
#include <pthread.h>

#include "base/numbers.h"
#include "base/path.h"

static tc_error failure;

static tc_status use_only(const tc_path *folder, FcConfig *config, tc_error *err) {
    static const char *const names[] = {"DejaVuSans.ttf", "DejaVuSans-Bold.ttf"};
    for (int i = 0; i < TC_COUNT(names); i++) {
        tc_path file;
        TC_TRY(tc_path_format(&file, err, "%s/%s", folder->text, names[i]));
        if (!FcConfigAppFontAddFile(config, (const FcChar8 *)file.text)) {
            return tc_fail(err, TIERCEL_IO_FAILED, "cannot read the font '%s'", file.text);
        }
    }
    FcConfigSetRescanInterval(config, 0); /* A rescan could bring back the system's configuration. */
    return FcConfigSetCurrent(config) ? TIERCEL_OK : tc_out_of_memory(err);
}

/* A wheel has a private copy of fontconfig, so its other users in the process keep their fonts. */
static void load(void) {
    tc_path folder;
    if (!tc_path_find_installed("fonts", &folder)) return;
    FcConfig *config = FcConfigCreate();
    failure.status = config ? use_only(&folder, config, &failure) : tc_out_of_memory(&failure);
    if (config) FcConfigDestroy(config);
}

tc_status tc_fonts_load(tc_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (failure.status) *err = failure;
    return failure.status;
}
