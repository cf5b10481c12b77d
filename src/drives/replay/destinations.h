/* Where a replay's results go: one JSON Lines file, and any other outputs, each of the kind that its name's ending
 * says. */
#pragma once

#include "drives/outputs/output.h"

typedef struct {
    const char *path;
    const tc_output_kind *kind;
    void *state; /* NULL until it is opened */
} tc_destination;

typedef struct {
    const char *lines;
    tc_destination *others;
    int count;
    bool need_images;
} tc_destinations;

typedef enum { TC_START_NEW, TC_START_RESUME, TC_START_OVERWRITE } tc_start;

typedef struct {
    const char *const *paths;
    int count; /* at least 1 */
    tc_start start;
    const char *drive, *model;
    const tiercel_options *options;
} tc_destination_request;

/* Writes nothing. Refuses what could not be written, or would replace a file unasked. */
tc_status tc_destinations_plan(const tc_destination_request *request, tc_arena *arena, tc_destinations *destinations,
                               tc_error *err);

/* These are for the other outputs. They must be closed, also after a failure. */
tc_status tc_destinations_open(tc_destinations *destinations, const tc_output_source *source, tc_error *err);
tc_status tc_destinations_write(const tc_destinations *destinations, const tc_output_frame *frame, tc_error *err);
tc_status tc_destinations_finish(const tc_destinations *destinations, tc_error *err);
void tc_destinations_close(tc_destinations *destinations);
