/* What a family of operators is written with, and the families' tables. Each ends in a row with no name. */
#pragma once

#include <inttypes.h>

#include "base/numbers.h"
#include "graph/ops/cursor.h"
#include "graph/ops/element.h"
#include "graph/ops/operands.h"
#include "graph/params.h"

extern const tc_op tc_unary_ops[], tc_binary_ops[], tc_conv_ops[], tc_pool_ops[], tc_matmul_ops[], tc_normalize_ops[],
    tc_sample_ops[], tc_reduce_ops[], tc_select_ops[], tc_shape_ops[], tc_view_ops[], tc_join_ops[], tc_index_ops[],
    tc_bevdet_ops[], tc_accumulate_ops[], tc_store_ops[], tc_chain_ops[], tc_attention_ops[], tc_row_chain_ops[],
    tc_map_ops[], tc_decoding_ops[], tc_detection_ops[], tc_convert_ops[];

/* The parts of a row. */
#define TC_INPUTS(least, most) .min_inputs = (least), .max_inputs = (most)
#define TC_STATIC(input) (1U << (input))
#define TC_RESIDUAL(input) .feature_inputs = 1U << (input), .residual_input = (input)
#define TC_PARAMS(type, parser, names) .params_size = sizeof(type), .parse = (parser), .attributes = (names)
#define TC_DEFINED_BY(infer_function, reference_function) .infer = (infer_function), .reference = (reference_function)

/* out[at] = a[i] `code` b[j], for an operator of binary.c. */
void tc_combine(tc_opcode code, const tc_tensor *out, int64_t at, const tc_tensor *a, int64_t i, const tc_tensor *b,
                int64_t j);

#define TC_RESIZE_ATTRIBUTES                                                                                           \
    "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "                 \
    "keep_aspect_ratio_policy mode nearest_mode"
tc_status tc_resize_reference(const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err);

/* `in` has TC_CHAIN_INPUTS tensors, of which the first may be `out`. */
void tc_chain_reference(const tc_chain_params *p, const tc_tensor *in, tc_tensor *out);

/* The result of an operator of unary.c that takes a float and gives one. */
double tc_function_of(tc_opcode code, const tc_activation_params *p, double x);
