#include "drives/recognise.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "drives/folder.h"

enum { DEEPEST = 3 }; /* T4 data sets are kept as COLLECTION/ID/VERSION */

/* Bags come last: a T4 data set holds the one that it was made from, and any folder may hold the MCAP of a replay. */
static const tc_reader *const readers[] = {&tc_demo_scene_reader, &tc_table_reader, &tc_frame_file_reader,
                                           &tc_bag_reader};

/* Moves `*end` past what it adds. */
static tc_status search(const char *path, int depth, tc_arena *arena, tc_drive_part ***end, tc_error *err) {
    for (int i = 0; i < TC_COUNT(readers); i++) {
        if (!readers[i]->recognise(path)) continue;
        tc_drive_part *part = **end = TC_NEW(arena, tc_drive_part, 1);
        if (!part) return tc_out_of_memory(err);
        *part = (tc_drive_part){path, readers[i]};
        *end = &part->next;
        return TIERCEL_OK;
    }
    if (depth == DEEPEST || (depth && access(path, R_OK))) return TIERCEL_OK; /* as lost+found is on any disk */
    tc_paths entries;
    TC_TRY(tc_folder_list(path, arena, &entries, err));
    for (int i = 0; i < entries.count; i++) {
        if (tc_is_folder(entries.paths[i])) TC_TRY(search(entries.paths[i], depth + 1, arena, end, err));
    }
    return TIERCEL_OK;
}

tc_status tc_drive_recognise(const char *path, tc_arena *arena, tc_drive_part **parts, tc_error *err) {
    *parts = NULL;
    if (access(path, R_OK)) return tc_fail(err, TIERCEL_BAD_INPUT, "cannot read '%s': %s", path, strerror(errno));
    tc_drive_part **end = parts;
    TC_TRY(search(path, 0, arena, &end, err));
    if (*parts) return TIERCEL_OK;
    return tc_fail(
        err, TIERCEL_BAD_INPUT,
        "'%s' is no drive: expected a ROS 2 bag (MCAP or SQLite), nuScenes, Lyft or T4 tables, METEOR's demo "
        "scenes, or frame files",
        path);
}
