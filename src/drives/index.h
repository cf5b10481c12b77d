/* What opening learns of a drive, and what the reader of one form of drive must do. */
#pragma once

#include "drives/drive.h"
#include "drives/rig/mapping.h"

typedef struct tc_reader tc_reader;

typedef struct {
    tc_drive_moment moment;
    const void *data; /* the reader's */
} tc_indexed_frame;

typedef struct {
    tc_drive_scene view;
    const tc_reader *reader;
    void *data;                             /* the reader's */
    const char *pose_origin, *speed_origin; /* NULL if it has none; they may be in `scratch` */

    tc_source *sources;
    int source_count, source_capacity;
    tc_mapping mapping;

    tc_indexed_frame *frames;
    int frame_capacity;
} tc_indexed_scene;

struct tc_drive {
    tc_indexed_scene **scenes;
    int scene_count, scene_capacity;
    struct tc_bag_file *bag_file; /* the one that was read last */
    tc_arena arena;

    /* Only while it is being opened. */
    const tc_drive_options *options;
    tc_arena scratch; /* lasts until the scenes that a reader has just added have their frames */
    json_t *scene_names, *warnings;
};

struct tc_reader {
    const char *kind;
    bool (*recognise)(const char *path);

    /* Adds the scenes at `path`, with their sources. */
    tc_status (*index)(tc_drive *drive, const char *path, tc_error *err);

    /* Adds the frames, if they depend on the mapping. It may be called again with another. NULL if `index` added them.
     */
    tc_status (*assemble)(tc_drive *drive, tc_indexed_scene *scene, tc_error *err);

    /* Fills in an image for each of the mapping's slots that has one. */
    tc_status (*read)(tc_drive *drive, const tc_indexed_scene *scene, const void *frame, tc_drive_packet *packet,
                      tc_error *err);
};

extern const tc_reader tc_demo_scene_reader, tc_table_reader, tc_bag_reader, tc_frame_file_reader;

/* These copy their text. A scene's name is made unique. */
tc_status tc_drive_add_scene(tc_drive *drive, const tc_reader *reader, const char *name, tc_indexed_scene **out,
                             tc_error *err);
tc_status tc_scene_find_or_add_source(tc_drive *drive, tc_indexed_scene *scene, const char *name, int *index,
                                      tc_error *err);
tc_status tc_scene_add_frame(tc_drive *drive, tc_indexed_scene *scene, const tc_drive_moment *moment, const void *data,
                             tc_error *err);

/* Counts an image file of a source. The first that can be read gives the source its size. */
void tc_source_count_file(tc_source *source, const char *path);

void tc_moment_set_pose(tc_drive_moment *moment, const tc_pose *pose);

/* Gives a speed to each frame that has none, but has a time and a pose. */
void tc_scene_derive_speeds(tc_indexed_scene *scene);

/* Each text is logged once, however many scenes give rise to it. */
void tc_drive_warn(tc_drive *drive, const char *format, ...) TC_PRINTF(2);

/* Tells the log of a file that is long enough to keep the user waiting. */
void tc_drive_announce(const tc_drive *drive, const char *path);

/* `lacking[slot]` counts the frames that were left out for want of that camera. */
void tc_scene_warn_of_gaps(tc_drive *drive, const tc_indexed_scene *scene, const int *lacking, const char *reason);

/* ---- drive.c */

/* Indexes all that is at `path`, and calls `settle` for each scene once its sources are final. */
typedef tc_status tc_settle_fn(void *user, tc_drive *drive, tc_indexed_scene *scene, tc_error *err);
tc_status tc_drive_index(const char *path, const tc_drive_options *options, tc_settle_fn *settle, void *user,
                         tc_drive **out, tc_error *err);

/* Maps the scene's sources and finds its frames. Appends to `problems` what keeps a model from running on it. */
tc_status tc_scene_prepare(tc_drive *drive, tc_indexed_scene *scene, const tc_drive_options *options, json_t *problems,
                           tc_error *err);
