/* A file that is written as PATH.part, and takes its name only once it is whole and on the disk. */
#pragma once

#include <stdio.h>

#include "base/path.h"

typedef struct {
    tc_path path, part;
    FILE *file; /* NULL unless it is open */
} tc_part_file;

/* Creates the folders on the way, and replaces what a killed run has left. */
tc_status tc_part_file_open(tc_part_file *draft, const char *path, tc_error *err);
tc_status tc_part_file_write(tc_part_file *draft, const void *bytes, size_t size, tc_error *err);
tc_status tc_part_file_commit(tc_part_file *draft, tc_error *err);

/* Removes the draft, unless it was committed. Accepts a zeroed struct. */
void tc_part_file_discard(tc_part_file *draft);
