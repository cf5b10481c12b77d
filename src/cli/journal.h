/* Work kept on disk as it is done, so that a run that is cut off can go on. The file is JSON lines: a description of
 * the job, and then entries, each with a `key`. */
#pragma once

#include <stdio.h>

#include "formats/json.h"

typedef struct {
    const char *path;
    FILE *file;
    json_t *offsets; /* of each key's line */
} tc_journal;

/* With `resume`, keeps the entries of a journal of an equal `job`, and refuses one of another; without, starts anew.
 * Whether or not it succeeds, the caller ends with tc_journal_close(). */
tc_status tc_journal_open(tc_journal *journal, const char *path, json_t *job, bool resume, tc_error *err);
void tc_journal_close(tc_journal *journal); /* Accepts a zeroed struct. */

bool tc_journal_has(const tc_journal *journal, const char *key);

/* Takes `entry`, an object; NULL means that building it ran out of memory. */
tc_status tc_journal_add(tc_journal *journal, const char *key, json_t *entry, tc_error *err);

/* Of a key that it has. The caller ends `*entry` with json_decref(). */
tc_status tc_journal_read(const tc_journal *journal, const char *key, json_t **entry, tc_error *err);
