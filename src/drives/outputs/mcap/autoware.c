/* DetectedObjects and Trajectory. */
#include <math.h>

#include "base/numbers.h"
#include "base/text.h"
#include "drives/outputs/mcap/messages.h"

enum { ORIENTATION_AVAILABLE = 2, BOUNDING_BOX = 0, COVARIANCE = 36 };

static uint8_t class_of(const tiercel_detection *box) {
    static const char *const classes[] = {"UNKNOWN", "CAR",        "TRUCK",   "BUS",
                                          "TRAILER", "MOTORCYCLE", "BICYCLE", "PEDESTRIAN"};
    const char *of_agent = strcmp(box->label, "VRU") == 0 ? "PEDESTRIAN" : "CAR";
    return tc_max(0, tc_find_name(box->autoware_label ? box->autoware_label : of_agent, classes, TC_COUNT(classes)));
}

/* The twist is in the object's frame. The message has no flag for one part of a twist, so what the network does not
 * estimate is 0, with a variance that says nothing is known. Autoware's tracker then starts from the variance along x,
 * so that one must be plausible: it is an assumption, since the network gives none. */
static void put_twist(tc_byte_buffer *m, const tiercel_detection *box, tc_twist_form form) {
    static const double estimated = 1.5 * 1.5, unknown = 1e6;
    static const double covariance[COVARIANCE] = {
        [0] = estimated, [7] = estimated, [14] = unknown, [21] = unknown, [28] = unknown, [35] = unknown};
    if (form == TC_TWIST_NONE) {
        tc_put_zeros(m, 6);
    } else {
        TC_PUT_F64(m, box->twist_linear_x, box->twist_linear_y, 0, 0, 0, box->twist_angular_z);
    }
    tc_put_f64s(m, form == TC_TWIST_VELOCITY ? covariance : (const double[COVARIANCE]){0}, COVARIANCE);
    tc_put_u8(m, form != TC_TWIST_NONE);     /* has_twist */
    tc_put_u8(m, form == TC_TWIST_VELOCITY); /* has_twist_covariance */
}

static void put_object(tc_byte_buffer *m, const tiercel_detection *box, tc_twist_form twist) {
    tc_put_f32(m, box->score);
    tc_put_u32(m, 1);
    tc_put_u8(m, class_of(box));
    tc_put_f32(m, 1); /* the class's probability */

    tc_put_pose(m, tc_box_placement(box));
    tc_put_zeros(m, COVARIANCE);
    tc_put_u8(m, false); /* has_position_covariance */
    tc_put_u8(m, ORIENTATION_AVAILABLE);
    put_twist(m, box, box->autoware_label ? twist : TC_TWIST_NONE); /* An agent has none. */

    tc_put_u8(m, BOUNDING_BOX);
    tc_put_u32(m, 0); /* footprint */
    TC_PUT_F64(m, box->size[0], box->size[1], box->size[2]);
}

const char *tc_message_objects(tc_byte_buffer *m, int64_t time_ns, const char *frame, const tc_scene_view *scene,
                               tc_twist_form twist) {
    tc_put_start(m);
    tc_put_header(m, time_ns, frame);
    tc_put_u32(m, scene->boxes.count);
    for (int i = 0; i < scene->boxes.count; i++) put_object(m, &scene->boxes.items[i], twist);
    return "autoware_perception_msgs/DetectedObjects";
}

/* It starts where the vehicle is. Each point has the heading and speed of the step that leaves it; the last keeps those
 * of the step before. */
const char *tc_message_trajectory(tc_byte_buffer *m, int64_t time_ns, const char *frame, const tiercel_plan *plan,
                                  const tc_pose *ego) {
    static const double step_s = 0.5, least_step_m = 0.05; /* The direction of a shorter step is noise. */
    tc_put_start(m);
    tc_put_header(m, time_ns, frame);
    tc_put_u32(m, TIERCEL_PATH_POINTS + 1);
    double at[3] = {0}, heading = 0, speed = 0;
    for (int i = 0; i <= TIERCEL_PATH_POINTS; i++) {
        const float *next = plan->paths[plan->mode][tc_min(i, TIERCEL_PATH_POINTS - 1)];
        const double step_m = hypot(next[0] - at[0], next[1] - at[1]);
        if (i < TIERCEL_PATH_POINTS) speed = step_m / step_s;
        if (step_m >= least_step_m) heading = atan2(next[1] - at[1], next[0] - at[0]);
        tc_put_time(m, (int64_t)(i * step_s * 1e9));
        tc_put_pose(m, tc_placement_in(ego, at, heading));
        tc_put_f32(m, (float)speed);
        tc_put_f32(m, 0); /* lateral velocity */
        tc_put_f32(m, i ? 0 : plan->accel);
        tc_put_f32(m, 0); /* heading rate */
        tc_put_f32(m, i ? 0 : plan->steer);
        tc_put_f32(m, 0); /* rear wheel angle */
        at[0] = next[0];
        at[1] = next[1];
    }
    return "autoware_planning_msgs/Trajectory";
}
