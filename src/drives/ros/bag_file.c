#include "drives/ros/bag_file.h"

#include <string.h>

#include "base/numbers.h"
#include "drives/folder.h"

#define ROS1_MAGIC "#ROSBAG V"

static const tc_storage *storage_of(const char *path) {
    static const tc_storage *const storages[] = {&tc_mcap_storage, &tc_sqlite_storage};
    for (int i = 0; i < TC_COUNT(storages); i++) {
        if (tc_file_starts_with(path, storages[i]->magic, storages[i]->magic_size)) return storages[i];
    }
    return NULL;
}

/* What to do about a bag that cannot be read as it is, or NULL. */
static const char *advice_for(const char *path) {
    if (tc_has_ending(path, ".db3.zstd") || tc_has_ending(path, ".mcap.zstd")) {
        return "is compressed as a whole; unpack it with `zstd -d --rm`";
    }
    if (!tc_file_starts_with(path, ROS1_MAGIC, strlen(ROS1_MAGIC))) return NULL;
    return "is a ROS 1 bag; `rosbags-convert` makes a ROS 2 bag of it";
}

bool tc_is_bag_file(const char *path) { return storage_of(path) || advice_for(path); }

tc_status tc_bag_file_open(const char *path, tc_bag_file **out, tc_error *err) {
    *out = NULL;
    const tc_storage *storage = storage_of(path);
    if (!storage) {
        const char *advice = advice_for(path);
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' %s", path, advice ? advice : "cannot be read as MCAP or SQLite");
    }
    tc_bag_file *file = tc_alloc(1, sizeof *file);
    void *state = tc_alloc(1, storage->state_size);
    if (!file || !state) return tc_free(file), tc_free(state), tc_out_of_memory(err);
    *file = (tc_bag_file){path, storage, state};
    const tc_status status = storage->open(state, path, err);
    if (status == TIERCEL_OK) return *out = file, TIERCEL_OK;
    tc_bag_file_close(file);
    tc_error_prefix(err, "cannot read '%s'", path);
    return status;
}

void tc_bag_file_close(tc_bag_file *file) {
    if (!file) return;
    file->storage->close(file->state);
    tc_free(file->state);
    tc_free(file->unpacked.bytes);
    tc_free(file);
}

tc_status tc_bag_file_scan(tc_bag_file *file, const tc_bag_visitor *visitor, tc_error *err) {
    TC_TRY_IN(file->storage->scan(file->state, visitor, err), err, "%s", file->path);
    return TIERCEL_OK;
}

tc_status tc_bag_file_fetch(tc_bag_file *file, tc_message_place place, uint64_t wanted, tc_file *bytes, tc_error *err) {
    const tc_message_place head = {place.chunk, place.offset, wanted < place.size ? wanted : place.size};
    TC_TRY(file->storage->fetch(file->state, head, bytes, err));
    if (bytes->size < 4 || memcmp(bytes->bytes, TC_ZSTD_MAGIC, 4) != 0) return TIERCEL_OK; /* CDR starts with a zero. */
    if (head.size < place.size) TC_TRY(file->storage->fetch(file->state, place, bytes, err));
    TC_TRY(tc_unpack("zstd", *bytes, TC_LARGEST_STORE, &file->unpacked, err));
    *bytes = (tc_file){file->unpacked.bytes, file->unpacked.size};
    return TIERCEL_OK;
}
