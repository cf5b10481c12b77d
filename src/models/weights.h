/* From the setting `weights` to a file. */
#pragma once

#include "base/memory.h"

/* `given` is a file, or a folder that holds `released_name` or else just one file with the same ending. Links are not
 * followed to their targets, since what lies beside the link belongs to the model. `*path` is in `arena`. */
tc_status tc_weights_find(const char *given, const char *released_name, tc_arena *arena, const char **path,
                          tc_error *err);
