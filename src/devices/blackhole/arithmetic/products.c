#include "devices/blackhole/arithmetic/products.h"

#include "devices/blackhole/arithmetic/layer.h"
#include "graph/patterns.h"
#include "passes/policy.h"

/* At these sizes, L1 holds several blocks of queries, of keys and of a grid's row biases, and Dst its column biases. */
enum { MOST_DEPTH = 256, MOST_GRID_ROWS = 256, MOST_GRID_COLUMNS = 96 };

static int64_t matrices_in(const tc_value *value) { return tc_shape_product(&value->shape, 0, value->shape.rank - 2); }

bool tc_unit_takes_product(const tc_node *node) {
    if (!tc_is_16_bit(node->precision) || !tc_is_plain_matmul(node) || tc_is_layer(node)) return false;
    const tc_gemm gemm = tc_gemm_of(node);
    const int64_t all = matrices_in(node->outputs[0]), left = matrices_in(gemm.source);
    return !gemm.epilogue.chain.count && (left == 1 || left == all) && (gemm.matrices == 1 || gemm.matrices == all);
}

bool tc_unit_takes_attention(const tc_node *node) {
    if (!tc_is_attention(node) || !tc_is_16_bit(node->precision) || node->inputs[TC_ATTENTION_TURNS]) return false;
    const tc_attention_params *p = node->params;
    if (p->depth < 1 || p->depth > MOST_DEPTH || p->keys < 1) return false;
    const bool has_grid = node->inputs[TC_ATTENTION_ROW_BIAS] || node->inputs[TC_ATTENTION_COLUMN_BIAS];
    return !has_grid || (p->columns <= MOST_GRID_COLUMNS && p->keys / p->columns <= MOST_GRID_ROWS);
}

float tc_product_gain(tc_precision precision, int phases) {
    return 1 + (precision == TC_FP16 ? 3.5e-4F : 0) + (phases != 3 ? 0 : precision == TC_FP16 ? 1.15e-4F : 5.5e-5F);
}
