/* This device is the CPU, with a Blackhole's GEMMs. It judges precision where the simulator is too slow. */
#pragma once

#include "engine/device.h"

enum { TC_BLACKHOLE_PRECISIONS = (1 << TC_PRECISIONS) - 1 };

/* The chip multiplies about so much while it passes a barrier. */
enum { TC_BLACKHOLE_LAUNCH_FLOP = 700000000 };

/* This device estimates the times of the model and the simulator. */
#define TC_BLACKHOLE_PLANNER "blackhole_plan"

/* Turns an open CPU device into that model. */
void tc_model_blackhole(tc_device *cpu);
