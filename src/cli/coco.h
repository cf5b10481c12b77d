/* The prompts' instances as a COCO data set. Each prompt is a category. */
#pragma once

#include "cli/label_journal.h"

/* One image with its annotations, as yet without ids, for a journal. NULL without memory. */
json_t *tc_coco_entry(const char *file_name, const tc_content_digest *digest, const tiercel_camera *image,
                      const tiercel_result *result, bool as_polygons);

typedef struct {
    json_t *info;
    tc_words categories;
    tc_label_journal *journal;
    tc_words names; /* of its entries, in the order in which the images are numbered */
} tc_coco;

/* Holds one image in memory at a time. Commits the draft. */
tc_status tc_coco_write(const tc_coco *coco, tc_draft *draft, int64_t *annotation_count, tc_error *err);

/* Reads such a file back, as its `info` and a list of entries, which the caller ends, also after a failure. Images and
 * annotations may have been edited. Any other change is refused, since writing the file again would undo it. */
tc_status tc_coco_read(const char *path, json_t **info, json_t **entries, tc_error *err);
