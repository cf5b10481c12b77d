/* A replay's JSON Lines file, which is also the record of how far it has come. Lines are only ever added, and whole. */
#pragma once

#include <stdio.h>

#include "formats/json.h"

typedef struct {
    const char *path;
    FILE *file;   /* for reading; lines are written to its descriptor */
    int64_t size; /* of the lines that have been read or added */
    int line_count;
    double synced_ms;
} tc_line_file;

/* Creates it if need be, and keeps any other replay from opening it. Borrows `path`. */
tc_status tc_line_file_open(const char *path, tc_line_file *lines, tc_error *err);
void tc_line_file_close(tc_line_file *lines); /* Accepts a zeroed struct. */

/* The caller ends `*line` with json_decref(). It is NULL at the end, and for a last line that a kill has torn. */
tc_status tc_line_file_read(tc_line_file *lines, json_t **line, tc_error *err);
void tc_line_file_rewind(tc_line_file *lines);

/* Drops all after the lines that have been read. Lines can be added only after this. */
tc_status tc_line_file_cut(tc_line_file *lines, tc_error *err);

/* Takes `line`. A failure leaves the file as it was. */
tc_status tc_line_file_add(tc_line_file *lines, json_t *line, tc_error *err);
tc_status tc_line_file_sync(tc_line_file *lines, tc_error *err);
