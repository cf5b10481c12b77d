/* A released file on the hub: what it is, and its bytes. Passing failures are retried here. */
#pragma once

#include "hub/checksum.h"
#include "hub/environment.h"
#include "hub/hub.h"

typedef struct {
    const tc_hub_access *access;
    const tc_hub_listener *listener;
    const tc_release *release;
    const tc_release_file *file;

    /* Filled by tc_remote_describe(). */
    bool exists;
    int64_t size;
    tc_checksum checksum;
} tc_remote;

/* A file that the revision lacks is no failure. */
tc_status tc_remote_describe(tc_remote *remote, tc_error *err);

/* Brings the file at `path` to the full size, keeping the bytes already there. `*resumed` tells if there were any. */
tc_status tc_remote_download(const tc_remote *remote, const char *path, bool *resumed, tc_error *err);
