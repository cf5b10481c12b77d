/* Work that is kept on the disk as it is done, so that a run that is cut off can go on. It is JSON Lines, which are
 * only ever added, and whole. */
#pragma once

#include "formats/json.h"
#include "store/draft.h"

/* What becomes of earlier work. */
typedef enum { TC_START_NEW, TC_START_RESUME, TC_START_OVERWRITE } tc_start;

typedef struct {
    tc_draft draft;
    const char *opening; /* how its first line starts */
    bool is_resumed;     /* it has lines to be read */
    bool is_growing;     /* it has been cut back to the lines that were read */
    int64_t size;        /* of the lines that have been read or added */
    int line_count;
    double synced_ms;
} tc_journal;

/* Locks it, and changes nothing yet. The caller closes it, also after a failure. */
tc_status tc_journal_open(tc_journal *journal, const char *path, const char *opening, tc_start start, tc_error *err);
void tc_journal_close(tc_journal *journal); /* Accepts a zeroed struct. */

/* The caller ends `*line` with json_decref(). It is NULL at the end, and for a last line that a kill has torn. */
tc_status tc_journal_read(tc_journal *journal, json_t **line, tc_error *err);
void tc_journal_rewind(tc_journal *journal);

/* The first line, as above, leaving the journal rewound. */
tc_status tc_journal_read_first(tc_journal *journal, json_t **line, tc_error *err);

/* The line that was read or added when `size` was `offset`. */
tc_status tc_journal_read_at(tc_journal *journal, int64_t offset, json_t **line, tc_error *err);

/* Puts "cannot resume" and the place of the last line read before the error, and returns its status. */
tc_status tc_journal_blame_line(const tc_journal *journal, tc_error *err);

/* These first drop all after the lines that have been read, so a run that fails before it has a line of its own costs
 * no earlier one. Adding takes `line`; NULL means that building it ran out of memory. A failure leaves whole lines. */
tc_status tc_journal_add(tc_journal *journal, json_t *line, tc_error *err);
tc_status tc_journal_sync(tc_journal *journal, tc_error *err);

/* Removes the file, if this run has changed it. */
void tc_journal_remove(const tc_journal *journal);
