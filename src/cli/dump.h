/* --dump and --npz: a result's tensors as NumPy files. */
#pragma once

#include "base/error.h"

/* Creates the folder. Called before the work, so that a folder that cannot be written costs no run. */
tc_status tc_dump_prepare(const char *folder, tc_error *err);

tc_status tc_dump_write(const tiercel_result *result, const char *folder, tc_error *err);

/* The same for the dense heads, as one .npz file. */
tc_status tc_heads_prepare(const char *path, tc_error *err);
tc_status tc_heads_write(const tiercel_result *result, const char *path, tc_error *err);
