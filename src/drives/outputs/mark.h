/* Each output of a replay carries a mark, "tiercel replay DIGEST FRAMES", that names the results that it was made from.
 * By it a resumed run tells its own outputs from those of another. */
#pragma once

#include "drives/replay/playlist.h"

typedef struct {
    char text[48];
} tc_output_mark;

/* `first_line` is that of the results. */
tc_status tc_output_mark_make(json_t *first_line, const tc_playlist *playlist, tc_output_mark *mark, tc_error *err);

/* The mark is empty if the file has none. */
tc_output_mark tc_output_mark_read(const char *path);
static inline bool tc_has_output_mark(const char *path) { return *tc_output_mark_read(path).text; }

/* Whether `found` is of these results, or of fewer of them. */
tc_status tc_output_mark_match(const tc_output_mark *found, json_t *first_line, const tc_playlist *playlist,
                               bool *matches, tc_error *err);
