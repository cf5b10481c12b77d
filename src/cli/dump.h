/* --dump: a result's raw outputs as .npy files. */
#pragma once

#include "base/error.h"

/* Creates the folder. Called before the work, so that a folder that cannot be written costs no run. */
tc_status tc_dump_prepare(const char *folder, tc_error *err);

tc_status tc_dump_write(const tiercel_result *result, const char *folder, tc_error *err);
