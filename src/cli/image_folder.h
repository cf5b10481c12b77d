/* The images in a folder. */
#pragma once

#include "base/path.h"
#include "cli/command.h"

/* An image is known by its ending or its first bytes. It may be of a format that cannot be read. */
bool tc_is_image_file(const char *path);

/* Their paths below `folder`, sorted, in `arena`. Goes into subfolders, but not hidden or linked ones. `*others` counts
 * the files that are neither hidden nor images. */
tc_status tc_list_images(const char *folder, tc_arena *arena, tc_words *names, int *others, tc_error *err);

/* Whether tc_list_images() would find one that no replay has written. */
bool tc_holds_images(const char *folder);

void tc_sort_names(tc_words names); /* by their bytes */
