/* SAM 3's settings. */
#pragma once

#include "models/settings.h"

enum {
    TC_SAM3_REFERENCE = TC_SET_FIRST_OWN,
    TC_SAM3_MAX_BOXES,
    TC_SAM3_MAX_PHRASES,
    TC_SAM3_MAX_POINTS,
    TC_SAM3_TRACK,
    TC_SAM3_MAX_TRACKS,
    TC_SAM3_SCORE_THRESHOLD,
    TC_SAM3_SETTING_COUNT
};

extern const tiercel_setting tc_sam3_settings[TC_SAM3_SETTING_COUNT];
