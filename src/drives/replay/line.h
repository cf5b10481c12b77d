/* One frame's line of the JSON Lines file: the model's result, after a member `replay` that says which frame it is of
 * and how it was made. docs/replay.md describes it. */
#pragma once

#include "drives/replay/pipeline.h"
#include "models/info.h"

enum { TC_REPLAY_FORMAT = 2 };
#define TC_LINE_OPENING "{\"replay\""

/* Gives NULL without memory. `setup` is all that decides the results, besides the frames. */
json_t *tc_line_create(const tc_drive *drive, const tc_replay_job *job, json_t *setup);

int tc_line_format(json_t *line); /* 0 if it is no replay's */

/* Whether this run would have written it at this place. The precision is left to tc_line_check_precision(), since
 * stored results can be converted on any device. */
tc_status tc_line_check(json_t *line, const tc_drive *drive, tc_frame_id place, const tiercel_model *model,
                        json_t *setup, tc_error *err);
tc_status tc_line_check_precision(json_t *line, json_t *setup, tc_error *err);

/* Whether it was made from the frame that `job` holds. */
tc_status tc_line_check_inputs(json_t *line, const tc_replay_job *job, tc_error *err);

static inline bool tc_line_has_result(json_t *line) { return !json_object_get(line, "error"); }

/* How its findings compare with those of `result`. Times, and what was cached, do not count. The tracks that were
 * withdrawn from the line are first taken out of the result. */
typedef enum { TC_FINDINGS_DIFFER, TC_FINDINGS_AGREE, TC_FINDINGS_EQUAL } tc_likeness;
tc_status tc_line_compare(json_t *line, tiercel_result *result, tc_likeness *likeness, tc_error *err);

/* Reads the result back, without its times or tensors. It borrows nothing, and the caller frees it, also after a
 * failure. */
tc_status tc_line_result(json_t *line, const tc_model_info *model, tiercel_result **out, tc_error *err);
