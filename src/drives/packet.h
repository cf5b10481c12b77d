/* A frame between reading and decoding. */
#pragma once

#include "drives/drive.h"
#include "drives/packed_image.h"

struct tc_drive_packet {
    tiercel_frame *frame; /* all but the pixels */
    tc_packed_image images[TC_MAX_CAMERAS];
};
