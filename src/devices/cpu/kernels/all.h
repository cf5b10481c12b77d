/* One instruction set's table of kernels. */
#pragma once

#include "devices/cpu/kernels/chain.h"
#include "devices/cpu/kernels/grouped.h"
#include "devices/cpu/kernels/multiply.h"
#include "devices/cpu/kernels/rows.h"
#include "devices/cpu/kernels/winograd.h"

#define QUOTE(word) #word
#define QUOTED(word) QUOTE(word)

const tc_cpu_microkernels KERNEL(kernels) = {
    .name = QUOTED(ISA),
    .lanes = LANES,
    .panel_width = PANEL_VECTORS * LANES,
    .multiply = KERNEL(multiply),
    .multiply_row = KERNEL(multiply_row),
    .multiply_twice = KERNEL(multiply_twice),
    .depthwise = KERNEL(depthwise),
    .grouped = KERNEL(grouped),
    .multiply_point = KERNEL(multiply_point),
    .winograd_input = KERNEL(winograd_input),
    .winograd_weights = KERNEL(winograd_weights),
    .winograd_output = KERNEL(winograd_output),
    .blend = KERNEL(blend),
    .blend_magnitudes = KERNEL(blend_magnitudes),
    .maximum = KERNEL(maximum),
    .chain = KERNEL(chain),
    .rotate = KERNEL(rotate),
    .softmax = KERNEL(softmax),
    .weigh = KERNEL(weigh),
    .standardize = KERNEL(standardize),
};
