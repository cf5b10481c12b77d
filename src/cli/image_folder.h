/* The images in a folder. */
#pragma once

#include "base/path.h"
#include "cli/command.h"

bool tc_has_image_ending(const char *name); /* .jpg, .jpeg or .png, in any case */

/* Their paths below `folder`, sorted, in `arena`. Goes into subfolders, but not hidden or linked ones. `*others` counts
 * the files that are neither hidden nor such images. */
tc_status tc_list_images(const char *folder, tc_arena *arena, tc_words *names, int *others, tc_error *err);
