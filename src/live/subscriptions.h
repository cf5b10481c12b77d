/* The topics that the node reads. It takes up each that a bag's reader would, as its writers become known. */
#pragma once

#include "live/intake.h"
#include "live/ros/node.h"

typedef struct {
    tc_dds_terms terms;
    tc_dds_endpoint *reader;
    int topic; /* in the window; -1 for the clock */
} tc_subscription;

/* ROS's time is the system's, or else the last that came on /clock. */
typedef struct {
    int64_t epoch_ns; /* the system's time at tc_now_ms() = 0, as it was at the start */
    bool ignores_topic, is_simulated;
    int64_t simulated_ns;
} tc_ros_clock;

int64_t tc_ros_now(const tc_ros_clock *clock);
int64_t tc_steady_ns(const tc_ros_clock *clock, double ms); /* `ms` is by tc_now_ms() */

typedef struct {
    tc_ros_node *node;
    tc_intake *intake;
    tc_ros_clock clock;
    const char *tf, *tf_static, *clock_topic; /* as they are remapped */
    tc_subscription items[2 * TC_MAX_LIVE_TOPICS];
    int count;
} tc_subscriptions;

/* Resolves the names, and reads the parameter use_sim_time. The caller then sets `node` and `intake`. */
tc_status tc_subscriptions_begin(tc_subscriptions *subscriptions, tc_ros_arguments *arguments, tc_error *err);

/* Takes up new topics, and gives the intake all that has come. */
tc_status tc_subscriptions_poll(tc_subscriptions *subscriptions, tc_error *err);

/* Images are costly to send. So once the rig is whole the others are dropped, and taken up again if it is not. */
tc_status tc_subscriptions_prune(tc_subscriptions *subscriptions, tc_error *err);

/* Adds to --cameras a choice for each rule whose name is ~/input/ and then a camera's, or one of the same direction. */
tc_status tc_remap_cameras(tc_ros_arguments *arguments, tc_drive_options *options, tc_error *err);
