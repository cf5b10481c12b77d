/* What has been learnt of a device, on disk: the tuner's choices and the audit's verdicts, a file each, in a folder of
 * the device's name under $TIERCEL_CACHE, or else $XDG_CACHE_HOME/tiercel or ~/.cache/tiercel.
 * A file that is damaged, or was written for another identity, is not found, and is then written anew. */
#pragma once

#include "base/fnv.h"
#include "base/path.h"
#include "engine/device.h"

typedef struct {
    const void *bytes;
    size_t size;
} tc_bytes;

/* The value lies in `arena`; its `bytes` are NULL if there is none. */
tc_bytes tc_cache_read(const tc_device *device, uint64_t key, tc_arena *arena);

/* A failure costs only time at the next load, so it is a warning, given once. */
void tc_cache_write(tc_device *device, uint64_t key, tc_bytes value);

/* JSON for people, beside the key's file. Nothing reads it back. */
void tc_cache_write_report(tc_device *device, uint64_t key, const char *json);

/* The first launch of a kernel that may end the process, or leave the device unusable. It is marked on disk meanwhile,
 * and other processes wait for the outcome. */
typedef struct {
    int file;         /* negative if nothing can be marked */
    bool failed_once; /* An earlier trial never ended, so the kernel is not to be launched. */
    tc_path path;
} tc_trial;

void tc_trial_begin(const tc_device *device, const char *kernel, tc_trial *trial);
void tc_trial_end(tc_trial *trial, bool survived);
