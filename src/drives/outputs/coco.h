/* COCO's annotations, for a drive's data set and a folder's. */
#pragma once

#include "formats/json.h"

/* The annotation has no ids yet. As in COCO's own files, the box is the mask's, and not the one that the network
 * predicts. Gives NULL without memory. */
json_t *tc_coco_annotation(const tiercel_instance *instance, int category, bool as_polygons);
