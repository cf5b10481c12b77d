/* TopK, Peaks and CenterLookup. */
#include "devices/blackhole/kernels/build.h"

/* A band is worth its own Tensix core from so many numbers on. */
enum { NARROWEST_BAND = 64 };

static tc_status find_outputs(const tc_bh_build *build, tc_bh_address *out, tc_error *err) {
    for (int i = 0; i < build->node->output_count; i++) {
        tc_view view;
        TC_TRY(tc_capture_view(build->capture, build->node->outputs[i], &view, err));
        out[i] = tc_bh_address_of(build, view.data);
    }
    return TIERCEL_OK;
}

/* With twice as many groups as are wanted, about 1.4 times as many numbers pass the first round. `scan` is what one
 * band's numbers cost, and `kept` what one of those that pass does. */
static tc_status add_rounds(tc_bh_build *build, tc_bh_selection *p, int64_t lines, int64_t units, tc_bh_item_cost scan,
                            double kept, tc_error *err) {
    p->bands = tc_clamp(units / NARROWEST_BAND, 1, tc_max(TC_BH_TENSIX_CORES / lines, 1));
    p->groups = tc_min(tc_ceil_div(2 * p->chosen, p->bands), tc_ceil_div(units, p->bands));
    TC_TRY(tc_bh_table(build, NULL, lines * p->bands * p->groups * sizeof(uint32_t), &p->maxima, err));
    TC_TRY(tc_bh_table(build, NULL, lines * p->bands * tc_round_up(p->chosen, TC_BH_KEY_RUN) * sizeof(uint64_t),
                       &p->lists, err));
    const double share = (double)tc_ceil_div(units, p->bands), all = 1.4 * p->chosen, own = 2 * all / p->bands;
    const double outputs = 2.0 + p->features.channels;
    const tc_bh_item_cost costs[] = {
        [TC_BH_FIND_MAXIMA] = {share * scan.instructions + 4 * own * 300 * p->finds_peaks, share * scan.read_bytes, 0,
                               share * scan.round_trips},
        [TC_BH_KEEP_BEST] = {share * scan.instructions + 25.0 * p->bands * p->groups + own * (kept + 5 * own),
                             share * scan.read_bytes + 4.0 * p->bands * p->groups, 0, share * scan.round_trips},
        [TC_BH_RANK_BEST] = {70 * (all + p->bands) + own * outputs * 150, 8.0 * TC_BH_KEY_RUN * p->bands, 0,
                             own * (outputs + 1)},
    };
    for (p->round = TC_BH_FIND_MAXIMA; p->round <= TC_BH_RANK_BEST; p->round++)
        TC_TRY(
            tc_bh_add_job(build, lines * p->bands, (tc_bh_job){TC_BH_SELECT, .selection = *p}, costs[p->round], err));
    return TIERCEL_OK;
}

static tc_status compile_peaks(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 2, err));
    const tc_peaks_params *params = build->node->params;
    tc_bh_selection p = {.chosen = params->count,
                         .finds_peaks = true,
                         .logits = tc_bh_planes_of(build, &build->in[TC_PEAKS_LOGITS]),
                         .features = tc_bh_planes_of(build, &build->in[TC_PEAKS_FEATURES]),
                         .limit = params->limit};
    TC_TRY(find_outputs(build, p.out, err));
    const tc_bh_item_cost pixel = {50 + 12.0 * p.logits.channels,
                                   .round_trips =
                                       1.2 * (double)tc_ceil_div(p.logits.channels, TC_PLANE) / TC_BH_PEAK_RUN};
    return add_rounds(build, &p, p.logits.images, (int64_t)p.logits.height * p.logits.width, pixel, 6000, err);
}

static bool is_top_k(const tc_node *node) {
    if (node->op->code != TC_OP_TOP_K || node->inputs[0]->dtype != TC_F32 || node->output_count != 2) return false;
    return tc_bh_row_fits(2 * node->outputs[0]->shape.dim[((const tc_select_params *)node->params)->axis] +
                          TC_BH_TENSIX_CORES + TC_BH_LINE);
}

static tc_status compile_top_k(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    const tc_select_params *params = build->node->params;
    const tc_shape *shape = &build->in->shape;
    tc_bh_selection p = {.chosen = build->out.shape.dim[params->axis]};
    TC_TRY(find_outputs(build, p.out, err));
    p.lines = (tc_bh_lines){tc_bh_input(build, 0),
                            p.out[0],
                            p.out[1],
                            tc_shape_product(shape, 0, params->axis),
                            shape->dim[params->axis],
                            tc_shape_product(shape, params->axis + 1, shape->rank),
                            .fold = params->largest ? TC_BH_GREATEST : TC_BH_LEAST};
    const tc_bh_item_cost number = {60, (double)tc_min(4 * p.lines.inner, TC_BH_CACHE_LINE)};
    return add_rounds(build, &p, (int64_t)p.lines.outer * p.lines.inner, p.lines.size, number, 200, err);
}

static tc_status compile_lookup(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 3, err));
    tc_bh_lookup p = {*(const tc_lookup_params *)build->node->params,
                      tc_bh_planes_of(build, &build->in[TC_LOOKUP_FEATURES]), tc_bh_input(build, TC_LOOKUP_PLACES),
                      tc_bh_input(build, TC_LOOKUP_OFFSETS)};
    TC_TRY(find_outputs(build, p.out, err));
    const double outputs = 4.0 + p.features.channels;
    return tc_bh_add_job(build, build->in->shape.dim[0], (tc_bh_job){TC_BH_CENTER_LOOKUP, .lookup = p},
                         (tc_bh_item_cost){3000 + 150 * outputs, 0, 0, outputs * 1.1}, err);
}

static tc_storage peaks_storage(const tc_node *node, int operand) {
    return operand == TC_RESULTS ? tc_takes_nchw(node, operand) : tc_bh_in_float_planes;
}

static tc_storage lookup_storage(const tc_node *node, int operand) {
    return operand == TC_LOOKUP_FEATURES ? tc_bh_in_float_planes : tc_takes_nchw(node, operand);
}

const tc_bh_op_kernel tc_bh_peaks_kernel = {{"peaks", peaks_storage, tc_is_peaks}, compile_peaks};
const tc_bh_op_kernel tc_bh_top_k_kernel = {{"top_k", tc_takes_nchw, is_top_k}, compile_top_k};
const tc_bh_op_kernel tc_bh_center_lookup_kernel = {{"center_lookup", lookup_storage, tc_is_center_lookup},
                                                    compile_lookup};
