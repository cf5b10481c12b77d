/* What ROS's image transports make of an image, by the `format` that they write. */
#pragma once

#include "drives/packed_image.h"
#include "drives/ros/messages.h"

/* This takes every transport but video, and borrows the message's bytes if it can. The caller ends `packed` with
 * tc_packed_image_release(), also after a failure. */
tc_status tc_transport_view(const tc_ros_image *image, bool parity, tc_packed_image *packed, tc_error *err);
