/* A precision policy: one precision for the graph, and others for named regions. */
#pragma once

#include "graph/hash.h"

enum { TC_MAX_REGION_NAME = 31, TC_PRECISIONS = TC_BF16X3 + 1 };

typedef struct {
    tc_precision whole;
    struct {
        char region[TC_MAX_REGION_NAME + 1];
        tc_precision precision;
    } exceptions[TC_MAX_REGIONS];
    int exception_count;
    tc_graph_hash graph; /* that a policy from a file was made for */
} tc_policy;

const char *tc_precision_name(tc_precision precision);
tc_status tc_precision_find(const char *name, tc_precision *precision, tc_error *err);

static inline bool tc_is_16_bit(tc_precision precision) { return precision == TC_FP16 || precision == TC_BFLOAT16; }

/* Reads text such as "fp16" or "bf16x3,encode=fp16". NULL, "default", or a list of regions alone, means `usual`. */
tc_status tc_policy_parse(const char *text, tc_precision usual, tc_policy *policy, tc_error *err);

tc_status tc_policy_add_exception(tc_policy *policy, const char *region, tc_precision precision, tc_error *err);

/* The same text back, spelled in full. NULL without memory. */
const char *tc_policy_text(const tc_policy *policy, tc_arena *arena);

tc_precision tc_policy_at(const tc_policy *policy, const char *region);

/* Bit p is set if the policy uses precision p. */
unsigned tc_policy_precisions(const tc_policy *policy);
