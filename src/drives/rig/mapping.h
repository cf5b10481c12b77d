/* Which of a drive's cameras serves as which of a model's. */
#pragma once

#include "drives/drive.h"
#include "drives/rig/source.h"

typedef struct {
    const char *name;
    bool required;
    const tc_source *source; /* NULL if none was found */
    const char *chosen_by;   /* "--cameras", "name" or "direction" */
} tc_slot;

typedef struct {
    tc_slot *slots;
    int count;
    int front; /* the slot whose images give the frames their time and pose; -1 if no slot has a source */
} tc_mapping;

/* Refuses a `camera_map` that names a camera which `cameras` lacks. Mapping passes over those. */
tc_status tc_camera_map_check(const tc_drive_options *options, tc_error *err);

/* A slot that stays empty is no error here. The result lives in `arena`. */
tc_status tc_mapping_make(const tc_source *sources, int count, const tc_drive_options *options, tc_arena *arena,
                          tc_mapping *mapping, tc_error *err);

/* Appends to the list `problems`, unless it is NULL, what stands in a model's way. Doubts go to the log. (review.c) */
tc_status tc_mapping_review(const tc_mapping *mapping, const tc_source *sources, int count,
                            const tc_drive_options *options, const tc_log *log, json_t *problems, tc_error *err);

bool tc_mapping_uses(const tc_mapping *mapping, const tc_source *source);
