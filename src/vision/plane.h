/* Planes of floats, such as a mask's logits. The mask is where they are above 0. A function that gives a plane puts it
 * in `arena`. Without memory its values are NULL, and so are those of any plane that is made from it. */
#pragma once

#include <math.h>

#include "base/memory.h"

typedef struct {
    float *values; /* row by row */
    int width, height;
} tc_plane;

static inline float tc_sigmoid(float logit) { return 1 / (1 + expf(-logit)); }
static inline int64_t tc_plane_size(tc_plane plane) { return (int64_t)plane.width * plane.height; }

tc_plane tc_plane_copy(const float *values, int side, tc_arena *arena);

/* PyTorch's antialiased bilinear resize, which is its plain one when it enlarges. */
tc_plane tc_plane_resize(tc_plane plane, int width, int height, tc_arena *arena);

/* These change the plane, and give it back. The first makes each value `inside` if it is above `threshold`. */
tc_plane tc_plane_threshold(tc_plane plane, float threshold, float inside, float outside);
tc_plane tc_plane_sigmoid(tc_plane plane);

int64_t tc_plane_area(tc_plane plane);

/* Gives `value` to each 8-connected piece of at most `area` cells: to holes if it is positive, and else to pieces of
 * the mask. */
tc_status tc_plane_fill_pieces(tc_plane plane, int64_t area, float value, tc_error *err);

/* A mask with a bit for each cell, for comparing many. Without memory `words` is NULL. */
typedef struct {
    const uint64_t *words;
    int64_t word_count, area;
} tc_bit_mask;

tc_bit_mask tc_plane_bits(tc_plane plane, tc_arena *arena);
float tc_bit_mask_iou(const tc_bit_mask *a, const tc_bit_mask *b); /* 0 if both are empty */
