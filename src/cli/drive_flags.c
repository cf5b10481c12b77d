#include "cli/drive_flags.h"

#include "cli/arguments.h"
#include "cli/console.h"
#include "models/model.h"

enum { LONGEST_SYNC_MS = 10000 };

tc_status tc_drive_flags_read(const tc_arguments *arguments, tc_drive_options *options, tc_error *err) {
    *options = (tc_drive_options){
        .camera_map = arguments->flags[TC_FLAG_CAMERAS],
        .calibrations = arguments->values[TC_FLAG_CALIBRATION].items,
        .calibration_count = arguments->values[TC_FLAG_CALIBRATION].count,
        .trust_calibration = arguments->flags[TC_FLAG_TRUST_CALIBRATION],
        .ego_frame = arguments->flags[TC_FLAG_EGO_FRAME],
        .odometry = arguments->flags[TC_FLAG_ODOMETRY],
        .log = {tc_console_log},
    };
    if (arguments->values[TC_FLAG_CAMERAS].count > 1) {
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "--cameras is given twice; give it once, with commas between the cameras");
    }
    return tc_arguments_count(arguments, TC_FLAG_SYNC_MS, 1, LONGEST_SYNC_MS, &options->sync_ms, err);
}

void tc_drive_options_suit(tc_drive_options *options, const tiercel_model *model) {
    options->parity = tc_model_parity(model);
    options->cameras = model->info.cameras;
    options->camera_count = model->info.camera_count;
    options->optional_cameras = model->info.optional_cameras;
}
