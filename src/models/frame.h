/* What a model is given at one instant. Each piece is checked as it is set; whether the pieces suit a model is checked
 * when it runs. A setter that fails leaves the frame as it was. */
#pragma once

#include "models/streams.h"
#include "vision/calibration.h"
#include "vision/image.h"

enum { TC_MAX_CAMERAS = 32, TC_MAX_CAMERA_NAME = 63, TC_MAX_PROMPTS = 4096, TC_MAX_PROMPT_BYTES = 1024 };

#define TC_LONE_CAMERA "image" /* the camera that a frame's `image` belongs to */

/* This says when a camera fired, and where the vehicle was then. Whatever is not given is the frame's own. */
typedef struct {
    bool has_timestamp, has_pose;
    double timestamp_s;
    tc_pose pose; /* ego to world */
} tc_exposure;

typedef struct {
    tiercel_camera view; /* the image, and the calibration as it applies to that image */
    char name[TC_MAX_CAMERA_NAME + 1];
    tc_calibration calibration;
    tc_exposure exposure;
    tc_image stored;  /* as it was given */
    tc_image upright; /* the frame's copy, turned by EXIF. `view` shows it for as long as there is no calibration */
    double decode_ms; /* 0 for an image that came as pixels */
    int orientation;  /* as in tc_image, of what `view` shows: 0 once it is applied */
    bool owns_pixels; /* those of `stored` */
} tc_camera;

struct tiercel_frame {
    tc_camera cameras[TC_MAX_CAMERAS];
    int camera_count;
    uint64_t images_version; /* changes whenever an image is set; no two frames share one */
    tc_stream_mark stream;
    bool has_stream, has_ego_speed;
    float ego_speed;
    json_t *params; /* names to strings */
    tiercel_prompt *prompts;
    int prompt_count, prompt_capacity;
    tc_arena prompt_arena;
    tc_status (*decode)(const void *bytes, size_t size, tc_image *image, tc_error *err); /* at first tc_image_decode */
};

tc_status tc_frame_create(tiercel_frame **out, tc_error *err);
void tc_frame_free(tiercel_frame *frame); /* Accepts NULL. */

/* Names match in any case. NULL if there is none. */
const tc_camera *tc_frame_find(const tiercel_frame *frame, const char *name);

tc_status tc_frame_borrow_image(tiercel_frame *frame, const char *name, tc_image image, tc_error *err);
/* Takes the pixels, which came from tc_alloc(), also on failure. */
tc_status tc_frame_adopt_image(tiercel_frame *frame, const char *name, tc_image image, double decode_ms, tc_error *err);
tc_status tc_frame_decode_image(tiercel_frame *frame, const char *name, const void *bytes, size_t size, tc_error *err);
tc_status tc_frame_load_image(tiercel_frame *frame, const char *name, const char *path, tc_error *err);
tc_status tc_frame_calibrate(tiercel_frame *frame, const char *name, const tc_calibration *calibration, tc_error *err);

/* `timestamp_s` and `pose` may be NULL. */
tc_status tc_frame_set_exposure(tiercel_frame *frame, const char *name, const double *timestamp_s, const tc_pose *pose,
                                tc_error *err);

/* Drops the camera's image, if it has one, and keeps its calibration. */
tc_status tc_frame_set_absent(tiercel_frame *frame, const char *name, tc_error *err);

/* `id`, `timestamp_s` and `pose` may be NULL. */
tc_status tc_frame_set_stream(tiercel_frame *frame, const char *id, bool reset, const double *timestamp_s,
                              const tc_pose *pose, tc_error *err);

void tc_frame_clear_prompts(tiercel_frame *frame);
tc_status tc_frame_set_ego_speed(tiercel_frame *frame, double speed, tc_error *err);

static inline bool tc_camera_is_turned(const tc_camera *camera) {
    return camera->stored.orientation && !camera->orientation;
}

/* The frame with no EXIF orientation applied: itself, or `copy`, which borrows from it and is not to be freed.
 * `frame` may be NULL. */
const tiercel_frame *tc_frame_as_stored(const tiercel_frame *frame, tiercel_frame *copy);

/* The frame in whose axes its result is: as stored if the model left EXIF unapplied. `copy` is as above. */
const tiercel_frame *tc_frame_behind(const tiercel_result *result, const tiercel_frame *frame, tiercel_frame *copy);

static inline tc_image tc_camera_image(const tc_camera *camera) {
    const tiercel_camera *view = &camera->view;
    return (tc_image){view->pixels, view->format, view->width, view->height, view->on_device, view->row_stride};
}

/* ---- A model's cameras (frame_cameras.c) */

/* The cameras of these names, in this order; NULL for one without an image. The first `required` must have one or be
 * marked absent, and no camera of another name may do either. At least one has an image. */
tc_status tc_frame_find_images(const tiercel_frame *frame, const char *const *names, int count, int required,
                               const tc_camera **cameras, tc_error *err);
tc_status tc_frame_check_calibrated(const tiercel_frame *frame, const tc_camera *camera, tc_error *err);

/* This does both of those, for a model none of whose cameras is optional. */
tc_status tc_frame_choose_cameras(const tiercel_frame *frame, const char *const *names, int count,
                                  const tc_camera **cameras, tc_error *err);

/* ---- Prompts (frame_prompts.c) */

static inline bool tc_prompt_is_clicks(const tiercel_prompt *prompt) { return prompt->point_count || prompt->box_xyxy; }

/* These copy it. A NULL `text` is "", and NULL labels are all 1. The error starts with "prompts[N]". */
tc_status tc_frame_add_prompt(tiercel_frame *frame, tiercel_prompt prompt, tc_error *err);
tc_status tc_frame_add_clicks(tiercel_frame *frame, tiercel_prompt clicks, tc_error *err);

/* The image that prompts are about: the camera "image", or else the frame's only one. */
tc_status tc_frame_find_lone_image(const tiercel_frame *frame, const tc_camera **camera, tc_error *err);

/* This does the same, having checked that the prompts' boxes and points lie in that image. Only a frame whose objects
 * are tracked can do without prompts. */
tc_status tc_frame_find_prompted(const tiercel_frame *frame, bool is_tracked, const tc_camera **camera, tc_error *err);

/* ---- From JSON (frame_json.c). These fill a new frame, which after a failure is fit only to be freed. */

/* It has room for the most prompts, each of the longest text and with 15 boxes. */
extern const tc_json_limit tc_frame_limit;

/* This says where a frame's images come from. `given` is the field that stands for one, as yet unchecked. */
typedef struct {
    tc_status (*load)(void *user, tiercel_frame *frame, const char *camera, tc_field given, tc_error *err);
    void *user;
} tc_image_source;

tc_status tc_frame_from_json(tiercel_frame *frame, json_t *root, const tc_image_source *source, tc_error *err);

/* Paths are relative to `folder`; if it is NULL they are refused. */
tc_status tc_frame_parse(tiercel_frame *frame, const void *json, size_t size, const char *folder, tc_error *err);
tc_status tc_frame_load(tiercel_frame *frame, const char *path, tc_error *err);
tc_status tc_frame_use_preset(tiercel_frame *frame, const char *preset, tc_error *err);

/* ---- Prompts from JSON (frame_prompts_json.c) */

tc_status tc_frame_read_prompts(tiercel_frame *frame, tc_field prompts, tc_arena *scratch, tc_error *err);
