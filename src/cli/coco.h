/* SAM 3's instances as a COCO data set. Each prompt is a category. */
#pragma once

#include "cli/command.h"
#include "cli/journal.h"

/* One image with its annotations, as yet without ids, for a journal. NULL without memory. */
json_t *tc_coco_entry(const char *file_name, const tiercel_camera *image, const tiercel_result *result);

typedef struct {
    json_t *info;
    tc_words categories;
    const tc_journal *journal;
    tc_words keys; /* of its entries, in the order in which the images are numbered */
} tc_coco;

/* Holds one image in memory at a time. The file appears whole or not at all. */
tc_status tc_coco_write(const tc_coco *coco, const char *path, int64_t *annotation_count, tc_error *err);
