/* The messages that only a running node sends, of the types that ROS's own tools show. Each function replaces what `m`
 * holds. The layouts are those of Humble and later. */
#pragma once

#include "drives/outputs/mcap/messages.h"
#include "drives/ros/messages.h"

/* ---- rviz.c */

void tc_message_markers(tc_byte_buffer *m, const tc_ros_header *header, const tc_scene_view *scene); /* MarkerArray */
void tc_message_lanes(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_lane_map *map);  /* OccupancyGrid */

/* ---- vision.c */

/* A Detection2DArray of those boxes that are in this camera's image, in its pixels. */
void tc_message_boxes(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_camera *camera,
                      const tc_image_boxes *boxes);

/* A Classification, with the likeliest state first. */
void tc_message_light(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_traffic_light *light);

/* An Image of 16UC1. A pixel is 0, or the number from 1 of the smallest instance that covers it. If the instances
 * have no masks, `m` is left as it is. */
tc_status tc_message_masks(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_camera *camera,
                           const tiercel_result *result, tc_arena *arena, tc_error *err);
