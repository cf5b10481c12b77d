/* A model as a node of a running ROS 2 system, as docs/live.md describes it. */
#pragma once

#include <stdatomic.h>

#include "drives/drive.h"
#include "live/ros/arguments.h"
#include "models/model.h"

typedef struct tc_live tc_live;

typedef struct {
    tiercel_model *model;
    tc_drive_options options; /* with the model's cameras */

    /* It is called on the model's thread, before each frame runs. */
    tc_status (*prepare)(void *user, tiercel_frame *frame, tc_error *err);
    void *user;

    const atomic_bool *is_to_stop;
} tc_live_request;

typedef struct {
    int64_t results, dropped, failed;
} tc_live_report;

/* Does all that can be refused without a model, and touches no network. Borrows the arguments. The caller ends `*out`
 * with tc_live_free(), also after a failure. */
tc_status tc_live_create(tc_ros_arguments *arguments, tc_live **out, tc_error *err);
void tc_live_free(tc_live *live); /* Accepts NULL. */

/* Runs once, until it is asked to stop or the device fails. */
tc_status tc_live_run(tc_live *live, const tc_live_request *request, tc_live_report *report, tc_error *err);
