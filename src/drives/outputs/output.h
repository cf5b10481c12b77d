/* What a replay makes of its results, besides JSON Lines. An output keeps nothing from one run to the next: a resumed
 * run gives it every frame again, the earlier ones from their stored lines. */
#pragma once

#include "base/file.h"
#include "drives/outputs/mark.h"
#include "models/info.h"
#include "store/draft.h"

/* All of it outlives the outputs. */
typedef struct {
    const tc_drive *drive;
    const tc_model_info *model;
    bool parity;         /* the model's setting */
    tc_output_mark mark; /* for each output to carry */
    bool overwrites;     /* whatever an earlier replay left is stale */
    bool as_polygons;    /* COCO's masks, and not in run-length form */
} tc_output_source;

/* An output goes to a file's draft, or to a folder that is locked. */
typedef struct {
    const char *path;
    tc_draft draft;
    DIR *folder;
} tc_output_place;

typedef struct {
    int scene, index;
    const tc_drive_moment *moment;
    const tiercel_result *result;  /* NULL if the frame failed */
    const tiercel_frame *frame;    /* NULL if its images are unreadable */
    const tc_drive_packet *packet; /* with `frame` */
    bool stored;                   /* an earlier run made the result */
} tc_output_frame;

/* `state` starts as `state_size` zeroed bytes. */
typedef struct {
    const char *ending; /* of its path; "" for a folder */
    unsigned results;   /* optional: the ending means this output only for a model that gives these kinds */
    size_t state_size;

    /* Optional: refuses, before any work is done, what cannot succeed. */
    tc_status (*check)(const tc_model_info *model, const tiercel_options *options, tc_error *err);

    tc_status (*open)(void *state, tc_output_place *place, const tc_output_source *source, tc_error *err);
    tc_status (*write)(void *state, const tc_output_frame *frame, tc_error *err);
    tc_status (*finish)(void *state, tc_error *err); /* of a file, which is then committed */
    void (*close)(void *state);                      /* optional; called after any of those, failed or not */
} tc_output_kind;

extern const tc_output_kind tc_coco_output, tc_yolo_output, tc_nuscenes_output, tc_mcap_output, tc_video_output,
    tc_pictures_output;

/* A name from a drive, made fit for a file or a topic: letters, digits and those of `also` stay, the rest become _. */
typedef struct {
    char text[96];
} tc_plain_name;
tc_plain_name tc_plain_name_of(const char *name, const char *also);

/* What a frame's files are called: "000_SCENE/000000". */
typedef struct {
    char text[128];
} tc_frame_stem;
tc_frame_stem tc_frame_stem_of(const tc_drive *drive, int scene, int index);

/* Writes a whole file through a draft. */
tc_status tc_output_save(const char *path, tc_file content, bool may_replace, tc_error *err);

/* Takes `value`, and writes it after the text `before`. */
tc_status tc_output_write_json(tc_draft *draft, const char *before, json_t *value, tc_error *err);
