#include "drives/ros/parts.h"

#include <string.h>

#include "drives/ros/bag_file.h"

/* Parts are NAME_0.mcap, NAME_1.mcap... The list in metadata.yaml may lack the last, if the power failed. */
static bool is_sibling(const char *name, const char *listed) {
    const char *end = strrchr(listed, '_') ? strrchr(listed, '_') : strchrnul(listed, '.');
    return !strncmp(name, listed, end - listed);
}

/* Warns of the listed files that are missing. Files of other names are dropped, unless those are all that there is. */
static void compare_with_list(tc_drive *drive, const char *folder, const json_t *list, tc_paths *parts) {
    const char *present = NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *path = json_string_value(json_array_get(list, i));
        if (!path) continue;
        if (tc_folder_has(folder, basename(path))) {
            present = basename(path);
        } else if (!tc_has_ending(path, ".zstd")) { /* which may have been unpacked */
            tc_drive_warn(drive, "%s: metadata.yaml lists %s, which is missing", folder, path);
        }
    }
    if (!present) return;
    int kept = 0;
    for (int i = 0; i < parts->count; i++) {
        const char *name = basename(parts->paths[i]);
        bool belongs = is_sibling(name, present);
        for (size_t k = 0; !belongs && k < json_array_size(list); k++) {
            const char *path = json_string_value(json_array_get(list, k));
            belongs = path && !strcmp(basename(path), name);
        }
        if (belongs) parts->paths[kept++] = parts->paths[i];
        if (!belongs) tc_drive_warn(drive, "%s is no part of the bag, and is passed over", parts->paths[i]);
    }
    parts->count = kept;
}

/* An example is a.db3.zstd beside a.db3, as `zstd -d` leaves them. */
static bool has_unpacked_twin(const char *path) {
    uint8_t magic[4];
    tc_path twin;
    const char *dot = strrchr(basename(path), '.');
    return dot && tc_compression_of(tc_file_head(path, magic, sizeof magic)) &&
           !tc_path_format(&twin, &(tc_error){0}, "%.*s", (int)(dot - path), path) && tc_is_bag_file(twin.text);
}

tc_status tc_bag_parts(tc_drive *drive, const char *path, tc_paths *parts, tc_error *err) {
    TC_TRY(tc_folder_list(path, &drive->scratch, parts, err));
    int kept = 0;
    for (int i = 0; i < parts->count; i++) {
        const char *file = parts->paths[i];
        if (parts->count > 1 && (tc_is_replay_output(file) || has_unpacked_twin(file))) continue;
        if (tc_is_bag_file(file) || tc_has_ending(file, ".mcap") || tc_has_ending(file, ".db3"))
            parts->paths[kept++] = file;
    }
    parts->count = kept;

    tc_path metadata_path;
    tc_error not_needed;
    json_t *metadata;
    TC_TRY(tc_path_format(&metadata_path, err, "%s/metadata.yaml", path));
    if (tc_tree_load(metadata_path.text, &tc_json_settings_limit, &metadata, &not_needed) != TIERCEL_OK)
        return TIERCEL_OK;
    const json_t *about = json_object_get(metadata, "rosbag2_bagfile_information");
    compare_with_list(drive, path, json_object_get(about, "relative_file_paths"), parts);
    json_decref(metadata);
    return TIERCEL_OK;
}
