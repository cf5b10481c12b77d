/* The flags that say how a drive is to be read. */
#pragma once

#include "cli/command.h"
#include "drives/drive.h"

#define TC_TAKES_DRIVE_FLAGS                                                                                           \
    (TC_TAKES(CAMERAS) | TC_TAKES(CALIBRATION) | TC_TAKES(TRUST_CALIBRATION) | TC_TAKES(EGO_FRAME) |                   \
     TC_TAKES(ODOMETRY) | TC_TAKES(SYNC_MS))

/* Reads all options but the model's cameras. Messages go to the console. */
tc_status tc_drive_flags_read(const tc_arguments *arguments, tc_drive_options *options, tc_error *err);

/* Adds the rest. */
void tc_drive_options_suit(tc_drive_options *options, const tiercel_model *model);
