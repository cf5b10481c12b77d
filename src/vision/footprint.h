/* Rotated rectangles on the ground, and how much they overlap. */
#pragma once

typedef struct {
    float x, y;
} tc_point;

typedef struct {
    tc_point center;
    tc_point heading; /* a unit vector along the length */
    float length, width;
    float radius; /* of the circle through the corners */
    tc_point corners[4];
} tc_footprint;

tc_footprint tc_footprint_make(float x, float y, float length, float width, float yaw);

typedef enum {
    TC_IOU_VENDOR, /* as deployed in Autoware: a corner up to 1 cm outside the other box counts as inside it */
    TC_IOU_EXACT,
} tc_iou_mode;

/* The vendor's rounding depends on the order: `a` is the box with the higher score. */
float tc_footprint_overlap(const tc_footprint *a, const tc_footprint *b, tc_iou_mode mode); /* an area */
float tc_footprint_iou(const tc_footprint *a, const tc_footprint *b, tc_iou_mode mode);
