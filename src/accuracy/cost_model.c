#include "accuracy/cost_model.h"

#include <math.h>

#include "graph/cost.h"
#include "graph/patterns.h"

/* About the proportions of a data-centre GPU, in FLOP for each byte that its memory moves in the same time. */
static const double flop_per_byte[TC_PRECISIONS] = {
    [TC_FP32] = 20, [TC_TF32] = 150, [TC_FP16] = 300, [TC_BFLOAT16] = 300, [TC_BF16X3] = 100};

const char tc_cost_model_text[] =
    "each program costs its bytes or its FLOP, whichever take longer; in the time of one byte a GEMM does 20 FLOP in "
    "fp32, 100 in bf16x3, 150 in tf32, and 300 in fp16 or bf16, which also halve the bytes; all-fp32 costs 1";

static double cost_in(const tc_node *node, tc_precision precision) {
    const tc_cost cost = tc_node_cost(node);
    const double rate = flop_per_byte[tc_has_gemm(node) ? precision : TC_FP32];
    return fmax(cost.flop / rate, tc_is_16_bit(precision) ? cost.bytes / 2 : cost.bytes);
}

tc_region_costs tc_model_costs(const tc_engine *engine) {
    tc_region_costs costs = {0};
    double whole = 0;
    for (int i = 0, count = tc_engine_describe(engine).program_count; i < count; i++) {
        const tc_node *node = tc_engine_program(engine, i).node;
        if (!(node->rates & ~TC_RATE_RIG)) continue; /* It runs once for a rig, and always in fp32. */
        for (int p = 0; p < TC_PRECISIONS; p++) costs.at[node->region][p] += cost_in(node, (tc_precision)p);
        whole += cost_in(node, TC_FP32);
    }
    for (int region = 0; whole > 0 && region < TC_MAX_REGIONS; region++) {
        for (int p = 0; p < TC_PRECISIONS; p++) costs.at[region][p] /= whole;
    }
    return costs;
}
