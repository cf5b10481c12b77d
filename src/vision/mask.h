/* Masks in COCO's run-length form. */
#pragma once

#include "formats/field.h"

int64_t tc_mask_area(const tiercel_mask *mask);

/* The tightest box around it, as COCO gives one: x, y, width, height. All 0 for an empty mask. */
void tc_mask_bounds(const tiercel_mask *mask, int64_t bounds[4]);

/* Sets the bytes of a row-major image that are inside to `value`, and leaves the others. */
void tc_mask_paint(const tiercel_mask *mask, uint8_t value, uint8_t *pixels, size_t row_stride);

/* The pixels of `mask` that `other`, of the same size, lacks. The runs lie in `arena`, and without memory are NULL. */
tiercel_mask tc_mask_subtract(const tiercel_mask *mask, const tiercel_mask *other, tc_arena *arena);

/* {"size": [height, width], "counts": "..."}, with the runs compressed as pycocotools does. NULL without memory. */
json_t *tc_mask_json(const tiercel_mask *mask);

/* Reads that back. The runs must cover the image exactly, since they are painted unchecked. */
tc_status tc_mask_read(tc_field field, tc_arena *arena, tiercel_mask *mask, tc_error *err);
