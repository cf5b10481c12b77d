#include "graph/ops/family.h"

static const tc_op *const families[] = {
    tc_unary_ops,     tc_binary_ops, tc_conv_ops,       tc_pool_ops,      tc_matmul_ops,  tc_normalize_ops,
    tc_sample_ops,    tc_reduce_ops, tc_select_ops,     tc_shape_ops,     tc_view_ops,    tc_join_ops,
    tc_index_ops,     tc_bevdet_ops, tc_accumulate_ops, tc_store_ops,     tc_chain_ops,   tc_attention_ops,
    tc_row_chain_ops, tc_map_ops,    tc_decoding_ops,   tc_detection_ops, tc_convert_ops,
};

const tc_op *tc_op_get(tc_opcode code) {
    for (int family = 0; family < TC_COUNT(families); family++) {
        for (const tc_op *op = families[family]; op->name; op++) {
            if (op->code == code) return op;
        }
    }
    return NULL;
}

const tc_op *tc_op_find(const char *domain, const char *name) {
    for (int family = 0; family < TC_COUNT(families); family++) {
        for (const tc_op *op = families[family]; op->name; op++) {
            if (strcmp(op->name, name) != 0 || op->flags & TC_OP_INTERNAL) continue;
            if (!strcmp(op->domain ? op->domain : "", domain)) return op;
        }
    }
    return NULL;
}

const tc_op *tc_op_at(int index) { return tc_op_get((tc_opcode)index); }
