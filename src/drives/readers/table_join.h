/* Joins a table set's records into scenes, samples and their cameras' key frames. */
#pragma once

#include "drives/index.h"

typedef struct {
    bool found;
    tc_pose pose;
} tc_table_pose;

typedef struct tc_key_frame {
    int source;
    bool is_valid;
    const char *path;
    int64_t time_ns;
    const tc_table_pose *ego;
    struct tc_key_frame *next;
} tc_key_frame;

typedef struct {
    const char *token;
    int64_t time_ns;
    tc_indexed_scene *scene;
    tc_key_frame *key_frames;
} tc_sample;

typedef struct {
    tc_sample **at;
    int count, capacity;
} tc_samples;

/* Adds the scenes with their sources. Each one's `data` is an unsorted tc_samples in the drive's scratch memory. */
tc_status tc_tables_join(tc_drive *drive, const tc_reader *reader, const char *folder, tc_error *err);
