/* A frame and its result as messages. Each function replaces what `m` holds, and returns the message's type. */
#pragma once

#include <stdio.h>

#include "drives/outputs/mcap/cdr_writer.h"
#include "render/scene.h"

#define TC_WORLD_FRAME "map"
#define TC_EGO_FRAME "base_link"

/* ---- autoware.c. `ego` is the vehicle's pose in `frame`. */

typedef enum { TC_TWIST_NONE, TC_TWIST_VELOCITY, TC_TWIST_AS_THE_NODE } tc_twist_form;

/* Without the vehicle's motion, the model has taken that for the objects' own. */
static inline tc_twist_form tc_twist_form_of(bool parity, bool has_motion) {
    return parity ? TC_TWIST_AS_THE_NODE : has_motion ? TC_TWIST_VELOCITY : TC_TWIST_NONE;
}

const char *tc_message_objects(tc_byte_buffer *m, int64_t time_ns, const char *frame, const tc_scene_view *scene,
                               tc_twist_form twist);
const char *tc_message_trajectory(tc_byte_buffer *m, int64_t time_ns, const char *frame, const tiercel_plan *plan,
                                  const tc_pose *ego);

/* ---- foxglove_scene.c */

const char *tc_message_scene(tc_byte_buffer *m, int64_t time_ns, const tc_scene_view *scene);

/* ---- cameras.c. A camera's frame has the name that tc_plain_name_of() makes of its own. */

const char *tc_message_transforms(tc_byte_buffer *m, int64_t time_ns, const tiercel_frame *frame, const tc_pose *ego);
const char *tc_message_image(tc_byte_buffer *m, int64_t time_ns, const tiercel_camera *camera, const uint8_t *file,
                             size_t size);
const char *tc_message_calibration(tc_byte_buffer *m, int64_t time_ns, const tiercel_camera *camera);
const char *tc_message_annotations(tc_byte_buffer *m, int64_t time_ns, const tiercel_camera *camera,
                                   const tc_image_boxes *boxes);

/* Makes the prompts' instances boxes in the frame's one image. */
tc_status tc_instance_boxes(const tiercel_result *result, const tiercel_camera *camera, tc_arena *arena,
                            tc_image_boxes *boxes, tc_error *err);

static inline tc_placement tc_box_placement(const tiercel_detection *box) {
    return tc_placement_in(&tc_pose_identity, (double[]){box->center[0], box->center[1], box->center[2]}, box->yaw);
}

static inline bool tc_agent_is_going(const tiercel_agent *agent) {
    return agent->future_mode >= 0 && !agent->stationary;
}

static inline void tc_put_color(tc_byte_buffer *m, tc_color color, double opacity) {
    TC_PUT_F64(m, (color >> 16) / 255.0, (color >> 8 & 255) / 255.0, (color & 255) / 255.0, opacity);
}

/* The label passes through no buffer of fixed size, which could cut a character in two. */
static inline void tc_put_scored_label(tc_byte_buffer *m, const char *label, float score) {
    char ending[64];
    const int size = snprintf(ending, sizeof ending, " %.2f", score) + 1;
    tc_put_u32(m, strlen(label) + size);
    tc_buffer_add(m, label, strlen(label));
    tc_buffer_add(m, ending, size);
}
