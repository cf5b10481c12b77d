/* The storage files of a bag. */
#pragma once

#include "drives/folder.h"
#include "drives/index.h"

/* `path` is one of them, or their folder. The list is in the drive's scratch memory. */
tc_status tc_bag_parts(tc_drive *drive, const char *path, tc_paths *parts, tc_error *err);
