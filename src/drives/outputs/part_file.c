#include "drives/outputs/part_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static tc_status refuse(const tc_part_file *draft, tc_error *err) {
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot write '%s': %s", draft->path.text, strerror(errno));
}

tc_status tc_part_file_open(tc_part_file *draft, const char *path, tc_error *err) {
    TC_TRY(tc_path_format(&draft->path, err, "%s", path));
    TC_TRY(tc_path_format(&draft->part, err, "%s.part", path));
    TC_TRY(tc_path_make_parents(&draft->path, err));
    unlink(draft->part.text); /* Not truncated: the killed run's ffmpeg may still be writing to it. */
    draft->file = fopen(draft->part.text, "wbxe");
    return draft->file ? TIERCEL_OK : refuse(draft, err);
}

tc_status tc_part_file_write(tc_part_file *draft, const void *bytes, size_t size, tc_error *err) {
    return !size || fwrite(bytes, size, 1, draft->file) == 1 ? TIERCEL_OK : refuse(draft, err);
}

tc_status tc_part_file_commit(tc_part_file *draft, tc_error *err) {
    if (fflush(draft->file) || fsync(fileno(draft->file)) || rename(draft->part.text, draft->path.text)) {
        return refuse(draft, err);
    }
    fclose(draft->file);
    draft->file = NULL;
    return TIERCEL_OK;
}

void tc_part_file_discard(tc_part_file *draft) {
    if (!draft->file) return;
    fclose(draft->file);
    draft->file = NULL;
    unlink(draft->part.text);
}
