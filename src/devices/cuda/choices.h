/* The tuner's choices on disk, a file each, in $TIERCEL_CACHE, or else $XDG_CACHE_HOME/tiercel or ~/.cache/tiercel.
 * A file that is damaged, or was written for another GPU or library, is not found, and is then written anew. */
#pragma once

#include "devices/cuda/device.h"

typedef struct {
    const void *bytes;
    size_t size;
} tc_bytes;

/* The value lies in `arena`; its `bytes` are NULL if there is none. */
tc_bytes tc_choice_read(const tc_cuda *cuda, tc_bytes key, tc_arena *arena);

/* A failure costs only time at the next load, so it is a warning, given once. */
void tc_choice_write(tc_cuda *cuda, tc_bytes key, tc_bytes value, tc_arena *arena);
