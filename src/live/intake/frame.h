/* A frame on its way from the cameras to the result. One thread at a time has it. */
#pragma once

#include "base/pool.h"
#include "drives/drive.h"
#include "drives/packed_image.h"
#include "drives/ros/messages.h"
#include "live/payload.h"

typedef struct {
    tc_payload *payload; /* held; NULL if the frame lacks this camera */
    tc_ros_type type;
    tc_ros_header header;   /* as it was sent */
    tc_packed_image packed; /* At first only its names and its depth are set. */
} tc_live_image;

typedef struct {
    tiercel_frame *frame;                 /* without pixels, until it is decoded */
    tc_live_image images[TC_MAX_CAMERAS]; /* by slot */
    int image_count;
    tc_drive_moment moment;
    tc_short_text world_frame; /* that the moment's pose is in; "" if it has none there */
    int64_t restarts;          /* of the clock before it. No history carries over one. */
    double arrived_ms;         /* its last image, by tc_now_ms() */
    double decode_ms;
} tc_live_frame;

/* Decodes its images side by side. Those that are pixels already are used where they lie. */
tc_status tc_live_frame_decode(tc_live_frame *live, bool parity, tc_pool *pool, tc_error *err);
void tc_live_frame_free(tc_live_frame *live); /* Accepts NULL. */
