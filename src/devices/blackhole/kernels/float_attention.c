/* Attention that the matrix unit does not take is a job. */
#include "devices/blackhole/kernels/build.h"

static bool accepts(const tc_node *node) {
    const tc_attention_params *p = node->params;
    return tc_is_attention(node) && tc_bh_row_fits(tc_max(p->keys, tc_max(p->depth, p->value_depth)));
}

static tc_status compile(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_capture_attention(build->capture, build->node, build->in, &build->out, err));
    const tc_attention_params *params = build->node->params;
    const tc_view *in = build->in, bias = in[TC_ATTENTION_BIAS];
    const tc_bh_attention p = {tc_bh_input(build, TC_ATTENTION_QUERIES),
                               tc_bh_input(build, TC_ATTENTION_KEYS),
                               tc_bh_input(build, TC_ATTENTION_VALUES),
                               tc_bh_input(build, TC_ATTENTION_BIAS),
                               tc_bh_input(build, TC_ATTENTION_ROW_BIAS),
                               tc_bh_input(build, TC_ATTENTION_COLUMN_BIAS),
                               tc_bh_input(build, TC_ATTENTION_TURNS),
                               tc_bh_address_of(build, build->out.data),
                               params->heads,
                               params->queries,
                               params->keys,
                               params->depth,
                               params->value_depth,
                               params->columns,
                               in[TC_ATTENTION_QUERIES].stride[1],
                               in[TC_ATTENTION_KEYS].stride[1],
                               in[TC_ATTENTION_VALUES].stride[1],
                               {bias.stride[0], bias.stride[1], bias.stride[2], bias.stride[3]},
                               params->guarded,
                               params->causal,
                               params->scale};
    const double keys = (double)params->keys, numbers = keys * (double)(params->depth + params->value_depth);
    return tc_bh_add_job(build, params->batch * params->heads * params->queries,
                         (tc_bh_job){TC_BH_ATTENTION, .attention = p},
                         (tc_bh_item_cost){20 * numbers + 150 * keys, 0, 4.0 * p.value_depth, 2 * keys}, err);
}

const tc_bh_op_kernel tc_bh_float_attention_kernel = {{"float_attention", tc_takes_nchw, accepts}, compile};
