/* A mask's outlines. They run along its pixels' edges, so filling them gives the mask again, exactly. */
#pragma once

#include "formats/field.h"

/* One polygon for each 4-connected piece, by their top left corners, where each starts. They lie in `arena`. */
tc_status tc_mask_polygons(const tiercel_mask *mask, tc_arena *arena, const tiercel_polygon **polygons, size_t *count,
                           tc_error *err);

/* COCO's form: [[x, y, x, y, ...], ...]. NULL without memory. */
json_t *tc_polygons_json(const tiercel_polygon *polygons, size_t count);
