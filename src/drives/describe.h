#pragma once

#include "drives/drive.h"

/* What `tiercel info DRIVE` shows: the scenes, the first one's cameras, and for each model with a fixed set of cameras
 * the mapping and what is missing. `options->cameras` is not used. The caller ends `*out` with json_decref(). */
tc_status tc_drive_describe(const char *path, const tc_drive_options *options, json_t **out, tc_error *err);
