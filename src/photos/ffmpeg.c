#include "photos/ffmpeg.h"

#include <dlfcn.h>
#include <libavutil/ffversion.h>
#include <pthread.h>

#include "base/text.h"

static tc_ffmpeg functions;
static tc_error failure;

static void *note_failure(void *found) {
    if (found || failure.status) return found;
    tc_error_set(&failure, TIERCEL_UNSUPPORTED,
                 "this needs FFmpeg's libraries (the package ffmpeg) in the major version of this build, which had "
                 "FFmpeg " FFMPEG_VERSION ": %s",
                 dlerror());
    return NULL;
}

static void load(void) {
    /* A handle also leads to the libraries that its own depends on: here libavcodec and libavutil. */
    void *format = note_failure(dlopen("libavformat.so." TC_TEXT_OF(LIBAVFORMAT_VERSION_MAJOR), RTLD_NOW));
    void *scale = note_failure(dlopen("libswscale.so." TC_TEXT_OF(LIBSWSCALE_VERSION_MAJOR), RTLD_NOW));
    if (failure.status) return;
#define FIND(name) *(void **)&functions.name = note_failure(dlsym(*#name == 's' ? scale : format, #name));
    TC_FFMPEG_FUNCTIONS(FIND)
#undef FIND
    if (!failure.status) functions.av_log_set_level(AV_LOG_QUIET);
}

tc_status tc_ffmpeg_load(const tc_ffmpeg **av, tc_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *av = &functions;
    if (failure.status) *err = failure;
    return failure.status;
}
