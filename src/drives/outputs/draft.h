/* A file that is written as PATH.part, and takes its name only once it is whole and on the disk. */
#pragma once

#include <stdio.h>

#include "base/path.h"

typedef struct {
    tc_path path, part;
    FILE *file; /* NULL unless it is open */
} tc_draft;

/* Creates the folders on the way, and replaces what a killed run has left. */
tc_status tc_draft_open(tc_draft *draft, const char *path, tc_error *err);
tc_status tc_draft_write(tc_draft *draft, const void *bytes, size_t size, tc_error *err);
tc_status tc_draft_commit(tc_draft *draft, tc_error *err);

/* Removes the draft, unless it was committed. Accepts a zeroed struct. */
void tc_draft_discard(tc_draft *draft);
