/* Cameras that stamp their images by a clock of their own. Messages that were recorded together show it. */
#pragma once

#include "drives/ros/contents.h"

/* Moves such a topic's images to the others' clock, and adds to its `clock_offset_s`. `poses` may be NULL. */
tc_status tc_correct_clock_offsets(tc_bag_contents *contents, const tc_track *poses, tc_arena *arena, tc_error *err);
