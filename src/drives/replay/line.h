/* One frame's line of the JSON Lines file: the model's result, after a member `replay` that says which frame it is of
 * and how it was made. docs/replay.md describes it. */
#pragma once

#include "drives/replay/pipeline.h"

enum { TC_REPLAY_FORMAT = 1 };

/* All that decides the results, besides the drive's content. `more` holds what the model does not know of. */
tc_status tc_setup_describe(const tiercel_model *model, json_t *more, json_t **setup, tc_error *err);

json_t *tc_line_create(const tc_drive *drive, const tc_job *job, json_t *setup); /* NULL without memory */

/* Whether this run would have written it at this place. The precision is left to tc_line_check_precision(), since
 * stored results can be converted on any device. */
tc_status tc_line_check(json_t *line, const tc_drive *drive, tc_place place, json_t *setup, tc_error *err);
tc_status tc_line_check_precision(json_t *line, json_t *setup, tc_error *err);

static inline bool tc_line_has_result(json_t *line) { return !json_object_get(line, "error"); }

/* Whether it holds the same findings as `result`. Times, and what was cached, do not count. */
tc_status tc_line_compare(json_t *line, const tiercel_result *result, bool *same, tc_error *err);

/* The findings, without times, meta or tensors. `model` is the model's description. The result borrows nothing, and
 * the caller frees it, also after a failure (stored_result.c). */
tc_status tc_line_result(json_t *line, json_t *model, tiercel_result **out, tc_error *err);
