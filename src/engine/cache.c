#include "engine/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* A file is the value, and then a digest of this line, the device's identity, the key and the value. */
static const char format[] = "tiercel device cache 2";

static uint64_t name_of(const tc_device *device, uint64_t key) {
    const uint64_t digest = tc_digest(TC_EMPTY_DIGEST, format, sizeof format);
    return tc_digest(tc_digest(digest, device->identity, strlen(device->identity)), &key, sizeof key);
}

static tc_status find_root(tc_path *root, tc_error *err) {
    const char *own = getenv("TIERCEL_CACHE"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (own && *own) return tc_path_format(root, err, "%s", own);
    if (caches && *caches) return tc_path_format(root, err, "%s/tiercel", caches);
    if (home && *home) return tc_path_format(root, err, "%s/.cache/tiercel", home);
    return tc_fail(err, TIERCEL_IO_FAILED, "neither TIERCEL_CACHE nor HOME is set");
}

static tc_status find_file(const tc_device *device, uint64_t key, const char *ending, tc_path *file, tc_error *err) {
    tc_path root;
    TC_TRY(find_root(&root, err));
    return tc_path_format(file, err, "%s/%s/%016" PRIx64 "%s", root.text, device->name, name_of(device, key), ending);
}

tc_bytes tc_cache_read(const tc_device *device, uint64_t key, tc_arena *arena) {
    tc_bytes value = {0};
    tc_path path;
    tc_file file;
    tc_error ignored;
    if (find_file(device, key, "", &path, &ignored) || tc_file_map(path.text, TIERCEL_IO_FAILED, &file, &ignored))
        return value;
    uint64_t checksum;
    if (file.size >= sizeof checksum) {
        value.size = file.size - sizeof checksum;
        memcpy(&checksum, file.bytes + value.size, sizeof checksum);
        if (checksum == tc_digest(name_of(device, key), file.bytes, value.size))
            value.bytes = tc_arena_copy(arena, file.bytes, value.size);
    }
    tc_file_unmap(&file);
    return value;
}

static void write_or_warn(tc_device *device, uint64_t key, const char *ending, const tc_file *parts, int count) {
    tc_path path;
    tc_error err;
    const bool failed = find_file(device, key, ending, &path, &err) || tc_path_make_parents(&path, &err) ||
                        tc_file_write(path.text, parts, count, &err);
    if (!failed || device->warned_of_cache) return;
    device->warned_of_cache = true;
    tc_log_write(&device->log, TIERCEL_LOG_WARNING,
                 "the device's checks and tuning are not kept, so every load will be slow: %s", err.message);
}

void tc_cache_write(tc_device *device, uint64_t key, tc_bytes value) {
    const uint64_t checksum = tc_digest(name_of(device, key), value.bytes, value.size);
    write_or_warn(device, key, "",
                  (tc_file[]){{value.bytes, value.size}, {(const uint8_t *)&checksum, sizeof checksum}}, 2);
}

void tc_cache_write_report(tc_device *device, uint64_t key, const char *json) {
    write_or_warn(device, key, ".json", &(tc_file){(const uint8_t *)json, strlen(json)}, 1);
}

/* The mark is a file that is not empty. Whoever finds one while holding its lock knows that its writer has gone. */
void tc_trial_begin(const tc_device *device, const char *kernel, tc_trial *trial) {
    tc_error ignored;
    *trial = (tc_trial){-1};
    if (find_file(device, tc_text_digest(kernel), ".trial", &trial->path, &ignored) ||
        tc_path_make_parents(&trial->path, &ignored))
        return;
    trial->file = open(trial->path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (trial->file < 0) return;
    const bool locked = !flock(trial->file, LOCK_EX);
    trial->failed_once = locked && lseek(trial->file, 0, SEEK_END) > 0;
    if (!locked || trial->failed_once || write(trial->file, kernel, strlen(kernel)) < 0) tc_trial_end(trial, false);
}

void tc_trial_end(tc_trial *trial, bool survived) {
    if (trial->file < 0) return;
    if (survived && ftruncate(trial->file, 0)) unlink(trial->path.text);
    close(trial->file);
    trial->file = -1;
}
