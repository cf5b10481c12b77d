/* ZIP archives, ZIP64 too, whose members are used where they lie. Whatever is wrong is TIERCEL_BAD_MODEL. */
#pragma once

#include <stdbool.h>

#include "base/file.h"
#include "base/memory.h"

typedef struct {
    const char *name;
    tc_file content; /* as it is stored, within the archive */
    bool compressed; /* or encrypted */
    uint32_t crc;
    uint64_t full_size;
} tc_zip_member;

typedef struct {
    tc_zip_member *at; /* sorted by name */
    size_t count;
} tc_zip;

tc_status tc_zip_read(tc_file file, tc_arena *arena, tc_zip *zip, tc_error *err);

const tc_zip_member *tc_zip_find(const tc_zip *zip, const char *name); /* NULL if there is none */
