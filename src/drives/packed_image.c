#include "drives/packed_image.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"

void tc_packed_image_release(tc_packed_image *image) {
    if (!image->is_borrowed) tc_free(image->bytes);
    image->bytes = NULL;
}

tc_status tc_packed_image_copy(tc_packed_image *image, const uint8_t *bytes, size_t size, const char *origin,
                               tc_error *err) {
    image->is_borrowed = false;
    image->bytes = tc_alloc(size, 1);
    if (!image->bytes) return tc_out_of_memory(err);
    memcpy(image->bytes, bytes, size);
    image->size = size;
    const int64_t excess = (int64_t)strlen(origin) + 1 - (int64_t)sizeof image->origin;
    snprintf(image->origin, sizeof image->origin, "%s", origin + tc_max(excess, 0)); /* A path's end says the most. */
    return TIERCEL_OK;
}

tc_status tc_packed_image_load(tc_packed_image *image, const char *path, tc_error *err) {
    tc_file file;
    TC_TRY(tc_file_map(path, TIERCEL_BAD_INPUT, &file, err));
    const tc_status status = tc_packed_image_copy(image, file.bytes, file.size, path, err);
    tc_file_unmap(&file);
    return status;
}
