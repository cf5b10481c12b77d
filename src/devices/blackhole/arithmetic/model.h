/* The CPU, with its layers computed as a Blackhole computes them. It judges precision where the simulator is too slow.
 */
#pragma once

#include "engine/device.h"

enum { TC_BLACKHOLE_PRECISIONS = 1 << TC_FP32 | 1 << TC_TF32 | 1 << TC_BFLOAT16 | 1 << TC_BF16X3 };

/* Makes an open CPU device that. */
void tc_model_blackhole(tc_device *cpu);
