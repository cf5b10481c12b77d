/* Looking around in folders. */
#pragma once

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "formats/json.h"

typedef struct {
    const char **paths;
    int count;
} tc_paths;

/* Lists all but hidden entries, with numbers in their order: 2 comes before 10. What is no folder lists as itself. */
tc_status tc_folder_list(const char *path, tc_arena *arena, tc_paths *entries, tc_error *err);

/* Whether `test` holds for one of those. */
bool tc_folder_any(const char *path, bool (*test)(const char *path));

bool tc_folder_has(const char *folder, const char *name);

/* Gives as much of a file's start as fits, or nothing. To be looked at so does not make it one of the run's inputs. */
tc_file tc_file_head(const char *path, uint8_t *room, size_t size);

/* The last part of a path, also of "." or "a/". NULL without memory. */
const char *tc_own_name(const char *path, tc_arena *arena);
const char *tc_parent_folder(const char *path, tc_arena *arena);

/* Reads YAML if the name says so, and else JSON within `limit`. The caller ends `*out` with json_decref(). Errors name
 * the file. */
tc_status tc_tree_load(const char *path, const tc_json_limit *limit, json_t **out, tc_error *err);
