/* Writes a COCO file item by item, for a drive's data set and a folder's. */
#pragma once

#include "formats/json.h"
#include "store/draft.h"

/* The annotation has no ids yet. As in COCO's own files, the box is the mask's, and not the one that the network
 * predicts. Gives NULL without memory. */
json_t *tc_coco_annotation(const tiercel_instance *instance, int category, bool as_polygons);

typedef struct {
    tc_draft *draft;
    int64_t count; /* of the items in the last list */
} tc_coco_writer;

/* Takes `info`, and writes it with an empty list of `licenses`. */
tc_status tc_coco_begin(tc_coco_writer *writer, tc_draft *draft, json_t *info, tc_error *err);
tc_status tc_coco_next_list(tc_coco_writer *writer, const char *name, tc_error *err);

/* Both take `members`. The first numbers a list's items from 1. */
tc_status tc_coco_put(tc_coco_writer *writer, json_t *members, tc_error *err);
tc_status tc_coco_put_with_id(tc_coco_writer *writer, int64_t id, json_t *members, tc_error *err);

tc_status tc_coco_put_category(tc_coco_writer *writer, int64_t id, const char *name, tc_error *err);

/* The caller commits the draft. */
tc_status tc_coco_end(tc_coco_writer *writer, tc_error *err);
