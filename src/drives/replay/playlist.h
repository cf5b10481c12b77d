/* The frames that a replay runs, in their order. */
#pragma once

#include "drives/drive.h"

typedef struct {
    int scene, index;
} tc_frame_id;

typedef struct {
    tc_drive *drive;
    tc_frame_id *places;
    int count;
} tc_playlist;

/* A zeroed struct chooses every scene. */
typedef struct {
    const char *const *names;
    int name_count;

    /* The named scenes are dealt into runs of about equal length, counted from 0. A share may be empty. */
    int share, share_count;
} tc_scene_choice;

/* It has whole scenes, in the drive's order. */
tc_status tc_playlist_create(tc_drive *drive, const tc_scene_choice *choice, tc_arena *arena, tc_playlist *playlist,
                             tc_error *err);
