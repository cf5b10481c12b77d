/* Grouping the images of cameras that fire on their own into frames. */
#pragma once

#include "drives/index.h"
#include "drives/series.h"

/* The times of frames: those of a whole scene, or the latest of a running system. */
typedef struct {
    tc_arena *arena;
    double tolerance_s; /* how far an image may be from its frame */
    tc_stamp *beats;
    int count, capacity;
} tc_rhythm;

tc_rhythm tc_rhythm_begin(const tc_drive_options *options, tc_arena *arena);
tc_status tc_rhythm_add(tc_rhythm *rhythm, int64_t time_ns, tc_error *err); /* in the order of time */

/* Once the front camera's beats are added, this lets the others keep its rate where it has none. `images` holds a
 * sorted series for each slot, which is empty if that has no source. */
tc_status tc_rhythm_fill(tc_rhythm *rhythm, const tc_mapping *mapping, const tc_series *images, tc_error *err);

/* The index of a camera's image in the frame of this beat, or -1. */
int tc_rhythm_match(const tc_rhythm *rhythm, tc_series images, int64_t beat_ns);

double tc_period_of(tc_series images); /* in seconds; infinite for a single image */

/* ---- A whole scene */

/* `shots` holds, for each slot of the mapping, the index of its image in this frame, or -1. */
typedef tc_status tc_frame_fn(tc_drive *drive, tc_indexed_scene *scene, int64_t time_ns, const int *shots,
                              tc_error *err);

/* Each image of the front camera makes a frame, with the nearest of each other camera. */
tc_status tc_sync_frames(tc_drive *drive, tc_indexed_scene *scene, const tc_series *images, tc_frame_fn *add,
                         tc_findings *findings, tc_error *err);
