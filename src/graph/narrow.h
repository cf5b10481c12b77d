/* Narrow(x float32) -> float32: each element as a product of some precision sees it. Its attribute is "precision".
 * With it, a device that has only float32 shows what another device's rounding does. */
#pragma once

#include "graph/graph.h"

typedef struct {
    tc_precision precision;
} tc_narrow_params;

/* Rounds to nearest, ties to even. fp16 overflows to infinity, and NaN stays. Steps count elements. */
void tc_narrow_run(tc_precision precision, const float *in, int64_t in_step, float *out, int64_t out_step,
                   int64_t count);
