/* Calibration files beside a drive: ROS's, OpenCV's, Kalibr's, Autoware's sensor kit, and Tiercel's own. */
#pragma once

#include "drives/drive.h"
#include "drives/rig/source.h"

typedef struct tc_calibration_files tc_calibration_files;

/* Reads all that `options->calibrations` names. The result lives in `arena`. */
tc_status tc_calibration_files_load(const tc_drive_options *options, const tc_log *log, tc_arena *arena,
                                    tc_calibration_files **out, tc_error *err);

/* Sets `given` in each of a scene's sources that the files speak of. */
tc_status tc_calibration_files_apply(tc_calibration_files *files, tc_source *sources, int count, tc_error *err);

/* After the last scene, this refuses a calibration of a camera that none of them had. */
tc_status tc_calibration_files_check_used(const tc_calibration_files *files, const tc_log *log, tc_error *err);
