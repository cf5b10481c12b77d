/* Checksums of a frame's images, calibration, prompts and speed, or of a graph's inputs, by which a frozen file knows
 * its frames. They ignore the order of cameras and inputs. Frozen files depend on them. */
#pragma once

#include "tiercel.h"

uint32_t tc_frame_fingerprint(const tiercel_frame *frame); /* of one whose images lie in host memory */
uint32_t tc_inputs_fingerprint(const tiercel_tensor *inputs, size_t count);
