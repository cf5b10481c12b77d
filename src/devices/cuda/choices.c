#include "devices/cuda/choices.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"

/* A file is: a heading (this line, the device's identity, the key), the value, and a checksum of both. */
static const char format[] = "tiercel cuda choice 1";

static uint64_t fnv1a(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

/* With `room` more bytes after it. */
static char *make_heading(const tc_cuda *cuda, tc_bytes key, size_t room, tc_arena *arena, size_t *size) {
    const char *text = tc_arena_format(arena, "%s\n%s\n", format, cuda->identity);
    const size_t length = text ? strlen(text) : 0;
    char *heading = text ? tc_arena_alloc(arena, 1, length + key.size + room) : NULL;
    if (!heading) return NULL;
    memcpy(mempcpy(heading, text, length), key.bytes, key.size);
    *size = length + key.size;
    return heading;
}

static tc_status find_folder(tc_path *folder, tc_error *err) {
    const char *own = getenv("TIERCEL_CACHE"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (own && *own) return tc_path_format(folder, err, "%s/cuda", own);
    if (caches && *caches) return tc_path_format(folder, err, "%s/tiercel/cuda", caches);
    if (home && *home) return tc_path_format(folder, err, "%s/.cache/tiercel/cuda", home);
    return tc_fail(err, TIERCEL_IO_FAILED, "neither TIERCEL_CACHE nor HOME is set");
}

static tc_status find_file(const char *heading, size_t size, tc_path *file, tc_error *err) {
    tc_path folder;
    TC_TRY(find_folder(&folder, err));
    return tc_path_format(file, err, "%s/%016" PRIx64, folder.text, fnv1a(heading, size));
}

tc_bytes tc_choice_read(const tc_cuda *cuda, tc_bytes key, tc_arena *arena) {
    tc_bytes value = {0};
    size_t heading_size;
    const char *heading = make_heading(cuda, key, 0, arena, &heading_size);
    tc_path path;
    tc_file file;
    tc_error ignored;
    if (!heading || find_file(heading, heading_size, &path, &ignored) ||
        tc_file_map(path.text, TIERCEL_IO_FAILED, &file, &ignored))
        return value;

    uint64_t checksum;
    if (file.size >= heading_size + sizeof checksum && !memcmp(file.bytes, heading, heading_size)) {
        const size_t end = file.size - sizeof checksum;
        memcpy(&checksum, file.bytes + end, sizeof checksum);
        value.size = end - heading_size;
        if (checksum == fnv1a(file.bytes, end))
            value.bytes = tc_arena_copy(arena, file.bytes + heading_size, value.size);
    }
    tc_file_unmap(&file);
    return value;
}

static tc_status write_choice(const tc_cuda *cuda, tc_bytes key, tc_bytes value, tc_arena *arena, tc_error *err) {
    size_t heading_size;
    char *bytes = make_heading(cuda, key, value.size + sizeof(uint64_t), arena, &heading_size);
    if (!bytes) return tc_out_of_memory(err);
    const size_t end = heading_size + value.size;
    memcpy(bytes + heading_size, value.bytes, value.size);
    const uint64_t checksum = fnv1a(bytes, end);
    memcpy(bytes + end, &checksum, sizeof checksum);

    tc_path path;
    TC_TRY(find_file(bytes, heading_size, &path, err));
    TC_TRY(tc_path_make_parents(&path, err));
    return tc_file_write(path.text, &(tc_file){(const uint8_t *)bytes, end + sizeof checksum}, 1, err);
}

void tc_choice_write(tc_cuda *cuda, tc_bytes key, tc_bytes value, tc_arena *arena) {
    tc_error err;
    if (write_choice(cuda, key, value, arena, &err) == TIERCEL_OK || cuda->warned_of_cache) return;
    cuda->warned_of_cache = true;
    tc_log_write(&cuda->log, TIERCEL_LOG_WARNING, "the GPU's tuning is not kept, so every load will be slow: %s",
                 err.message);
}
