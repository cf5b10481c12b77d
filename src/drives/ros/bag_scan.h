/* One pass over a bag's files. */
#pragma once

#include "drives/ros/contents.h"

/* `path` is one storage file, or a folder of them. The contents are in the order of recording, and their series in the
 * drive's scratch memory. */
tc_status tc_bag_scan(tc_drive *drive, const char *path, tc_bag_contents *contents, tc_error *err);
