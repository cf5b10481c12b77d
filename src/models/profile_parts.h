/* Shared by the files that implement profile.h. Each gives members for the profile, or NULL without memory. */
#pragma once

#include <math.h>

#include "engine/timeline.h"
#include "graph/patterns.h"
#include "models/runtime.h"

typedef struct {
    char text[64];
} tc_phase_name;

tc_phase_name tc_name_phase(tc_phase phase);

/* The precision whose limit applies to a node: only GEMMs are computed in less than float32. */
static inline tc_precision tc_arithmetic_of(const tc_node *node) {
    return tc_has_gemm(node) ? node->precision : TC_FP32;
}

/* The time is rounded to the nanosecond. */
static inline json_t *tc_json_ms(double ms) { return json_real(round(ms * 1e6) / 1e6); }

/* `phases`, `unaccounted_ms`, `transfers` and `timeline`. The call's intervals count from `start_ms`. */
json_t *tc_profile_phases_json(const tc_timeline *timeline, double decode_ms, double start_ms, double call_ms);

/* What a program computes. */
json_t *tc_profile_node_json(const tc_graph *graph, const tc_program_facts *facts);

/* `programs`, their sums, the `sinks` and the host's fallbacks. `origin_ms` is the profile's time 0. */
json_t *tc_profile_programs_json(const tc_runtime *runtime, const tc_timeline *timeline, double origin_ms);
