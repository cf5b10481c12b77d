/* zstd and lz4 frames, unpacked as far as they go. */
#pragma once

#include "base/file.h"

enum { TC_LARGEST_STORE = 1 << 30 };

/* Memory that is reused, and grows. A zeroed struct is empty; tc_free() ends `bytes`. */
typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} tc_byte_store;

/* Keeps the first `size` bytes. More than TC_LARGEST_STORE is bad input. */
tc_status tc_byte_store_reserve(tc_byte_store *store, uint64_t capacity, tc_error *err);

#define TC_ZSTD_MAGIC "\x28\xb5\x2f\xfd"

/* `method` is "zstd", "lz4", or "" for a copy. The caller judges the size: it is no error if the input ends early, and
 * unpacking stops soon after `most` bytes. */
tc_status tc_unpack(const char *method, tc_file packed, uint64_t most, tc_byte_store *out, tc_error *err);
