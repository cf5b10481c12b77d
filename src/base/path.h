/* File paths that are never cut short in silence. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
    char text[PATH_MAX];
} tc_path;

tc_status tc_path_format(tc_path *path, tc_error *err, const char *format, ...) TC_PRINTF(3);

bool tc_is_folder(const char *path);
bool tc_has_ending(const char *text, const char *ending); /* in any case */

/* Creates the folders that lead to `path`: all that stands before its last slash. */
tc_status tc_path_make_parents(const tc_path *path, tc_error *err);

/* The folder of the file that this code was loaded from: a shared library, or a program that has it built in. */
bool tc_path_own_folder(tc_path *folder);

/* Finds share/tiercel/`name` of the installation that this code belongs to. */
bool tc_path_find_installed(const char *name, tc_path *path);
