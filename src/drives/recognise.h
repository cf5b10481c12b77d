/* Which reader a path is for, by what it holds. */
#pragma once

#include "drives/index.h"

typedef struct tc_drive_part {
    const char *path;
    const tc_reader *reader;
    struct tc_drive_part *next;
} tc_drive_part;

/* The drive at `path`, or else those in the folders below it. To find none is an error. */
tc_status tc_drive_recognise(const char *path, tc_arena *arena, tc_drive_part **parts, tc_error *err);
