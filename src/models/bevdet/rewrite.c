#include "models/bevdet/rewrite.h"

#include "base/numbers.h"
#include "graph/params.h"
#include "models/bevdet/settings.h"
#include "models/composer.h"

/* ---- Inputs */

static int rig_port(const tc_graph *graph, tc_value *input) {
    if (input) input->rates = TC_RATE_RIG;
    return tc_graph_input_port(graph, input);
}

/* The host picks the pixels that Preprocess would, an eighth of the image, as it resizes. */
static tc_status take_picked_pixels(tc_graph *graph, const tc_node *preprocess, tc_bevdet_ports *ports, tc_error *err) {
    tc_composer c = {graph, "normalize", err};
    const int64_t *size = preprocess->outputs[0]->shape.dim;
    tc_value *mean = preprocess->inputs[1], *std = preprocess->inputs[2], *pixels;
    ports->pixels =
        tc_compose_input(&c, "tiercel/pixels", TC_U8, TC_SHAPE(size[0], size[2], size[3], size[1]), &pixels);
    tc_value *normalized = TC_APPLY(&c, TC_OP_NORMALIZE_IMAGE, pixels, mean, std);
    TC_TRY(c.status);
    tc_graph_replace(graph, preprocess->outputs[0], normalized);
    ports->mean = rig_port(graph, mean);
    ports->std = rig_port(graph, std);
    return TIERCEL_OK;
}

/* Makes room for every point and cell, so that no rig needs another trace. Nothing else depends on these lengths. */
static tc_status widen_tables(const tc_graph *graph, tc_node *pool, const tc_bevdet_config *config,
                              tc_bevdet_ports *ports, tc_error *err) {
    for (int i = TC_POOL_RANKS_DEPTH; i <= TC_POOL_LENGTHS; i++) {
        pool->inputs[i]->shape.dim[0] = i < TC_POOL_STARTS ? tc_bevdet_frustum_points(config) : tc_bevdet_cells(config);
        ports->tables[i - TC_POOL_RANKS_DEPTH] = rig_port(graph, pool->inputs[i]);
    }
    return pool->op->infer(pool, err);
}

/* The history becomes a store of maps on the device, which the host addresses by entry: see models/map_store.h. */
static tc_status keep_history(tc_graph *graph, const tc_bevdet_signature *parts, int entries, tc_bevdet_ports *ports,
                              tc_error *err) {
    tc_composer c = {graph, "history", err};
    tc_value *uploaded = parts->align->inputs[0], *read, *write;
    tc_shape shape = uploaded->shape;
    shape.dim[1] = entries;
    tc_value *store = tc_compose_state(&c, TC_BEVDET_HISTORY, shape);
    ports->read_entries = tc_compose_input(&c, "tiercel/read_entries", TC_I32, TC_SHAPE(uploaded->shape.dim[1]), &read);
    ports->write_entry = tc_compose_input(&c, "tiercel/write_entry", TC_I32, TC_SHAPE(1), &write);
    tc_value *gathered = TC_APPLY_WITH(&c, TC_ATTRS(TC_INT_ATTR("axis", 1)), TC_OP_GATHER, store, read);
    tc_compose_store(&c, store, parts->pool->outputs[0], write, TC_BEVDET_POOL);
    TC_TRY(c.status);
    tc_graph_replace(graph, uploaded, gathered);
    ports->transforms = tc_graph_input_port(graph, parts->align->inputs[1]);
    ports->flag = tc_graph_input_port(graph, parts->gather->inputs[2]);
    return TIERCEL_OK;
}

/* ---- Outputs */

static tc_status select_candidates(tc_graph *graph, tc_value *const *heads, int64_t cells, tc_error *err) {
    static const char *const names[TC_BEST_OUTPUT_COUNT] = {"tiercel/means", "tiercel/scores", "tiercel/cells",
                                                            "tiercel/labels", "tiercel/boxes"};
    tc_composer c = {graph, "candidates", err};
    tc_value *all = tc_compose(&c, &(tc_node_spec){tc_op_get(TC_OP_CONCAT), c.name, .inputs = heads,
                                                   .input_count = TC_HEAD_COUNT, TC_ATTRS(TC_INT_ATTR("axis", 1))});
    tc_value *heatmap = tc_compose_slice(&c, all, 1, TC_BEVDET_BOX_CHANNELS, INT64_MAX), *best[TC_BEST_OUTPUT_COUNT];
    tc_value *peaks = TC_APPLY(&c, TC_OP_REDUCE_MAX, heatmap, TC_INTEGERS(&c, 1));
    tc_value *scores = TC_APPLY(&c, TC_OP_SIGMOID, tc_compose_reshape(&c, peaks, TC_SHAPE(cells)));
    best[TC_BEST_SCORES] = tc_compose_top_k(&c, scores, tc_min(cells, TC_BEVDET_MAX_CANDIDATES), &best[TC_BEST_CELLS]);
    tc_value *line = tc_compose_reshape(&c, all, TC_SHAPE(1, -1, 1, cells)); /* still a map, so nothing moves */
    tc_value *picked = TC_APPLY_WITH(&c, TC_ATTRS(TC_INT_ATTR("axis", 3)), TC_OP_GATHER, line, best[TC_BEST_CELLS]);
    best[TC_BEST_BOXES] = tc_compose_reshape(&c, picked, TC_SHAPE(-1, tc_min(cells, TC_BEVDET_MAX_CANDIDATES)));
    tc_value *classes = tc_compose_slice(&c, best[TC_BEST_BOXES], 0, TC_BEVDET_BOX_CHANNELS, INT64_MAX);
    best[TC_BEST_LABELS] = tc_compose_arg_max(&c, classes, 0);
    best[TC_HEAD_MEANS] = TC_APPLY(&c, TC_OP_GLOBAL_AVERAGE_POOL, all);
    for (int i = 0; i < TC_BEST_OUTPUT_COUNT; i++) tc_compose_output(&c, names[i], best[i]);
    return c.status;
}

static tc_status claim_regions(tc_graph *graph, const tc_node *pool, tc_error *err) {
    TC_TRY(tc_graph_claim_region(graph, "encode", pool->inputs, TC_POOL_FEATURES + 1, err));
    TC_TRY(tc_graph_claim_region(graph, "bevpool", pool->outputs, 1, err));
    return tc_graph_claim_output_region(graph, "bev_decode", err);
}

tc_status tc_bevdet_rewrite(tc_graph *graph, const tc_bevdet_signature *signature, const tc_bevdet_config *config,
                            bool detections, int history_entries, tc_bevdet_ports *ports, tc_error *err) {
    *ports = (tc_bevdet_ports){.camera_params = rig_port(graph, signature->camera_params)};
    TC_TRY(take_picked_pixels(graph, signature->preprocess, ports, err));
    TC_TRY(widen_tables(graph, signature->pool, config, ports, err));
    TC_TRY(keep_history(graph, signature, history_entries, ports, err));
    if (detections) TC_TRY(select_candidates(graph, signature->heads, tc_bevdet_cells(config), err));
    TC_TRY(claim_regions(graph, signature->pool, err));
    return tc_graph_sort(graph, err);
}
