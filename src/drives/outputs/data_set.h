/* What COCO's and YOLO's files share: a folder, named as the file is without its ending, that gets each frame's image;
 * and a class for each prompt. Labels get corrected, so only --overwrite replaces a file with other bytes. */
#pragma once

#include "drives/outputs/buffer.h"
#include "drives/outputs/output.h"

typedef struct {
    const tc_output_source *source;
    tc_path folder;
    json_t *classes; /* numbers by name, from 0, in that order */
    tc_byte_buffer jpeg;
} tc_data_set;

/* An output's `check`. */
tc_status tc_data_set_check(const tc_model_info *model, const tiercel_options *options, tc_error *err);

tc_status tc_data_set_open(tc_data_set *set, const char *path, const tc_output_source *source, tc_error *err);
void tc_data_set_close(tc_data_set *set); /* Accepts a zeroed struct. */

const char *tc_data_set_name(const tc_data_set *set); /* of its folder */

/* Writes images/STEM.jpg, as the model saw it. The frame must have its image and a result. */
tc_status tc_data_set_add_image(tc_data_set *set, const tc_output_frame *frame, int32_t size[2], tc_error *err);

/* Those are copies, and bear no mark, so they are known by their names. */
bool tc_is_data_set_image(const char *path);

tc_status tc_data_set_class(tc_data_set *set, const tiercel_answer *answer, int *number, tc_error *err);
